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

from tests.support.machine import lacking
from tests.support.service import eventually


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._numbers = itertools.count()
        self._as_owner = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # which PostgreSQL refuses to be
            shutil.chown(folder, "nobody")
            self._as_owner["user"] = "nobody"
        initdb = [
            programs / "initdb",
            "-D",
            "data",
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            "-N",
        ]
        subprocess.run(initdb, check=True, **self._as_owner)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-k", self._folder, "-h", "", "-F"]
        self._process = subprocess.Popen(command, **self._as_owner)
        eventually(lambda: self._try("SELECT 1"))

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(60)

    def new_database(self):
        name = f"db{next(self._numbers)}"
        assert self._try(f"CREATE DATABASE {name}")
        return f"postgresql://test@/{name}?host={self._folder}"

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
