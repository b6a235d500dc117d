"""The operator's web page.

`origin` refuses requests from other sites, and `tickets` trades a one-time link for a signed-in tab, which
never sees the operator's token. `api` answers the page with JSON, `live` connects it to a sign-in's browser,
and `server` serves both, with the files in static/.
"""
