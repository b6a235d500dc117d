"""What may leave the browser.

Each context sends all its traffic through its own `proxy`, and `egress` decides on each connection by its
address. `upstream` carries it on through a company's proxy, if there is one.
A proxy cannot see into TLS, so `interception` sits on the browser's own DevTools connection.
It pauses each page and each write. `senders` finds the session that sent the request, which stays paused
until that session allows it.
"""
