"""Asking a person, and remembering what they granted for good."""
