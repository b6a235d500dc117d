"""Parses a large HAR file in a process of its own.

JSON is parsed in one call that holds the interpreter, so a thread would stall the event loop all the same.
It also takes several times the file's size in memory, which goes back to the machine with the process.
"""

import pickle
import resource
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.recording.har import parse_har
from skillcell_server.runs.spool import PIECE_BYTES, Spool, Spooled

_REFUSED, _OUT_OF_MEMORY = 2, 3
_BASE_BYTES = 256 * 1024 * 1024
_BYTES_PER_BYTE = 12  # One emoji makes Python keep four bytes for each character of the file.
_MOST_BYTES = 672 * 1024 * 1024
_LEAST_BYTES_PER_BYTE = 7  # For an operator who allows files over 96 MiB.


def parse_into(spool: Spool, name: str, pieces: Iterable[bytes], size: int) -> Spooled:
    """Blocks. The result is a pickled `Recording`."""
    command = [sys.executable, "-P", "-m", __name__, str(size)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        try:
            with suppress(BrokenPipeError), process.stdin:
                pickle.dump(name, process.stdin)
                process.stdin.writelines(pieces)
            answer = spool.put(iter(partial(process.stdout.read, PIECE_BYTES), b""))
        except BaseException:
            process.kill()
            raise
    if process.returncode == _REFUSED:
        reason, message, hint = pickle.loads(answer.read())
        raise SkillcellError(Reason[reason], message, hint)
    if process.returncode == _OUT_OF_MEMORY:
        raise SkillcellError(Reason.TOO_LARGE, f"{name} takes too much memory to read", "Record fewer pages")
    if process.returncode:
        message = f"The process that reads {name} ended with status {process.returncode}"
        raise SkillcellError(Reason.INTERNAL, message, "See the server's log")
    return answer


def main() -> int:
    size = int(sys.argv[1])
    limit = min(_BASE_BYTES + _BYTES_PER_BYTE * size, max(_MOST_BYTES, _LEAST_BYTES_PER_BYTE * size))
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    name = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump(parse_har(sys.stdin.buffer.read(size), name), sys.stdout.buffer)
    except SkillcellError as error:
        pickle.dump((error.reason.name, error.message, error.hint), sys.stdout.buffer)
        return _REFUSED
    except MemoryError:
        return _OUT_OF_MEMORY
    return 0


if __name__ == "__main__":
    sys.exit(main())
