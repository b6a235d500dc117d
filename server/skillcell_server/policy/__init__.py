"""Every decision about rights, as pure functions.

A module here takes facts, such as a token's claims, a manifest, a URL or a button's words, and returns a
decision or raises the refusal. It reads nothing but its own lists, so it can be read and tested alone. The
layers above gather the facts and carry the decision out.
"""
