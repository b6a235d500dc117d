"""The gate, which holds an action that looks irreversible until a person agrees.

`actor` finds what an action would really reach, and `gatekeeper` has `policy.gate` judge it and asks the
person. After a yes the actor looks again, and acts only if nothing has changed. `dialogs` does the same for
a page's `confirm()`.
"""
