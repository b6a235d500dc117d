"""Turns the bytes of a user's file into text. config.toml, SKILL.md, secrets, HARs and cookies all use it.

The encoding is never guessed from letter frequencies, as charset detectors do: they misread short files.
"""

import json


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


def _utf8_or_windows_1252(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")
