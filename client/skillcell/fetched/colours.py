"""Whether text has the colour of its own background, which makes it illegible."""

import colorsys
import re
from functools import cache

_NAMED = {"white": "#fff", "black": "#000", "transparent": "#0000", "red": "#f00", "blue": "#00f"}
_NAMED |= {"gray": "#808080", "grey": "#808080", "green": "#008000", "yellow": "#ff0", "silver": "#c0c0c0"}


@cache
def same_colour(one: str, other: str) -> bool | None:
    if one == other:
        return True
    first, second = _channels(one), _channels(other)
    if first and second:
        return first == second
    # A name that is not in the table is none of those that are, and a rarer notation keeps its own spelling.
    is_name = [colour.isalpha() for colour in (one, other)]
    known = first or second
    if not known or not any(is_name) or known[3] != 255 or known in map(_channels, _NAMED):
        return False
    return None if is_name[0 if second else 1] else False


def _channels(colour: str) -> tuple[int, ...] | None:
    colour = _NAMED.get(colour, colour)
    if re.fullmatch(r"#([0-9a-f]{3,4}|[0-9a-f]{8})|#?[0-9a-f]{6}", colour):
        digits = colour.lstrip("#")
        return (*bytes.fromhex(digits if len(digits) > 4 else re.sub("(.)", r"\1\1", digits)), 255)[:4]
    if not re.fullmatch(r"(rgb|hsl)a?\((\d*\.?\d+(%|deg)?[\s,/]*){3,4}\)", colour):
        return None
    parts = [(float(number), bool(unit)) for number, unit in re.findall(r"(\d*\.?\d+)(%?)", colour)]
    if len(parts) < 3:
        return None
    alpha = parts[3][0] / (100 if parts[3][1] else 1) if parts[3:] else 1
    shares = [number / (100 if is_percent else 255) for number, is_percent in parts[:3]]
    if colour.startswith("hsl"):
        shares = list(colorsys.hls_to_rgb(parts[0][0] / 360, parts[2][0] / 100, parts[1][0] / 100))
    return tuple(int(min(share, 1) * 255 + 0.5) for share in (*shares, alpha))
