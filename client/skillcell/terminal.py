"""Text from skills, pages and servers, made safe to show on a terminal."""

# Controls move the cursor or start escape sequences; the others reorder or break lines unseen.
_UNSAFE = (
    *range(0x00, 0x09),
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),
    0x061C,
    0x200E,
    0x200F,
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
)
_SPELLED_OUT = {code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _UNSAFE}
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE if code >= 0x7F} | {ord("\r"): ""}


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey. Newlines and tabs stay."""
    return _encodable(text.replace("\r\n", "\n").translate(_SPELLED_OUT))


def one_line(text: str) -> str:
    """Like `printable`, for a place where a line break could pass for a line of skillcell's own."""
    return printable(" ".join(text.split()))


def printable_json(document: str) -> str:
    """Make a valid JSON document safe to show, and leave its value as it is."""
    return _encodable(document.translate(_JSON_ESCAPES))


def _encodable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode("utf-8")
