"""A batch's scripts. Each is forked from a process that was itself forked before any input arrived.

The guest relays every input's token, arguments and replies, so a fork of it would find them in its memory.
"""

import os
import signal
import socket
import struct
from contextlib import suppress
from typing import NoReturn

from . import python
from .files import SKILL
from .script import Script

NUMBER = struct.Struct("i")
MOST_COMPILED_BYTES = 512 * 1024
# Slow to import, and the same whenever they are imported.
IMPORTED_AHEAD = (
    "argparse", "csv", "dataclasses", "decimal", "hashlib", "html", "html.parser", "string", "subprocess",
    "textwrap", "urllib.error", "urllib.request", "xml.etree.ElementTree", "base64", "datetime",
    "http.client", "selectolax.lexbor", "skillcell.fetched.reader",
)  # fmt: skip


class BatchScript(Script):
    """Stands for one script after another: `prepare` makes the next."""

    def start_forker(self) -> None:
        self.reports, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.forker = os.fork()
        if self.forker == 0:
            self._fork_on_demand(theirs)
        theirs.close()
        self._read_number()  # It has warmed up, and closed the sockets that this takes.

    def read_status(self) -> int | None:
        """The script's exit status, or None if the forker has died."""
        with suppress(OSError, struct.error):
            return self._read_number()
        return None

    def _fork(self, link: int, stdout: int, stderr: int) -> int:
        self._memory_flag[:] = bytes(len(self._memory_flag))  # The last script could write all of it.
        socket.send_fds(self.reports, [b"."], [link, stdout, stderr])
        return self._read_number()

    def _warm_up(self) -> None:
        """The forker has done it."""

    def _read_number(self) -> int:
        return int(NUMBER.unpack(self.reports.recv(NUMBER.size))[0])

    def _fork_on_demand(self, guest: socket.socket) -> NoReturn:
        """It stays non-dumpable, so no script can open its memory or its descriptors."""
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _keep_only(guest.fileno(), self._landlock)
            _learn_the_skill()
            guest.send(NUMBER.pack(0))
            while descriptors := socket.recv_fds(guest, 1, 3)[1]:
                script = super()._fork(*descriptors)
                for descriptor in descriptors:
                    os.close(descriptor)
                guest.send(NUMBER.pack(script))
                guest.send(NUMBER.pack(os.waitstatus_to_exitcode(os.waitpid(script, 0)[1])))
        finally:
            os._exit(0)


def _keep_only(*kept: int | None) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nothing, standard)
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, *kept}:
        with suppress(OSError):
            os.close(descriptor)


def _learn_the_skill() -> None:
    """Compile the skill and import its slow standard modules, once. None of its code runs here."""
    paths = [f"{folder}/{name}" for folder, _, names in os.walk(SKILL) for name in names]
    sources, room = {}, MOST_COMPILED_BYTES
    for path in sorted(paths, key=lambda path: path.count("/")):
        if path.endswith(".py") and os.path.getsize(path) <= room:
            with open(path, "rb") as file:
                sources[path] = file.read()
            room -= len(sources[path])
    python.compile_ahead(sources)
    for name in IMPORTED_AHEAD:
        statements = (f"import {name}".encode(), f"from {name} import".encode())
        if any(statement in source for statement in statements for source in sources.values()):
            with suppress(ImportError):
                __import__(name)
    with suppress(OSError):
        python.warm_up()
