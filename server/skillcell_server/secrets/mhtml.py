"""Takes secrets and other sites' frames out of an MHTML archive that Chromium wrote."""

import binascii
import re
from collections.abc import Callable, Iterator
from email.parser import BytesHeaderParser

from skillcell_server.secrets.redaction import Redactor

_PIECE = 256 * 1024


def cleaned_archive(archive: str, may_read: Callable[[str], bool], redactor: Redactor) -> bytes:
    """For a thread. Only headers go through `email`, whose work on a large body would hold up the loop."""
    data = archive.encode()
    head, _, rest = data.partition(b"\r\n\r\n")
    boundary = f"--{BytesHeaderParser().parsebytes(head).get_boundary()}".encode()
    preamble, *parts, ending = rest.split(boundary)
    if redactor:  # The subject is the page's title, in an encoding that would hide a secret from us.
        head = re.sub(rb"(?m)^Subject:.*\n(?:[ \t].*\n)*", b"", head)
    kept: list[bytes] = []
    for part in parts:
        part_head, gap, body = part.partition(b"\r\n\r\n")
        headers = BytesHeaderParser().parsebytes(part_head.lstrip())
        is_frame = headers.get("Content-ID", "").startswith("<frame-")
        if kept and is_frame and not may_read(str(headers.get("Content-Location", ""))):
            continue
        if redactor and headers.get("Content-Transfer-Encoding") == "quoted-printable":
            text = b"".join(map(binascii.a2b_qp, _pieces(body)))
            if (redacted := redactor.data(text)) is not text:
                body = b"".join(_encoded(redacted))
        kept.append(redactor.data(part_head) + gap + body)
    return boundary.join([redactor.data(head) + b"\r\n\r\n" + preamble, *kept, ending])


def _pieces(body: bytes) -> Iterator[bytes]:
    """Of whole lines."""
    start = 0
    while start < len(body):
        end = body.find(b"\n", start + _PIECE) + 1 or len(body)
        yield body[start:end]
        start = end


def _encoded(text: bytes) -> Iterator[bytes]:
    for at in range(0, len(text), _PIECE):
        # Line breaks are escaped, so that those of the encoding can be told from them.
        lines = binascii.b2a_qp(text[at : at + _PIECE], istext=False).replace(b"=\r\n", b"=\n")
        yield lines.replace(b"=\n", b"=\r\n") + b"=\r\n"
    yield b"\r\n"
