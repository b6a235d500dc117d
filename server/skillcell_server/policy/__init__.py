"""Decisions as pure functions, apart from the I/O that enforces them."""
