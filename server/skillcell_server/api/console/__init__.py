"""The operator's web page: who may reach it, its JSON API, and the files that make it up."""
