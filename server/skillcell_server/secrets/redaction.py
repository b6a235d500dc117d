"""Takes known values out of text, in the spellings that a page or a browser gives them."""

import asyncio
import base64
import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sized
from html.entities import codepoint2name
from urllib.parse import quote, quote_plus

from skillcell_server.secrets.marking import JsonText, Marked
from skillcell_server.secrets.secret import REDACTED

MIN_LENGTH = 4
"""Replacing anything shorter would wreck the text, and show the value by where it was wrecked."""
MAX_LENGTH = 1024

Span = tuple[int, int]

_PIECE = 128 * 1024
_LONGEST_SPELLING = 32  # Of one character.
_PLACEHOLDER = re.compile(re.escape(REDACTED))
_MIN_BASE64_LENGTH = 6
# Pages and exports that are not in Unicode.
_OLDER_CHARSETS = (*(f"cp{number}" for number in (*range(1250, 1259), 874, 932, 936, 949, 950)), "iso8859-2")
_SHORT_ESCAPES = {"\n": "n", "\t": "t", "\r": "r", "\f": "f", "\b": "b"}


class _Value:
    def __init__(self, value: str) -> None:
        # Escaping leaves letters and digits alone, so text without this run needs no closer look.
        self._anchor = max(re.findall(r"[A-Za-z0-9]*", value), key=len)
        self._value = value
        self._pattern: re.Pattern[str] | None = None
        self._base64 = _base64_cores(value)

    def spans(self, text: str) -> Iterator[Span]:
        """Piece by piece, since one search holds the interpreter's lock even in a thread."""
        overlap = len(self._value) * _LONGEST_SPELLING
        for offset in range(0, len(text), _PIECE):
            for found in self._matches(text[offset : offset + _PIECE + overlap]):
                yield offset + found.start(), offset + found.end()

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        if self._anchor in text:
            self._pattern = self._pattern or _pattern(self._value)
            yield from self._pattern.finditer(text)
        for core in self._base64:
            if core in text:
                yield from re.finditer(re.escape(core), text)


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

    def spellings(self) -> list[str]:
        """The commonest ones, for a search in a page, where HTML's escapes have been undone."""
        forms = {form for value in self._values for form in _base64_cores(value)}
        for value in self._values:
            data = value.encode(errors="surrogatepass")
            forms |= {
                value,
                quote_plus(data),
                json.dumps(value)[1:-1],
                json.dumps(value, ensure_ascii=False)[1:-1],
            }
            forms |= {quote(data, safe=safe) for safe in ("", "/", "!'()*")}
        return sorted(forms, key=len, reverse=True)

    def finds(self, text: str) -> bool:
        return bool(self._spans(text))

    def text(self, text: str) -> str:
        """What `marking` has marked as ours stays whole, and JSON stays valid."""
        spans = self._spans(text)
        if not spans:
            return text
        if isinstance(text, JsonText):
            return str(JsonText(self._document(text.document, text.own_keys)))
        redacted = replace_spans(text, spans)
        if text.startswith(("{", "[")) and not _is_json(redacted) and _is_json(text):
            return str(JsonText(self._document(json.loads(text), own_keys=False)))
        return redacted

    def data(self, data: bytes) -> bytes:
        """All other bytes stay as they are."""
        return changed_as_text(data, self.text) if self else data

    async def text_off_loop(self, text: str) -> str:
        return await asyncio.to_thread(self.text, text) if self._is_slow(text) else self.text(text)

    async def data_off_loop(self, data: bytes) -> bytes:
        return await asyncio.to_thread(self.data, data) if self._is_slow(data) else self.data(data)

    def _is_slow(self, content: Sized) -> bool:
        return len(content) * len(self) > _PIECE

    def _spans(self, text: str) -> list[Span]:
        spans = sorted(span for value in list(self._values.values()) for span in value.spans(text))
        if spans and isinstance(text, Marked):
            spans = _outside(spans, text.ours, text)
        return _outside(spans, _PLACEHOLDER, text) if spans else spans

    def _document(self, value: object, own_keys: bool) -> object:
        if isinstance(value, dict):
            return {
                key if own_keys else self.text(str(key)): self._document(child, own_keys)
                for key, child in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._document(child, own_keys) for child in value]
        if isinstance(value, str):
            return self.text(value)
        if own_keys or value is None or isinstance(value, bool):
            return value
        return REDACTED if self.finds(str(value)) else value


def changed_as_text(data: bytes, change: Callable[[str], str]) -> bytes:
    """Read as UTF-8 with other bytes escaped and, if it begins like UTF-16, as that too."""
    if (encoding := json.detect_encoding(data[:4])).startswith("utf-16") and len(data) % 2 == 0:
        is_big_endian = encoding == "utf-16-be" or data.startswith(codecs.BOM_UTF16_BE)
        data = _changed(data, change, "utf-16-be" if is_big_endian else "utf-16-le", "surrogatepass")
    return _changed(data, change, "utf-8", "surrogateescape")


def _changed(data: bytes, change: Callable[[str], str], encoding: str, errors: str) -> bytes:
    """In steps, for the same reason as the search."""
    pieces = (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))
    text = "".join(codecs.iterdecode(pieces, encoding, errors))
    if (changed := change(text)) is text:
        return data
    steps = range(0, len(changed), _PIECE)
    return b"".join(changed[at : at + _PIECE].encode(encoding, errors) for at in steps)


def _outside(spans: list[Span], ours: re.Pattern[str], text: str) -> list[Span]:
    """Those that do not lie wholly within one match of `ours`."""
    own = [found.span() for found in ours.finditer(text)]

    def is_ours(span: Span) -> bool:
        after = bisect_right(own, (span[0], len(text)))
        return after > 0 and span[1] <= own[after - 1][1]

    return [span for span in spans if not is_ours(span)]


def replace_spans(text: str, spans: list[Span]) -> str:
    """Values may overlap, and replacing one after another would leave part of the second."""
    pieces, done = [], 0
    for start, end in spans:
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _is_json(text: str) -> bool:
    try:
        # The hook is Python code, so other threads get their turns during a long parse.
        json.loads(text, object_pairs_hook=lambda _: None)
    except (ValueError, RecursionError):
        return False
    return True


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
    """As it is, in an older charset, or escaped for a URL (once or twice), HTML, JSON or YAML."""
    if character.isascii() and character.isalnum():
        return character
    code, units = ord(character), character.encode("utf-16-be", "surrogatepass").hex()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass")),
        f"%{code:02x}",
        f"&#0{{0,20}}{code};|&#x0{{0,20}}{code:x};",
        "".join(rf"\\{{1,2}}u{units[at : at + 4]}" for at in range(0, len(units), 4)),
    ]
    older = {character.encode(charset, "ignore") for charset in _OLDER_CHARSETS if not character.isascii()}
    for data in sorted((one for one in older if not one.isascii()), key=len, reverse=True):
        escapes += [re.escape(data.decode(errors="surrogateescape")), re.escape(quote(data, safe=""))]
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
