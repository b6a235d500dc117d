"""Importing the scripts that Playwright's `codegen` writes.

`python_source` and `js_source` read a file into chains of calls, without running it. `checking` follows the
chains through `api`, the table of what works, and `kind` makes drafts of the files that pass. In the cell,
`python_adapter` or `bun_adapter` stands in for Playwright: it turns each call into browser commands, and
ends the run at a call that the same table lacks.
"""
