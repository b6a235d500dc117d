"""Cells: single-use sandboxes whose only link to the outside is a framed byte stream.

A `Backend` launches a locked `Sandbox` and sends it the guest, a small program that becomes its process 1.
The two together are a `Cell`, which waits in a `WarmPool`. `execute` gives a cell one `Job`, passes the
script's HTTP requests to a `JobHost`, and returns the script's output. The caller keeps the time limit and
then destroys the cell, unless it serves a batch and `Cell.why_not_reusable` finds nothing. This package
knows nothing of browsers or tokens' rights, and it treats every byte from a cell as hostile. docs/security.md
gives the order in which to review its locks.
"""
