"""Takes known values out of text, in the spellings that a page or a browser gives them."""

import base64
import re
from collections.abc import Iterable
from html.entities import codepoint2name
from urllib.parse import quote

from skillcell_server.secrets.secret import REDACTED

MIN_LENGTH = 4
"""Replacing anything shorter would wreck the text, and show the value by where it was wrecked."""

_MIN_BASE64_LENGTH = 6
_SHORT_ESCAPES = {"\n": r"\\n", "\t": r"\\t", "\r": r"\\r", " ": r"\+", "'": "''|&apos;"}


class Redactor:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._patterns: dict[str, re.Pattern[str]] = {}
        for value in values:
            self.add(value)

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def add(self, value: str) -> None:
        # Browsers trim and squeeze white space when they show text.
        for form in {value, " ".join(value.split())} - {REDACTED, *self._patterns}:
            if len(form) >= MIN_LENGTH:
                spellings = ["".join(map(_spellings, form)), *map(re.escape, _base64_cores(form))]
                self._patterns[form] = re.compile("|".join(spellings))

    def text(self, text: str) -> str:
        spans = sorted(
            found.span() for pattern in self._patterns.values() for found in pattern.finditer(text)
        )
        if not spans:
            return text
        # Values may overlap, and replacing one after another would leave part of the second.
        pieces, done = [], 0
        for start, end in spans:
            if start >= done:
                pieces += [text[done:start], REDACTED]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def data(self, data: bytes) -> bytes:
        """All other bytes stay as they are."""
        if not self:
            return data
        return self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _spellings(character: str) -> str:
    """As it is, or escaped for a URL (once or twice), HTML, JSON or YAML."""
    if character.isascii() and character.isalnum():
        return character
    code, units = ord(character), character.encode("utf-16-be", "surrogatepass").hex()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass")),
        f"%{code:02x}",
        f"&#0*{code};|&#x0*{code:x};",
        "".join(rf"\\{{1,2}}u{units[at : at + 4]}" for at in range(0, len(units), 4)),
    ]
    if code in codepoint2name:
        escapes.append(f"&{codepoint2name[code]};")
    if character in _SHORT_ESCAPES:
        escapes.append(_SHORT_ESCAPES[character])
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(character)})"


def _base64_cores(value: str) -> set[str]:
    """The part of the base64 that depends on the value alone, at each of its three alignments."""
    data, cores = value.encode(errors="surrogatepass"), set()
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + data).decode()
        core = encoded[(shift * 8 + 5) // 6 : (shift + len(data)) * 8 // 6]
        if len(core) >= _MIN_BASE64_LENGTH:
            cores |= {core, core.replace("+", "-").replace("/", "_"), quote(core, safe="")}
    return cores
