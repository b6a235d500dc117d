"""How a reply says which of its parts are ours, so that a secret such as `count` cannot damage them.

Any operation on these strings gives a plain one, all of which is redacted.
"""

import json
import re
from typing import Self

OWN_REFS = re.compile(r"(?<![\w@])@[ec][0-9]+\b")
"""For text that quotes no page."""


class Marked(str):
    """Text in which whatever `ours` matches came from skillcell, and not from a page."""

    ours: re.Pattern[str]

    def __new__(cls, text: str, ours: re.Pattern[str]) -> Self:
        marked = super().__new__(cls, text)
        marked.ours = ours
        return marked


class JsonText(str):
    """JSON that is redacted value by value, and so stays valid."""

    document: object
    own_keys: bool
    """Its keys and numbers came from skillcell or the caller."""

    def __new__(cls, document: object, *, own_keys: bool = False) -> Self:
        text = super().__new__(cls, json.dumps(document, indent=2, ensure_ascii=False))
        text.document, text.own_keys = document, own_keys
        return text
