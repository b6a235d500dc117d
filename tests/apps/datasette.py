"""Datasette, with its password plugin for the sign-in."""

import base64
import hashlib
import json
from urllib.parse import quote

from tests.apps.application import Application
from tests.apps.cache import from_pypi

DATA = """
CREATE TABLE authors (id INTEGER PRIMARY KEY, name TEXT, country TEXT);
CREATE TABLE books (
    id INTEGER PRIMARY KEY, title TEXT, author_id INTEGER REFERENCES authors(id), genre TEXT, year INTEGER
);
CREATE TABLE loans (id INTEGER PRIMARY KEY, book_id INTEGER REFERENCES books(id), reader TEXT);
CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE CHECK (text != ''));
CREATE VIEW recent_books AS SELECT * FROM books WHERE year >= 2010;
CREATE VIRTUAL TABLE books_fts USING fts5(title, content="books");
"""
COUNTRIES = ["Chile", "Ghana", "Japan", "Norway"]
GENRES = ["crime", "history", "poetry", "science", "travel"]
SUBJECTS = ["River", "Winter", "Garden", "Harbour", "Letter", "Mountain", "Clock"]
WRITES = {
    "add_note": "INSERT INTO notes (text) VALUES (:text)",
    "edit_note": "UPDATE notes SET text = :text WHERE id = :id",
    "delete_note": "DELETE FROM notes WHERE id = :id",
}
# None of the applications has a button that sends its request late, so this adds one.
LATE_BUTTON = """if (location.pathname.endsWith("/edit_note")) addEventListener("DOMContentLoaded", () => {
  const [form, button] = [document.querySelector("form.sql"), document.createElement("button")];
  button.textContent = "Save shortly";
  button.onclick = () => setTimeout(() => form.requestSubmit(), 400);
  form.after(button);
})"""


class Datasette(Application):
    name = "datasette"
    sources = ("datasette.py",)
    database = "library.db"
    login_path = "/-/login"

    def notes(self):
        return self.column("SELECT text FROM notes ORDER BY id")

    def install(self):
        return from_pypi("datasette")

    def command(self):
        digest = base64.b64encode(
            hashlib.pbkdf2_hmac("sha256", self.password.encode(), b"salt", 100)
        ).decode()
        signed_in = {"allow": {"id": self.username}}
        queries = {name: {"sql": sql, "write": True, **signed_in} for name, sql in WRITES.items()}
        queries["books_since"] = {"sql": "SELECT title, year FROM books WHERE year >= :year ORDER BY id"}
        tables = {"books": {"facets": ["genre", "author_id"]}, "loans": signed_in}
        account = {f"{self.username}_password_hash": f"pbkdf2_sha256$100$salt${digest}"}
        metadata = {
            "title": "Library",
            "extra_js_urls": [f"data:text/javascript,{quote(LATE_BUTTON)}"],
            "plugins": {"datasette-auth-passwords": account},
            "databases": {"library": {"tables": tables, "queries": queries}},
        }
        (self.folder / "metadata.json").write_text(json.dumps(metadata))
        # The default time limits would make pages differ on a busy machine.
        limits = ("sql_time_limit_ms", "facet_time_limit_ms", "facet_suggest_time_limit_ms")
        return [
            *(self.programs / "bin/datasette", "serve", self.database, "--metadata", "metadata.json"),
            *("--host", self.host, "--port", self.port, "--setting", "default_page_size", 50),
            *(word for limit in limits for word in ("--setting", limit, 10_000)),
        ]

    def seed(self):
        tables = {
            "authors": [(n, f"Author {n:02}", COUNTRIES[n % 4]) for n in range(1, 13)],
            "books": [
                (n, f"The {SUBJECTS[n % 7]} {n}", n % 12 + 1, GENRES[n % 5], 1960 + n * 7 % 61)
                for n in range(1, 231)
            ],
            "loans": [(n, n * 5, f"Reader {n % 9 + 1}") for n in range(1, 31)],
            "notes": [(n, f"Note {n}") for n in range(1, 6)],
        }
        with self.connect() as database, database:
            database.executescript(DATA)
            for table, rows in tables.items():
                database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
            database.execute("INSERT INTO books_fts (books_fts) VALUES ('rebuild')")
