"""Reading text and JSON files as browsers, Windows and editors save them."""

import json
import re
from typing import Any

from skillcell import decoding
from skillcell.errors import Reason, SkillcellError

_ARCHIVES = {b"PK\x03\x04": "a ZIP archive", b"\x1f\x8b": "compressed with gzip"}
_FENCED = re.compile(r"(\s*+)```\w*(\r?\n.*\n)```\s*", re.DOTALL)
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.DOTALL)


def decode_text(data: bytes, name: str, hint: str) -> str:
    """The file's text without a code fence or end-of-file padding, or an error that names the file."""
    for magic, kind in _ARCHIVES.items():
        if data.startswith(magic):
            raise SkillcellError(Reason.BAD_FILE, f"{name} is {kind}", "unpack it, and give the file inside")
    # Invalid bytes in a file that also holds UTF-8 mean damage, not an older encoding.
    holds_utf8 = not data.decode(errors="ignore").isascii()
    try:
        text = decoding.decode_text(data, unicode_only=holds_utf8)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"{name}, line {line}: this is not valid {error.encoding.upper()}"
        raise SkillcellError(Reason.BAD_FILE, message, hint) from None
    text = text.lstrip("\ufeff").rstrip("\x1a\x00")
    if fenced := _FENCED.fullmatch(text):  # Pasted from a chat or a ticket. Lines keep their numbers.
        text = fenced[1] + fenced[2]
    if not text or text.isspace():  # `strip` would copy a large file.
        raise SkillcellError(Reason.BAD_FILE, f"{name} is empty", hint)
    return text


def load_json(data: bytes, name: str, hint: str) -> Any:
    """Forgives what editing by hand leaves behind: comments and trailing commas."""
    text = decode_text(data, name, hint)
    try:
        try:
            return json.loads(text, strict=False)
        except json.JSONDecodeError:
            text = _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
            return json.loads(_STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", text), strict=False)
    except json.JSONDecodeError as error:
        cut_short = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file ends too early" if cut_short else error.msg.removesuffix(" at").lower()
        message = f"{name}, line {error.lineno}, column {error.colno}: not valid JSON: {cause}"
    except RecursionError:
        message = f"{name} is nested too deeply"
    except ValueError:
        message = f"{name} holds a number with too many digits"
    raise SkillcellError(Reason.BAD_FILE, message, hint)
