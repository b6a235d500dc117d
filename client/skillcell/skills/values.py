"""The types that an argument can have."""

import re
from collections.abc import Mapping
from typing import Literal

from skillcell.hosts import normalize_host

ValueType = Literal["string", "integer", "number", "boolean", "url"]

TYPE_NAMES: Mapping[str, ValueType] = {
    "string": "string",
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
    "url": "url",
    "str": "string",
    "text": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
}
_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


def checked_value(kind: ValueType, text: str) -> str:
    """The value as the script gets it. A ValueError's text goes on from the value's name."""
    if "\0" in text:
        raise ValueError("holds a NUL character")
    if kind == "string":
        return text
    text = text.strip()
    if kind == "integer" and not re.fullmatch(r"[-+]?[0-9]{1,100}", text):
        raise ValueError("must be a whole number, such as 25")
    if kind == "number" and not re.fullmatch(
        r"[-+]?([0-9]{1,100}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text
    ):
        raise ValueError("must be a number, such as 2.5")
    if kind == "boolean":
        if text.lower() not in _TRUE + _FALSE:
            raise ValueError("must be true or false")
        return "true" if text.lower() in _TRUE else "false"
    if kind == "url":
        url_host(text)
    return text


def url_host(url: str) -> str:
    # Parsers disagree on backslashes, white space and user names, and this host becomes a permission.
    match = re.fullmatch(r"(?i:https?)://([^/?#\\@\s]+)([/?#][^\x00-\x1f]*)?", url)
    if not match:
        raise ValueError("must be an http or https URL with no user name, such as https://example.com/")
    try:
        return normalize_host(match[1])
    except ValueError as error:
        raise ValueError(f"must be a URL with a usable host: {error}") from None
