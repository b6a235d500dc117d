"""Recording a context's traffic as a HAR file, and replaying one.

`recorder` collects requests, `redaction` takes credentials out of them, and `har_writer` writes the file.
`event_streams` collects server-sent events, and `compact` makes a file small enough to keep with a skill.
For a replay, `har` reads a file, `recording` picks the entry that answers a request, `nonces` says which of
its values may differ, and `replay` is the web server that stands in for every site.
"""
