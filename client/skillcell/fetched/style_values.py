"""What a declaration gives a property. A browser drops one that it cannot read, and real sheets have many."""

import re
from functools import cache

UNKNOWN = "?"

_WORD = re.compile(r"(?:[^\s()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))+")
_KEYWORDS = {
    "display": r"none|contents|(inline-)?(block|flex|grid|table)|inline|flow(-root)?|list-item|ruby(-text)?"
    r"|table-(cell|caption|row|column|(row|column|header|footer)-group)|-webkit-(inline-)?(box|flex)"
    r"|(block|inline) (flow|flow-root|flex|grid|table|ruby|list-item)",
    "visibility": "visible|hidden|collapse",
    "float": "none|left|right|inline-start|inline-end",
    "position": "static|relative|absolute|fixed|sticky",
}
_PLACES = ("margin", "padding", "inset", "left", "top", "right", "bottom")
_SIDES = ("top", "right", "bottom", "left")


@cache
def value_for(name: str, written: str, value: str) -> str | None:
    """`written` may be a shorthand. None if the declaration is not valid."""
    if value in (UNKNOWN, "inherit", "initial", "unset", "revert", "revert-layer"):
        return value
    words = _WORD.findall(value) or [""]
    if any(re.match(r"[\w-]*:", word) for word in words):  # A semicolon is missing.
        return None
    if written.startswith(_PLACES):
        if written.startswith("padding") and any(re.match(r"-[0.]*[1-9]", word) for word in words):
            return None
        if any(re.fullmatch(r"[+-]?[0.]*[1-9][\d.]*", word) for word in words):
            return UNKNOWN  # A length with no unit counts only in quirks mode.
    if written in ("margin", "padding", "inset"):
        sides = (words * 4)[:4] if len(words) != 3 else (*words, words[1])
        return str(sides[_SIDES.index(name.rpartition("-")[2])])
    if written.endswith("-inline"):
        return str(words[0 if name.endswith("left") else -1])
    if written == "font":
        return "0" if re.match(r"([a-z]+ )*0[a-z%]*[/ ]", value) else "16px"
    if written == "background":
        others = r"(url|[\w-]*gradient)\(.*|[\d./-].*|none|(no-)?repeat.*|\w+-box"
        others += "|top|left|right|bottom|center|cover|contain|fixed|scroll"
        return next(
            (word for word in reversed(words) if not re.fullmatch(others, word.rstrip(","))), "transparent"
        )
    if name in _KEYWORDS:
        value = {"inline flow": "inline", "inline flex": "inline-flex"}.get(value, value)
        return value if re.fullmatch(_KEYWORDS[name], value) else None
    return value
