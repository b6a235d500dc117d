"""The skillcell service.

Its folders are layers, and each imports only from those below it. A request enters at `api`, becomes a run
(`runs`) or a browse (`browses`), and both use the web through a `session`, which drives the `browser`.
Whether something is allowed is always asked of `policy`. docs/architecture.md lists the layers, and
docs/security.md gives the order in which to read the code that enforces each promise.
"""
