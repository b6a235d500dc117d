"""Inputs as CSV, the way spreadsheets save it. The skill's arguments show where the header is."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from skillcell.batchfiles.lines import FileInput, as_json
from skillcell.errors import Reason, SkillcellError

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # A file with one column shows no delimiter, and its values may hold any of them.
_LINES_BEFORE_HEADER = 30
_AS_TEXT = re.compile(r'="(.*)"', re.DOTALL)  # How exports keep a spreadsheet from dropping leading zeros.
_SEPARATOR = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_NUMBERS = ("integer", "number")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?P<mark>[.,' \xa0\u202f])[0-9]{3}((?P=mark)[0-9]{3})*"
    r"(?P<fraction>(?!(?P=mark))[.,][0-9]+)?"
)
_reader = partial(csv.reader, skipinitialspace=True)


@dataclass(frozen=True)
class _Header:
    lines_before: int
    delimiter: str
    cells: list[str]


def table_inputs(
    lines: Iterable[str], declared: Mapping[str, str], warn: Callable[[str], None] | None = None
) -> Iterator[FileInput]:
    """`declared` has the type of each of the skill's arguments. Raises ValueError if this is no table."""
    rest = iter(lines)
    first = list(islice(rest, _LINES_BEFORE_HEADER))
    header = _find_header(first, declared)
    above = [
        line for line in first[: header.lines_before] if _has_text(line) and not _SEPARATOR.fullmatch(line)
    ]
    if above and warn:
        warn(
            f"Line {header.lines_before + 1} is taken as the header, so nothing above it is run, "
            f"such as {above[0].strip()[:60]!r}"
        )
    names = [_argument_name(cell, declared) for cell in header.cells]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"two columns are named {twice[0][:60]!r}")
    reader = _reader(chain(first[header.lines_before :], rest), delimiter=header.delimiter, strict=True)
    number = header.lines_before + 1
    try:
        next(reader)
        while True:
            number = header.lines_before + reader.line_num + 1
            if (cells := next(reader, None)) is None:
                return
            if not any(map(str.strip, cells)):
                continue
            # Joined exports repeat the header. One word alone may just as well be a value.
            if _as_header(cells) != _as_header(header.cells):
                yield _row(number, names, cells, header.delimiter, declared)
            elif sum(map(bool, names)) == 1:
                fault = "is the same as the header. Delete it, or if it is an input, give it as JSON Lines"
                yield _unread(number, fault, cells)
    except csv.Error as error:
        raise ValueError(
            f"the row at line {number} has a quotation mark out of place, or is too long"
        ) from error


def _find_header(first: list[str], declared: Mapping[str, str]) -> _Header:
    """The first line of those that name the most arguments. A title above it may name one too."""
    delimiters, found = _DELIMITERS, list[_Header]()
    for at, line in enumerate(first):
        if not found and (stated := _SEPARATOR.fullmatch(line)):
            delimiters = stated[1]
            continue
        if not _has_text(line, delimiters):
            continue
        try:
            readings = [_Header(at, mark, next(_reader(first[at:], delimiter=mark))) for mark in delimiters]
        except csv.Error:
            continue
        best = max(readings, key=lambda header: (_named(header, declared), len(header.cells)))
        if _named(best, declared) or not declared:
            found.append(best if len(best.cells) > 1 else _Header(at, _ONE_COLUMN, best.cells))
    if found:
        return max(found, key=lambda header: _named(header, declared))
    wanted = f"the skill's arguments ({', '.join(declared)})" if declared else "the arguments"
    raise ValueError(f"it has no header row that names {wanted}")


def _has_text(line: str, delimiters: str = _DELIMITERS) -> bool:
    return bool(line.strip(f'{delimiters}" \r\n'))


def _named(header: _Header, declared: Mapping[str, str]) -> int:
    return len({_argument_name(cell, declared) for cell in header.cells} & declared.keys())


def _argument_name(cell: str, declared: Mapping[str, str]) -> str:
    """`Order ID` heads the column for `order_id`."""
    name = cell.strip().removeprefix("\ufeff")
    alike = [argument for argument in declared if _folded(argument) == _folded(name)]
    return alike[0] if len(alike) == 1 else name


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.casefold())


def _row(
    number: int, names: list[str], cells: list[str], delimiter: str, declared: Mapping[str, str]
) -> FileInput:
    values = {name: _text(cell) for name, cell in zip(names, cells, strict=False) if name and cell.strip()}
    try:
        # A spreadsheet pads the header to its widest row. An unnamed first column is only an index.
        last_named = max((at for at, name in enumerate(names) if name), default=0)
        if any(cell.strip() for cell in cells[last_named + 1 :]):
            raise ValueError(
                f"has more cells than the header names. Put quotes around a value that holds {delimiter!r}"
            )
        if any(names[len(cells) :]):
            raise ValueError(f"has only {len(cells)} of the header's {len(names)} cells")
        if not values:
            raise ValueError("has values only in columns with no name")
        args: dict[str, object] = {
            name: _number(text, declared[name], delimiter) if declared.get(name) in _NUMBERS else text
            for name, text in values.items()
        }
    except ValueError as fault:
        return _unread(number, str(fault), cells)
    return FileInput(args, as_json(args))


def _unread(number: int, fault: str, cells: list[str]) -> FileInput:
    """Shown as arguments, the row would run misread when the failed inputs are tried again."""
    return FileInput(SkillcellError(Reason.BAD_FILE, f"Line {number} {fault}"), as_json(cells))


def _as_header(cells: list[str]) -> list[str]:
    return [cell.removeprefix("\ufeff").strip(' "') for cell in cells]


def _text(cell: str) -> str:
    text = cell.strip().replace("\r\n", "\n")
    return wrapped[1] if (wrapped := _AS_TEXT.fullmatch(text)) else text


def _number(text: str, kind: str, delimiter: str) -> str:
    """Undoes a spreadsheet's formatting where that can mean only one thing. The server refuses the rest."""
    # Semicolons stand between cells where the comma is the decimal mark.
    if delimiter == ";" and re.fullmatch(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        plain = f"{re.sub('[.,]', '', text)} or {text.replace(',', '.')}0"
        raise ValueError(f"has the number {text}, which can be read in two ways. Write {plain}")
    if grouped := _GROUPED.fullmatch(text):
        mark, fraction = grouped["mark"], grouped["fraction"]
        if fraction or mark not in ".," or text.count(mark) > 1:
            text = text.replace(mark, "").replace(",", ".")
    elif delimiter == ";" and re.fullmatch(r"[-+]?[0-9]+,[0-9]+", text):
        text = text.replace(",", ".")
    # A column of whole numbers with a gap in it is exported as 7.0.
    return re.sub(r"\.00?$", "", text) if kind == "integer" else text
