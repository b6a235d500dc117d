"""Recording a context's traffic as a HAR file, and replaying one.

`recorder` collects requests, `redaction` takes credentials out of them, and `har_writer` writes the file.
For a replay, `har` reads a file, `recording` picks the entry that answers a request, and `replay` is the web
server that stands in for every site.
"""
