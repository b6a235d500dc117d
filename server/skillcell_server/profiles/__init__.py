"""Profiles: the cookies and site storage that keep a person signed in, stored by slot.

A session gets only the part that belongs to its sites (`state`), loaded into its context (`transfer`) and
written back to the `vault` when it ends. `check` asks the site whether that state is still signed in. If it
is not, `sign_in` opens a separate context for a person, which no skill or recording can see. `merging`
joins the changes of sessions that ran at the same time.
"""
