"""Inputs as JSON Lines: an object of arguments on each line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from skillcell.batchfiles.lines import FileInput, as_json
from skillcell.errors import Reason, SkillcellError


def json_inputs(lines: Iterable[str]) -> Iterator[FileInput]:
    for number, line in enumerate(lines, 1):
        if not (text := line.strip().removeprefix("\ufeff")):
            continue
        try:
            yield FileInput(_arguments(text), text)
        except (ValueError, RecursionError) as fault:
            cause = (
                f"{fault.msg}, at column {fault.colno}" if isinstance(fault, json.JSONDecodeError) else fault
            )
            hint = 'Put one object on each line, such as {"url": "https://example.com/"}'
            error = SkillcellError(Reason.BAD_FILE, f"Line {number} is no input: {cause}", hint)
            yield FileInput(error, as_json(text[:200]))


def _arguments(text: str) -> dict[str, object]:
    values = json.loads(text, object_pairs_hook=_each_name_once, parse_constant=_no_constant)
    if not isinstance(values, dict):
        raise ValueError("it is not a JSON object")
    as_written = json.loads(text, parse_float=str)  # A price of 19.90 stays 19.90.
    return {
        name: as_written[name] if isinstance(value, float) else value
        for name, value in values.items()
        if value is not None
    }


def _each_name_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        raise ValueError("it has a name twice")
    return values


def _no_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")
