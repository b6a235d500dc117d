"""The browser commands.

`table` has one `Row` for each: its scope, its usage line, and what it does (reads, configures, navigates,
acts, runs script, sends a request, hands over to a person, or is made of other commands). The session picks
the guards from that row. A handler that acts gets an `ActionCall`, which holds no page, so its only way to
the page is through the gate. One that sends gets a function that judges each write. The others get a `Call`.
"""
