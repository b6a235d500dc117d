"""What the server remembers, on SQLite or PostgreSQL. One module per table; Alembic owns the schema."""
