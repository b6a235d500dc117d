"""Takes known values out of text, in the spellings that a page or a browser gives them."""

import base64
import re
from collections.abc import Iterable, Iterator
from html.entities import codepoint2name
from urllib.parse import quote

from skillcell_server.secrets.secret import REDACTED

MIN_LENGTH = 4
"""Replacing anything shorter would wreck the text, and show the value by where it was wrecked."""
MAX_LENGTH = 1024

_MIN_BASE64_LENGTH = 6
_SHORT_ESCAPES = {"\n": "n", "\t": "t", "\r": "r", "\f": "f", "\b": "b"}


class _Value:
    def __init__(self, value: str) -> None:
        # Escaping leaves letters and digits alone, so text without this run needs no closer look.
        self._anchor = max(re.findall(r"[A-Za-z0-9]*", value), key=len)
        self._value = value
        self._pattern: re.Pattern[str] | None = None
        self._base64 = _base64_cores(value)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self._anchor in text:
            self._pattern = self._pattern or _pattern(self._value)
            yield from (found.span() for found in self._pattern.finditer(text))
        for core in self._base64:
            if core in text:
                yield from (found.span() for found in re.finditer(re.escape(core), text))


class Redactor:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: dict[str, _Value] = {}
        for value in values:
            self.add(value)

    def __len__(self) -> int:
        return len(self._values)

    def add(self, value: str) -> None:
        # Browsers trim and squeeze white space when they show text.
        for form in {value[:MAX_LENGTH], " ".join(value[:MAX_LENGTH].split())}:
            if len(form) >= MIN_LENGTH and form != REDACTED and form not in self._values:
                self._values[form] = _Value(form)

    def text(self, text: str) -> str:
        spans = sorted(span for value in list(self._values.values()) for span in value.spans(text))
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


def _pattern(value: str) -> re.Pattern[str]:
    """Each character is an atomic group, so that no value can make a search take exponential time.

    The two signs that begin escapes would need backtracking, so each of their spellings is an alternative.
    """
    percents = ("%2525", "%25", "%") if "%" in value else ("%",)
    backslashes = (4, 2, 1) if "\\" in value else (1,)
    alternatives = []
    for percent in percents:
        for count in backslashes:
            fixed = {"%": percent, "\\": rf"(?>\\{{{count}}}|%(?:25)?5[cC])"}
            alternatives.append("".join(fixed.get(character) or _spellings(character) for character in value))
    return re.compile("|".join([*alternatives, re.escape(value)]))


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
    if code in codepoint2name or character == "'":
        escapes.append(f"&{codepoint2name.get(code, 'apos')};")
    if character in _SHORT_ESCAPES:
        escapes.append(rf"\\{{1,2}}{_SHORT_ESCAPES[character]}")
    if character == " ":
        escapes.append(r"\+|%2b")
    return rf"(?>(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(character)})"


def _base64_cores(value: str) -> set[str]:
    """The part of the base64 that depends on the value alone, at each of its three alignments."""
    data, cores = value.encode(errors="surrogatepass"), set()
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + data).decode()
        core = encoded[(shift * 8 + 5) // 6 : (shift + len(data)) * 8 // 6]
        if len(core) >= _MIN_BASE64_LENGTH:
            cores |= {core, core.replace("+", "-").replace("/", "_"), quote(core, safe="")}
    return cores
