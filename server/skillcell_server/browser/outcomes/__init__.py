"""What an action led to: the page that it left on screen, and the writes that it caused.

A browse records this for each step, and a saved skill's `expect-` commands compare with it.
"""
