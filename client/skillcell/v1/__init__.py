"""Stubs generated from proto/ by scripts/generate."""
