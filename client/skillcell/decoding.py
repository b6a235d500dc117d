"""Turns the bytes of a user's file into text. config.toml, SKILL.md, secrets, HARs and cookies all use it.

The encoding is never guessed from letter frequencies, as charset detectors do: they misread short files.
Only the standard library is used, since the set-up reads config.toml before any package is installed.
"""

import io
import json
from collections.abc import Iterator
from typing import IO


def decode_text(data: bytes, errors: str = "strict", *, unicode_only: bool = False) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte-order mark.

    A line that is not valid UTF-8 is read as Windows-1252, unless `unicode_only` is set. Any other
    invalid bytes are handled as `errors` says, as in `bytes.decode`.
    """
    encoding = json.detect_encoding(data)  # It looks only at the first four bytes, so it suits any text.
    may_be_windows_1252 = encoding.startswith("utf-8") and not unicode_only
    try:
        return data.decode(encoding, "strict" if may_be_windows_1252 else errors)
    except UnicodeDecodeError:
        if not may_be_windows_1252:
            raise
    return "".join(map(_utf8_or_windows_1252, data.splitlines(keepends=True))).removeprefix("\ufeff")


def decode_lines(file: IO[bytes], longest: int) -> Iterator[str]:
    """As `decode_text`, a line at a time, from the start of a file that can seek. Line ends are kept.

    A line of more than `longest` characters raises ValueError, as bytes that cannot be decoded do.
    """
    file.seek(0)
    encoding = json.detect_encoding(file.read(4))
    file.seek(3 if encoding == "utf-8-sig" else 0)
    by_line = encoding.startswith("utf-8")
    text = io.TextIOWrapper(file, "latin-1" if by_line else encoding, newline="")
    try:
        while line := text.readline(longest + 1):
            if len(line) > longest:
                raise ValueError(f"a line is longer than {longest:,} characters")
            yield _utf8_or_windows_1252(line.encode("latin-1")) if by_line else line
    finally:
        if not file.closed:
            text.detach()


def _utf8_or_windows_1252(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")
