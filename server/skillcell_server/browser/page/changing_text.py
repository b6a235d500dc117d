"""The parts of a page's text that change from day to day: counts, and times such as "3 hours ago"."""

import re
from collections.abc import Collection

# A number of four plain digits or more is a year or an id.
_COUNT = r"(?<![\w#.,/:-])\d{1,3}(?:[.,]\d{1,3})*[kKM]?\+?(?![\w/:-])"
_UNIT = (
    r"(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year"
    r"|segundo|minuto|hora|d[ií]a|semana|m[eê]s|a[nñ]o)"
)
_SPAN = rf"(?:(?:about|over|almost|less than) )?(?:(?:\d+|an?|a few|uma?) {_UNIT}e?s?|\d+ ?(?:[smhdwy]|mo))"
_ELAPSED = re.compile(
    rf"\b(?:{_SPAN}(?:,? {_SPAN})? (?:ago|atrás)|(?:in|há|hace) {_SPAN}"
    r"|just now|^now$|(?<=ed )(?:now|yesterday))\b",
    re.IGNORECASE,
)
_COUNTED = r"(?:[a-z]+s|comment|item|result|more|new|unread|selected)\b"
_ANY_COUNT = "[0-9][0-9.,]*[kKM]?[+]?"


def without_elapsed(text: str) -> str:
    """For comparing two looks at one page, between which its clock has moved."""
    return _ELAPSED.sub("…", text)


def lasting_pattern(text: str, badges: Collection[str] = ()) -> str | None:
    """A JavaScript pattern for the text on any day, or None if no part of it changes.

    A number counts only where it stands as counts do: "Inbox (3)", "55 Open", "Show 3 more", or in a
    badge. In "Story 12" it says which story.
    """
    counted = [re.escape(badge) for badge in badges if re.fullmatch(_COUNT, badge)]
    parts = {
        "elapsed": f"(?i:{_ELAPSED.pattern})",
        "bracketed": rf" ?[(\[]{_COUNT}[)\]]",
        "badge": rf" ?(?<!\d)(?:{'|'.join(counted) or '(?!)'})(?!\d) ?",
        "before_noun": rf"(?:^{_COUNT} (?=\w+$)|{_COUNT} (?={_COUNTED}))(?P<noun>\w+)",
    }
    pattern, end = "", 0
    for found in re.finditer("|".join(f"(?P<{kind}>{part})" for kind, part in parts.items()), text):
        pattern += _literal(text[end : found.start()])
        end = found.end()
        if found["elapsed"]:
            pattern += ".+"
        elif found["bracketed"]:
            pattern += f"( ?[(\\[]{_ANY_COUNT}[)\\]])?"
        elif found["badge"]:
            pattern += f" ?({_ANY_COUNT})? ?"
        else:
            pattern += f"{_ANY_COUNT} {_literal(found['noun'].removesuffix('s'))}s?"
    return f"/^{pattern}{_literal(text[end:])}$/" if end else None


def _literal(text: str) -> str:
    """Quotes, slashes and `>` would end a part of the selector, so all punctuation is spelt in hex."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda found: f"\\x{ord(found[0]):02x}", text)
