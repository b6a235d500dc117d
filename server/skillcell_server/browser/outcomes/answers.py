"""Whether the answer to a write is like the one that a success had. Pure."""

import json
import re
from collections.abc import Collection, Sequence

from skillcell_server.browser.outcomes.seen_writes import json_or_none, member
from skillcell_server.browser.outcomes.wording import has_wording

WHOLE, OTHERS = ".", "*"
# Members that describe the data or the server, and may be anything in a success.
VARIES = re.compile(
    r"(?<!ac)count|total|(?<![a-z])(num|n|ms|ts|date)(?![a-z])|size|length|remain|left|unread|amount|balance|sum|score"
    r"|votes|likes|index|position|offset|page|more|next|prev|cache|took|time|elapsed|duration|version"
    r"|token|nonce|csrf|trace|request|_at$|(?-i:[a-z](At|Date)$)",
    re.IGNORECASE,
)
_NOTHING: tuple[object, ...] = (None, False, "", [], {})


def is_nothing(value: object) -> bool:
    return value in _NOTHING


def answer_difference(answer: object, expected: Sequence[str], typed: Collection[str]) -> str:
    """Each of `expected` is KEY, or KEY=JSON. An answer that is not JSON comes as bytes."""
    if isinstance(answer, bytes):
        answer = answer.decode(errors="replace").strip()
    pairs = [one.partition("=") for one in expected]
    for name, equals, value in pairs:
        if name == OTHERS:
            known = {key for key, _, _ in pairs} | {key.partition(".")[0] for key, _, _ in pairs}
            members = answer if isinstance(answer, dict) else {"text": answer}
            for key, given in members.items():
                if key not in known and not (is_nothing(given) or VARIES.search(key)):
                    return f"with {key[:60]}, which a success does not have"
            continue
        given = answer if name == WHOLE else member(answer, name)
        if not (_is_like(given, value, typed) if equals else _is_something(name, given)):
            return f"without {name}{equals}{value}" if name != WHOLE else "otherwise than a success is"
    return ""


def _is_something(name: str, given: object) -> bool:
    """A list may rightly be empty, and a count zero."""
    if isinstance(given, int | float) and not VARIES.search(name):
        return given not in (0, -1)
    return given is not None and (given != "" or bool(VARIES.search(name)))


def _is_like(given: object, value: str, typed: Collection[str]) -> bool:
    if json.dumps(given, ensure_ascii=False) == value:
        return True
    wanted = json_or_none(value)
    if not (isinstance(given, str) and isinstance(wanted, str) and wanted):
        return False
    return has_wording(given, wanted, typed)
