"""Media queries, for the window that a run's browser has. None means that it cannot be told."""

import operator
import re
from functools import cache

_SIZES = {"width": 1280, "height": 720, "device-width": 1280, "device-height": 720}
_FACTS = {
    "orientation": "landscape",
    "prefers-color-scheme": "light",
    "prefers-reduced-motion": "no-preference",
    "prefers-contrast": "no-preference",
    "forced-colors": "none",
    "scripting": "enabled",
}
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, ":": operator.eq}
_FEATURE = r"\(\s*(min-|max-)?([a-z-]+)\s*(:|[<>]=?)\s*(?:(\d*\.?\d+)(px|r?em|)|([a-z-]+))\s*\)"


@cache
def media_applies(queries: str) -> bool | None:
    answers = [_query(query.strip()) for query in queries.split(",")]
    return True if True in answers else None if None in answers else False


def _query(query: str) -> bool | None:
    terms = [_term(term) for term in re.split(r"(?<=[\s)])and\b", re.sub(r"^(not|only)\b", "", query))]
    holds = False if False in terms else None if None in terms else True
    return not holds if holds is not None and query.startswith("not") else holds


def _term(term: str) -> bool | None:
    if re.fullmatch(r"[a-z]*", term := term.strip()):
        return term in ("", "all", "screen")
    if not (found := re.fullmatch(_FEATURE, term)):
        return None
    bound, name, sign, number, unit, word = found.groups()
    if name in _FACTS and word:
        return bool(_FACTS[name] == word)
    if name not in _SIZES or not number:
        return None
    compare = _COMPARE[{"min-": ">=", "max-": "<="}.get(bound, sign)]
    return bool(compare(_SIZES[name], float(number) * (16 if unit.endswith("em") else 1)))
