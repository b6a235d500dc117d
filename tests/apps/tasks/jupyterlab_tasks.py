# ruff: noqa: RUF012

from tests.apps.tasks.task import Ref, Task


class ListFolder(Task):
    """List the files in a folder"""

    steps = [
        ("goto", "/lab?reset"),
        ("dblclick", Ref(r".*\bnotes\b")),
        ("extract", ".jp-DirListing-item", "name=.jp-DirListing-itemText"),
    ]
    params = {"folder": "notes"}

    def attempt(self, skill, n):
        folder = "reports" if n % 2 == 0 else "data"
        self.app.file(f"{folder}/added {n}.txt").write_text("New\n")
        assert sorted(skill.rows(folder=folder)) == [(name,) for name in self.app.listing(folder)]


class Download(Task):
    """Download a data file"""

    steps = [("download", "/files/data/sales.csv")]
    params = {"name": "sales.csv"}

    def attempt(self, skill, n):
        self.app.file(f"data/week {n}.csv").write_bytes(content := f"day,total\n{n},7\n".encode())
        assert list(skill.run(name=f"week {n}.csv").files.values()) == [content]

    def failures(self, skill):
        skill.must_fail(name="absent.csv")
        super().failures(skill)


class RewriteFile(Task):
    """Replace a text file's content"""

    writes = True
    steps = [
        ("goto", "/lab/tree/todo.txt?reset"),
        ("fill", Ref(r"\[textbox\](?! \"Filter)"), "Feed the cat"),
        ("press", "Control+s"),
    ]
    params = {"name": "todo.txt", "text": "Feed the cat"}

    def attempt(self, skill, n):
        (file := self.app.file(f"list-{n}.txt")).write_text("Old text\n")
        skill.run(name=file.name, text=f"Buy {n} stamps")
        assert file.read_text() == f"Buy {n} stamps"

    def failures(self, skill):
        skill.must_fail(name="absent.txt", text="Nowhere to go")


TASKS = [ListFolder, Download, RewriteFile]
