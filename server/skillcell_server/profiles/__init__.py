"""Profiles: the cookies and site storage that keep a person signed in, stored by slot.

A session gets only the part that belongs to its sites (`state`). `profile_use` loads that into its context
(`transfer`) and writes it back to the `vault` when it ends, where `merging` joins it with other sessions'
changes. `check` asks the site whether the state is still signed in. If it is not, `sign_in` opens a separate
context for a person, which no skill or recording can see.
"""
