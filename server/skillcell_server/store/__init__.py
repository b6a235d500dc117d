"""What the server remembers, on SQLite or PostgreSQL.

Each module defines its tables, and plain functions that query them. `Database.call` runs such a function in
a transaction, off the event loop. Alembic owns the schema: a change to a table needs a new file in
migrations/versions. `history` writes runs and audit lines in batches.
"""
