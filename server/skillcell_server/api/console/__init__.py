"""The operator's web page.

`tickets` trades a one-time link for a signed-in tab, which never sees the operator's token. `api` answers the
page with JSON, and `live` connects it to a sign-in's browser. `server` serves both, with the files in
static/, and refuses requests from other sites.
"""
