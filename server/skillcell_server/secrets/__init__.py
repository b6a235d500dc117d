"""Secrets that the server types for a skill, and keeps out of all that comes back."""
