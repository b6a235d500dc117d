"""The request guard: what a session sends is judged, whatever made the page send it.

`network.interception` pauses each write and hands it to the session's `request_guard`, which gathers the
facts. `outlet` asks `policy.fates` what happens to it, puts a held one to a person, and sends it or not.
`touched` knows which pages the session has acted on.
"""
