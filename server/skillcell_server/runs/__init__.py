"""A run: one execution of a skill, from request to result.

`plan` turns the request into rights, and refuses what can be refused before anything is spent. The run waits
in `queue`, takes a cell (`sandbox`) and a session, and `channel` passes the script's commands to that
session. Whatever stops it calls `Run.end`; the first cause becomes the one outcome, and `outbox` sends it.
`evidence` decides which screenshot, trace and recording go with it.

What waits is kept in a `spool` on disk: a queued run's `run_files`, and the `backlog` of a caller that has
stopped reading.

A `batch` makes a `batch_run` of each input. Each of its jobs is a `lane`, which keeps a cell between runs.
`batches` admits them.
"""
