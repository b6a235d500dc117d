"""Stands in for Playwright in a cell. Each call becomes browser commands, which the server judges.

This folder is copied into each imported skill, so it imports only the standard library.
"""
