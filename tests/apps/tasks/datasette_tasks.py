# ruff: noqa: RUF012

from tests.apps.tasks.task import Task, button, field


class BooksSince(Task):
    """List every book since a year"""

    signs_in = False
    steps = [
        ("goto", "/library/books?year__gte=2000"),
        ("extract", ".rows-and-columns tbody tr", "title=.col-title", "--next", "text=Next page"),
    ]
    params = {"year": 2000}

    def attempt(self, skill, n):
        year = (2030, 1961, 2018, 1990, 2005)[n % 5]
        self.app.insert("books", title=f"Added {n}", author_id=1, genre="crime", year=2020)
        titles = self.app.column("SELECT title FROM books WHERE year >= ? ORDER BY id", year)
        assert skill.rows(year=year) == [(title,) for title in titles]


class AddNote(Task):
    """Add a note"""

    writes = is_short = True
    steps = [
        ("goto", "/library/add_note"),
        ("fill", field("text"), "Order more shelves"),
        ("click", button("Run SQL")),
    ]
    params = {"text": "Order more shelves"}

    def attempt(self, skill, n):
        before, text = self.app.notes(), f"100% of row {n}; it's done"
        skill.run(text=text)
        assert self.app.notes() == [*before, text]

    def failures(self, skill):
        skill.must_fail(text="Order more shelves")


class EditNoteLate(Task):
    """Change a note, with a button that sends the form 400 ms later"""

    writes = True
    steps = [
        ("goto", "/library/edit_note"),
        ("fill", field("text"), "Dust the atlases"),
        ("fill", field("id"), "3"),
        ("click", button("Save shortly")),
    ]
    params = {"id": 3, "text": "Dust the atlases"}

    def attempt(self, skill, n):
        note = self.app.insert("notes", text=f"Draft {n}")
        skill.run(id=note, text=f"Final {n}")
        assert self.app.value("SELECT text FROM notes WHERE id = ?", note) == f"Final {n}"

    def failures(self, skill):
        skill.must_fail(id=1, text="Dust the atlases")
        skill.must_fail(id=9999, text="No such note")


TASKS = [BooksSince, AddNote, EditNoteLate]
