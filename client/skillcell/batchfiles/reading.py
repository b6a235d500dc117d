"""Opens a file of inputs. It is copied and read through first, so a broken one starts no run."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from skillcell.batchfiles.json_lines import json_inputs
from skillcell.batchfiles.lines import FileInput
from skillcell.batchfiles.tables import table_inputs
from skillcell.decoding import decode_lines
from skillcell.errors import Reason, SkillcellError

_LONGEST_LINE = 1024 * 1024
_MOST_BYTES = 1024**3
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HINT = "Give JSON Lines with an object of arguments on each line, or CSV with their names as its header"


@contextmanager
def open_inputs(
    path: Path, declared: Mapping[str, str], warn: Callable[[str], None]
) -> Iterator[tuple[int, Iterator[FileInput]]]:
    """Yields how many inputs there are, and the inputs. `-` is stdin."""
    with tempfile.TemporaryFile() as copy:
        try:
            with (
                open(sys.stdin.fileno(), "rb", closefd=False) if str(path) == "-" else path.open("rb") as file
            ):
                _copy(file, copy)
            count = sum(1 for _ in _inputs(copy, path, declared, warn))
        except (OSError, ValueError) as fault:
            cause = fault.strerror if isinstance(fault, OSError) else fault
            name = "stdin" if str(path) == "-" else path
            raise SkillcellError(Reason.BAD_FILE, f"Cannot read inputs from {name}: {cause}", _HINT) from None
        yield count, _inputs(copy, path, declared)


def _copy(file: IO[bytes], copy: IO[bytes]) -> None:
    while piece := file.read(1 << 16):
        if not copy.tell() and piece.startswith(_WORKBOOKS):
            raise ValueError("it is a workbook or an archive. Save the sheet as CSV")
        if copy.tell() + len(piece) > _MOST_BYTES:
            raise ValueError(f"it is over the limit of {_MOST_BYTES:,} bytes")
        copy.write(piece)


def _inputs(
    file: IO[bytes], path: Path, declared: Mapping[str, str], warn: Callable[[str], None] | None = None
) -> Iterator[FileInput]:
    first = next((text for line in decode_lines(file, _LONGEST_LINE) if (text := line.strip())), "")
    if not first:
        return iter(())
    if first == "{" or first == "[" or first.replace(" ", "").startswith("[{"):
        raise ValueError("it is one JSON document, not JSON Lines. `jq -c '.[]'` converts a list")
    lines = decode_lines(file, _LONGEST_LINE)
    is_json = first.startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson")
    return json_inputs(lines) if is_json else table_inputs(lines, declared, warn)
