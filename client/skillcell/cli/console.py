"""All that the CLI prints. Data goes to stdout, all else to stderr, and nothing can drive the terminal."""

from __future__ import annotations

import codecs
import json
import os
import select
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from skillcell.errors import SkillcellError
from skillcell.terminal import one_line, printable, printable_json

STDIN, STDOUT, STDERR = 0, 1, 2

_BOLD, _DIM, _RED, _YELLOW = "1", "2", "1;31", "33"


class Console:
    def __init__(self, environ: Mapping[str, str], out: int = STDOUT, err: int = STDERR) -> None:
        self._out, self._err = out, err
        self.out_is_terminal = os.isatty(out)
        self.err_is_terminal = os.isatty(err)
        self._coloured = (
            self.err_is_terminal and not environ.get("NO_COLOR") and environ.get("TERM") != "dumb"
        )
        self._redraws = self.err_is_terminal and environ.get("TERM") != "dumb"
        self._log_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._in_log_line = False
        self._shows_progress = False

    def print(self, text: str = "") -> None:
        """A line of data."""
        self.write(f"{printable(text)}\n".encode())

    def write(self, data: bytes) -> None:
        """Data byte for byte. The caller answers for what it does to a terminal."""
        if self.out_is_terminal:
            self.progress("")
        _write_all(self._out, data)

    def text(self, text: str) -> None:
        """A file's or a page's text: exact for a pipe, made safe for a terminal."""
        if self.out_is_terminal:
            self.print(text.removesuffix("\n"))
        else:
            self.write(text.encode(errors="replace"))

    def document(self, document: str) -> None:
        """A JSON document from a skill: exact for a pipe, the same value for a terminal."""
        self.write((printable_json(document).rstrip() + "\n" if self.out_is_terminal else document).encode())

    def json(self, value: object) -> None:
        self.write(f"{printable_json(json.dumps(value, indent=2, ensure_ascii=False))}\n".encode())

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Aligned columns. An empty header leaves the header line out."""
        lines = [[one_line(str(cell)) or "-" for cell in row] for row in (header, *rows) if row]
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            cells = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
            self.print("  ".join(cells).rstrip())

    def say(self, text: str = "", *, end: str = "\n", strong: bool = False) -> None:
        """Text for a person, as it is laid out. Put untrusted parts through `one_line` first."""
        self._tell(self._styled(printable(text), _BOLD if strong else "") + end)

    def note(self, text: str, *, strong: bool = False) -> None:
        """One line on what is happening."""
        if text.startswith("warning: "):
            self.warn(text.removeprefix("warning: "))
        else:
            self._tell(self._styled(f"skillcell: {one_line(text)}", _BOLD if strong else _DIM) + "\n")

    def warn(self, text: str) -> None:
        self._tell(f"skillcell: {self._styled('warning:', _YELLOW)} {one_line(text)}\n")

    def fail(self, error: SkillcellError) -> None:
        label, code = self._styled("error:", _RED), self._styled(f"[{error.reason.name}]", _DIM)
        self._tell(f"skillcell: {label} {_indented(error.message)} {code}\n")
        facts = error.whereabouts()
        width = max((len(label) for label, _ in facts), default=0) + 1
        for label, value in facts:
            self._tell(f"  {self._styled(f'{label}:'.ljust(width), _DIM)} {one_line(value)}\n")
        if error.hint:
            self._tell(f"  {self._styled('next:', _BOLD)} {_indented(error.hint)}\n")

    def skill_log(self, data: bytes) -> None:
        """A piece of a script's stderr. A terminal gets it in a margin, so it cannot pose as our question."""
        text = printable(self._log_decoder.decode(data))
        if not text:
            return
        ends_line = text.endswith("\n")
        if self.err_is_terminal:
            margin = self._styled("│ ", _DIM)
            text = ("" if self._in_log_line else margin) + text[:-1].replace("\n", f"\n{margin}") + text[-1]
        self._in_log_line = False
        self._tell(text)
        self._in_log_line = not ends_line

    def end_skill_log(self) -> None:
        self._tell("")

    def progress(self, text: str) -> None:
        """At a terminal, a last line that whatever is printed next replaces."""
        if self._shows_progress and not text:
            self._tell("")
        elif text and self._redraws and not self._in_log_line:
            width = os.get_terminal_size(self._err).columns or 80
            self._tell(self._styled(one_line(text)[: width - 1], _DIM))
            self._shows_progress = True

    def _tell(self, text: str) -> None:
        if self._shows_progress:
            text, self._shows_progress = f"\r\x1b[K{text}", False
        if self._in_log_line:
            text, self._in_log_line = f"\n{text}", False
        with suppress(OSError):  # the work goes on when nobody reads the commentary
            _write_all(self._err, text.encode())

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if style and self._coloured else text


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:  # Node.js hands its children non-blocking pipes
            select.select([], [descriptor], [])


def _indented(text: str) -> str:
    return printable(text.strip()).replace("\n", "\n    ")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    import unicodedata

    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
