"""The real command line in a process of its own: through pipes as an agent has it, or at a terminal."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from tests.support.service import skill_files

DEADLINE = 150
COMMAND = [sys.executable, "-P", "-m", "skillcell"]
_TAKE_TERMINAL = """
import fcntl, os, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
os.execv(sys.argv[1], sys.argv[1:])
"""


@dataclass
class Done:
    code: int
    out: str
    err: str

    def ok(self):
        assert self.code == 0, self.err
        return self

    def json(self):
        return json.loads(self.ok().out)


def clean_environment(**variables):
    """This process's environment, less what would steer skillcell."""
    steering = ("SKILLCELL_", "GSTACK_", "CLAUDE_SLOT_NAME", "LC_", "LANG")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    return {**kept, "LANG": "C.UTF-8", "NO_COLOR": "1", **{k: str(v) for k, v in variables.items()}}


class Cli:
    """`cli("run", "x", LANG="pt_BR")`: keywords in capitals are variables, and None unsets one."""

    def __init__(self, environ, cwd):
        self.environ = dict(environ)
        self.cwd = cwd

    def using(self, cwd=None, **variables):
        environ = {**self.environ, **variables}
        return Cli({k: str(v) for k, v in environ.items() if v is not None}, cwd or self.cwd)

    def __call__(self, *args, stdin=None, **variables):
        process = self.using(**variables).start(*args, stdin=subprocess.PIPE)
        return finish(process, stdin)

    def start(self, *args, command=COMMAND, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*command, *map(str, args)],
            env=self.environ,
            cwd=self.cwd,
            start_new_session=True,
            **pipes | options,
        )

    def terminal(self, *args, stdout_too=False, **variables):
        return Terminal(self.using(**variables), args, stdout_too)

    def as_person(self, *args, **variables):
        """Run a command that asks nothing, at a terminal."""
        with self.terminal(*args, **variables) as terminal:
            return terminal.finish()


def cli_for(service, folder):
    """A CLI whose local server is `service`, in a project and a user's home of its own under `folder`."""
    (folder / "project/.git").mkdir(parents=True, exist_ok=True)
    settings = {name: value for name, value in service.environ.items() if name.startswith("SKILLCELL_")}
    return Cli(clean_environment(HOME=folder, **settings), folder / "project")


def write_skill(cli, script, *, name="probe", **options):
    """Put a small Python skill into the CLI's project, and return its name."""
    for path, content in skill_files(script, **options).items():
        file = cli.cwd / ".skillcell/skills" / name / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return name


def finish(process, stdin=None):
    try:
        out, err = process.communicate(stdin and stdin.encode(), timeout=DEADLINE)
    finally:
        process.kill()
    return Done(process.returncode, (out or b"").decode(), (err or b"").decode())


def read_until(stream, pattern):
    """Read a running command's pipe up to a match, and return the match."""
    return _Screen(stream.fileno()).expect(pattern)


class _Screen:
    def __init__(self, descriptor):
        self._descriptor = descriptor
        self._bytes = b""
        self._seen = 0

    @property
    def text(self):
        return self._bytes.decode(errors="replace").replace("\r\n", "\n")

    def read(self, deadline):
        ready, _, _ = select.select([self._descriptor], [], [], max(0, deadline - time.monotonic()))
        assert ready, f"the command hangs after:\n{self.text}"
        try:
            data = os.read(self._descriptor, 65536)
        except OSError:  # a terminal that nobody holds any longer
            data = b""
        self._bytes += data
        return bool(data)

    def expect(self, pattern):
        deadline = time.monotonic() + DEADLINE
        while not (found := re.compile(pattern).search(self.text, self._seen)):
            assert self.read(deadline), f"the command ended without {pattern!r}:\n{self.text}"
        self._seen = found.end()
        return found


class Terminal:
    """stdin and stderr are a terminal. stdout is kept apart, unless `stdout_too`."""

    def __init__(self, cli, args, stdout_too, program=COMMAND):
        self._master, slave = pty.openpty()
        self._out = tempfile.TemporaryFile()  # noqa: SIM115 (closed on exit)
        self._screen = _Screen(self._master)
        self.expect = self._screen.expect
        command = [sys.executable, "-S", "-c", _TAKE_TERMINAL, *program]
        stdout = slave if stdout_too else self._out
        self.process = cli.start(*args, command=command, stdin=slave, stdout=stdout, stderr=slave)
        os.close(slave)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def finish(self):
        deadline = time.monotonic() + DEADLINE
        while self._screen.read(deadline):
            pass
        code = self.process.wait(DEADLINE)
        self._out.seek(0)
        return Done(code, self._out.read().decode(), self._screen.text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._out.close()
        os.close(self._master)
