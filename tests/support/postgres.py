"""A real PostgreSQL, started for the tests that ask for it."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.support.machine import NOBODY, as_nobody, lacking
from tests.support.service import eventually


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._numbers = itertools.count()
        if os.geteuid() == 0:  # which PostgreSQL refuses to be
            shutil.chown(folder, NOBODY)
        settings = ["-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        assert self._spawn("initdb", *settings).wait() == 0, self._log()

    def start(self, hosts=""):
        self._process = self._spawn("postgres", "-k", self._folder, "-h", hosts, "-F")
        eventually(lambda: self._process.poll() is not None or self._try("SELECT 1"))
        assert self._process.returncode is None, self._log()

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(60)

    def new_database(self):
        name = f"db{next(self._numbers)}"
        assert self._try(f"CREATE DATABASE {name}")
        return f"postgresql://test@/{name}?host={self._folder}"

    def _spawn(self, program, *words):
        command = [*as_nobody(), self._programs / program, "-D", "data", *words]
        with (self._folder / "log").open("a") as log:
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)

    def _log(self):
        return (self._folder / "log").read_text()[-2000:]

    def _try(self, statement):
        try:
            with psycopg.connect(
                host=str(self._folder), user="test", dbname="postgres", autocommit=True
            ) as link:
                return link.execute(statement)
        except psycopg.OperationalError:
            return None


@pytest.fixture(scope="session")
def postgres():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or list(
        filter(None, [shutil.which("initdb")])
    )
    if not found:
        lacking("PostgreSQL's server programs are not installed")
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        server = Postgres(Path(found[-1]).parent, Path(folder))
        server.start()
        yield server
        server.stop()
