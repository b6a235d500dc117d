"""Asking a person.

A session that needs a yes puts a question to `requests`. A waiver or a grant may answer it at once.
Otherwise it waits in the database, so that any replica can take the answer, until it is approved, denied or
lapses. `writes` asks about the requests that the guard holds, and `write_log` records what became of each.
`inbox` shows an operator these questions together with proposed skills.
"""
