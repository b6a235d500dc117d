"""The reader as a process, for the TypeScript SDK. Each line is JSON: a list asks, and an object answers."""

import json
import sys

from skillcell.fetched.reader import Answer, PageReader


def serve() -> None:
    reader = PageReader(_send, **json.loads(sys.argv[1]))
    for line in sys.stdin.buffer:
        print(json.dumps(reader.answer(*json.loads(line))), flush=True)


def _send(name: str, words: list[str]) -> Answer:
    print(json.dumps([name, words]), flush=True)
    return dict(json.loads(sys.stdin.buffer.readline() or sys.exit()))
