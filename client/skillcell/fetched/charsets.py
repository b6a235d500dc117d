"""A page's bytes as the text that a browser makes of them."""

import binascii
import codecs
import re
from collections.abc import Callable, Mapping
from typing import Any

from skillcell.fetched.faults import Unreadable

UTF_8 = "utf-8"
_LABEL = re.compile(r"""charset\s*=\s*["']?([^\s;"']+)""", re.IGNORECASE)
_MARKS = {codecs.BOM_UTF8: UTF_8, codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Labels that browsers know, with the codec that has the same table as theirs.
_CODECS = {
    r"utf-?8": UTF_8,
    r"utf-16(le)?": "utf-16-le",
    r"utf-16be": "utf-16-be",
    r"(us-)?ascii|iso[-_]?8859-1|latin1|(windows-|cp)1252": "cp1252",
    r"iso[-_]?8859-9|latin5": "cp1254",
    r"iso-8859-(?P<n>[2-8]|1[03-6])": "iso8859-{n}",
    r"(windows-|cp)(?P<n>125[0-8])": "cp{n}",
    r"windows-874|tis-620": "cp874",
    r"koi8-r": "koi8-r",
    r"shift[-_]jis|x-sjis|windows-31j": "cp932",
    r"gb2312|gbk|gb18030": "gbk",
    r"euc-kr|ks_c_5601-1987": "cp949",
}


def label_in(content_type: str) -> str:
    found = _LABEL.search(content_type)
    return found[1].lower() if found else ""


def page_text(reply: Mapping[str, Any], meta_label: Callable[[str], str]) -> tuple[str, str]:
    """The text of a `fetch` reply, and its codec. `meta_label` finds the charset that HTML declares."""
    label, body = label_in(reply["headers"].get("content-type", "")), reply["body"]
    is_raw = reply.get("encoding") == "base64"
    # The server's decoding is Python's, which for most labels is not quite a browser's.
    data = binascii.a2b_base64(body) if is_raw else body.encode(label or UTF_8, "surrogatepass")
    for mark, codec in _MARKS.items():
        if data.startswith(mark) and (is_raw or label != "utf-16"):
            return data[len(mark) :].decode(codec, "replace"), codec
    if label == "utf-16" and not is_raw:
        return body, "utf-16-le"
    if not label:
        label = re.sub("utf-16.*", UTF_8, meta_label(data.decode("latin-1")))
        # The server drops a byte-order mark, which would outrank the label.
        if not (is_raw or data.isascii() or _codec(label) == UTF_8):
            raise Unreadable("the page looks like UTF-8 and does not say so")
    if not (codec := _codec(label)):
        if data.isascii() and b"\x1b" not in data:
            return data.decode(), "ascii"
        raise Unreadable(f"the page's charset is {label[:40]}" if label else "the page names no charset")
    try:
        text = data.decode(codec, "replace" if codec.startswith("utf") else "skillcell-controls")
    except UnicodeDecodeError:
        text = None
    if text is None or (codec == "cp932" and re.search("[\uf8f0-\uf8f3]", text)):
        raise Unreadable(f"the page has bytes that are not {label}")
    return text, codec


def _codec(label: str) -> str:
    if label == UTF_8:
        return UTF_8
    matches = ((re.fullmatch(labels, label), codec) for labels, codec in _CODECS.items())
    return next((codec.format(**found.groupdict()) for found, codec in matches if found), "")


def _as_control(error: UnicodeError) -> tuple[str, int]:
    """Browsers fill the gaps of Windows' single-byte tables with control characters."""
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding != "charmap" or error.object[error.start] > 0x9F:
        raise error
    return chr(error.object[error.start]), error.start + 1


codecs.register_error("skillcell-controls", _as_control)
