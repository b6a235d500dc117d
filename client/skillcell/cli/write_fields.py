"""A held write's fields at a terminal. Whatever is left out is said."""

import json

from skillcell.cli.person import Person
from skillcell.terminal import printable
from skillcell.v1.approval_pb2 import WriteDetails

# What fits beside a question without scrolling it away.
_BRIEF_FIELDS = 20
_BRIEF_CHARACTERS = 200


def field_lines(write: WriteDetails, approval_id: str, person: Person, *, brief: bool) -> list[str]:
    words, lines, shortened = person.words, [], False
    longest = _BRIEF_CHARACTERS if brief else None
    shown = write.fields[:_BRIEF_FIELDS] if brief else write.fields[:]
    for field in shown:
        name, value = field.name[:longest], field.value[:longest]
        cut = len(field.name) + len(field.value) - len(name) - len(value)
        shortened = shortened or cut > 0
        line = f"{name if _is_plain(name) else _quoted(name)} = {_quoted(value)}"
        if cut := cut + field.omitted_characters:
            line += words(f" ({cut:,} more characters not shown)", f" (mais {cut} caracteres não exibidos)")
        lines.append(line)
    if more := len(write.fields) - len(shown) + write.omitted_fields:
        lines.append(words(f"({more:,} more fields not shown)", f"(mais {more} campos não exibidos)"))
    if shortened or len(shown) < len(write.fields):
        command = f"skillcell approvals {approval_id}"
        lines.append(words(f"To see more: {command}", f"Para ver mais: {command}"))
    return lines or [words("none", "nenhum")]


def _is_plain(name: str) -> bool:
    return bool(name) and name.isprintable() and not set(name) & set(' "=')


def _quoted(text: str) -> str:
    """In quotes and on one line, so that a value cannot pass for another field."""
    return printable(json.dumps(text, ensure_ascii=False))
