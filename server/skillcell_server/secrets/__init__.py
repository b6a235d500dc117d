"""Secrets: values that the server types for a skill, which never sees them.

`vault` keeps them encrypted, each bound to its hosts, and opens them for one session. A command names one as
`{{secret:NAME}}`. `redaction` takes the values out of everything that comes back from the page.
`credentials` does the same for the cookies and tokens in a recording.
"""
