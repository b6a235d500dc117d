"""Signed-in browser state, and getting a person to sign in.

`vault` keeps each slot's state and leases in the database. `Profiles.attach` puts a run's part of it
into the run's context, after `sign_in` has checked it or had a person renew it in a `live_view`.
"""
