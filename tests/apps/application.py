"""What the applications share: a fresh copy of seeded data, a process on loopback, and its database."""

import http.client
import inspect
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.ports import reserve_port
from tests.apps.cache import HERE, cached

START_SECONDS = 120


def end_process_tree(pid):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Application:
    """A subclass gives `install`, `seed` and `command`. `with Gitea() as gitea:` starts and stops it."""

    name: str
    sources: tuple  # Patterns of the files here that the seeded data depends on.
    database: str
    login_path: str
    login_fields = ("[name=username]", "[name=password]")
    host = "127.0.0.1"
    username = "maria"
    password = "plum-Kettle-4821"

    def __init__(self):
        self.programs = self.install()
        self.port = reserve_port()
        self.folder = None
        self.process = None

    def install(self):
        """The folder of the installed programs."""
        raise NotImplementedError

    def seed(self):
        """Fill the empty `self.folder`."""
        raise NotImplementedError

    def command(self):
        """Write any settings that name the port or the folder, and return the server's command."""
        raise NotImplementedError

    def freshen(self):
        """Adjust a new copy of the seeded data, before the server starts."""

    def environment(self):
        """Nothing is inherited, so no proxy or setting of the user's reaches the application."""
        return {"PATH": f"{self.programs}/bin:/usr/bin:/bin", "HOME": str(self.folder), "LANG": "C.UTF-8"}

    def url(self, path="/"):
        return f"http://{self.host}:{self.port}{path}"

    def sign_in_steps(self, password=None):
        """The browser commands that sign in. `password` may be a wrong one, or a secret's placeholder."""
        name_field, password_field = self.login_fields
        return [
            ("goto", self.url(self.login_path)),
            *([("fill", name_field, self.username)] if name_field else []),
            ("fill", password_field, password or self.password),
            ("press", "Enter"),
        ]

    def seeded(self):
        def build(target):
            self._make_folder()
            try:
                self.seed()
                self._end_process()
                shutil.copytree(self.folder, target, ignore=shutil.ignore_patterns("server.log"))
            finally:
                self.stop()

        files = sorted(file for pattern in self.sources for file in HERE.glob(pattern))
        code = [inspect.getsource(self.seed), *(file.read_text() for file in files)]
        return cached(f"{self.name}-data", [str(self.programs), self.username, self.password, *code], build)

    def start(self):
        seeded = self.seeded()
        self._make_folder()
        try:
            shutil.copytree(seeded, self.folder, dirs_exist_ok=True, copy_function=shutil.copy)
            self.freshen()
            self.launch()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self._end_process()
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder = None

    def reset(self):
        """Go back to the seeded data, at the same address. Everybody is signed out."""
        self.stop()
        return self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def launch(self):
        with (self.folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                env=self.environment(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.name} did not start:\n{self.log()[-3000:]}")
            time.sleep(0.1)

    def log(self):
        """What the server printed, with a line for each request."""
        return (self.folder / "server.log").read_text()

    def connect(self):
        return closing(sqlite3.connect(self.folder / self.database, timeout=30))

    def rows(self, sql, *values):
        with self.connect() as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql, values)]

    def column(self, sql, *values):
        with self.connect() as database:
            return [row[0] for row in database.execute(sql, values)]

    def value(self, sql, *values):
        (only,) = self.column(sql, *values)
        return only

    def execute(self, sql, *values):
        """Change the database behind the application's back. Returns the id of an inserted row."""
        with self.connect() as database, database:
            return database.execute(sql, values).lastrowid

    def insert(self, table, **fields):
        names = ", ".join(f'"{name}"' for name in fields)
        marks = ", ".join("?" * len(fields))
        return self.execute(f'INSERT INTO "{table}" ({names}) VALUES ({marks})', *fields.values())

    def _make_folder(self):
        # Not under pytest's folder, which only its owner can enter.
        self.folder = Path(tempfile.mkdtemp(prefix=f"skillcell-{self.name}-"))

    def _end_process(self):
        if self.process and self.process.poll() is None:
            end_process_tree(self.process.pid)
            self.process.wait()
        self.process = None

    def _answers(self):
        with closing(http.client.HTTPConnection(self.host, self.port, timeout=START_SECONDS)) as link:
            try:
                link.request("GET", self.login_path)
                reply = link.getresponse()
                reply.read()
            except OSError:
                return False
            if reply.status != 200:
                raise RuntimeError(f"{self.name}'s sign-in page is a {reply.status}:\n{self.log()[-3000:]}")
            return True
