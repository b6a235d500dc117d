"""What is open in a context: tabs, frames and elements.

`tabs` keeps the session's tabs, and each `tab` keeps commands out of other sites' `frames`. `elements` turns
a selector or a ref into a locator, `target` describes what an action on it would reach, and `action_waiter`
waits for what the action set off. Nothing here asks a person.
"""
