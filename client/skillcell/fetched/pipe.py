"""The reader as a process, for the TypeScript SDK. Each line is JSON: a list asks, and an object answers."""

import json
import os
import sys
from typing import Any

from skillcell.fetched.reader import PageReader

_SOCKET = 3


def serve() -> None:
    os.set_blocking(_SOCKET, True)
    with open(_SOCKET, "rb", closefd=False) as incoming, open(_SOCKET, "wb") as outgoing:

        def hear() -> Any:
            return json.loads(incoming.readline() or sys.exit())

        def say(message: object) -> None:
            outgoing.write(json.dumps(message).encode() + b"\n")
            outgoing.flush()

        def send(name: str, words: list[str]) -> Any:
            say([name, words])
            return hear()

        reader = PageReader(send, **json.loads(sys.argv[1]))
        while True:
            say(reader.answer(*hear()))
