"""The skills that the server holds.

`library` finds a skill by name in the global and bundled tiers, or takes the folder that came with a call.
`listing` and `ranking` answer `list` and `match`. A skill that an agent adds waits in `proposals` until an
operator decides.
"""
