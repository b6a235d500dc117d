"""Reading HTTP/1.1 requests from bytes, with no I/O."""

from .frames import MAX_REQUEST_BODY_BYTES, MAX_REQUEST_HEAD_BYTES

MAX_LENGTH_DIGITS = 16


class BadRequest(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ScriptRequest:
    """A request whose head has arrived. `take_body` fills in the rest."""

    def __init__(self, head: bytes) -> None:
        first, *lines = head.split(b"\r\n")
        words = first.split(b" ")
        if len(words) != 3 or not all(words) or not words[2].startswith(b"HTTP/1.") or b"\0" in head:
            raise BadRequest(400, "This is not an HTTP/1.1 request")
        self.method, self.target, version = words
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(b":") for line in lines)}
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        self.token = token.strip() if scheme.lower() == b"bearer" else b""
        self.last = version == b"HTTP/1.0" or headers.get(b"connection", b"").lower() == b"close"
        self.expects_continue = headers.get(b"expect", b"").lower() == b"100-continue"
        self.body = bytearray()
        self._chunked = headers.get(b"transfer-encoding", b"").lower() == b"chunked"
        self._length = self._checked_length(headers.get(b"content-length", b"0"), 10)

    def take_body(self, buffer: bytearray) -> bool:
        """Move the body's bytes out of the buffer. True once it is whole."""
        if self._chunked:
            return self._take_chunks(buffer)
        if len(buffer) < self._length:
            return False
        self.body = buffer[: self._length]
        del buffer[: self._length]
        return True

    def _take_chunks(self, buffer: bytearray) -> bool:
        while (line_end := _find(buffer, b"\r\n")) >= 0:
            size = self._checked_length(bytes(buffer[:line_end]).partition(b";")[0], 16)
            if size == 0:
                end = _find(buffer, b"\r\n\r\n")
                if end >= 0:
                    del buffer[: end + 4]
                return end >= 0
            end = line_end + 2 + size
            if len(buffer) < end + 2:
                break
            self.body += buffer[line_end + 2 : end]
            del buffer[: end + 2]
        return False

    def _checked_length(self, digits: bytes, base: int) -> int:
        if not 0 < len(digits) <= MAX_LENGTH_DIGITS or digits.lower().strip(b"0123456789abcdef"[:base]):
            raise BadRequest(400, "The request's length is not a number")
        length = int(digits, base)
        if len(self.body) + length > MAX_REQUEST_BODY_BYTES:
            raise BadRequest(413, f"The request is over the limit of {MAX_REQUEST_BODY_BYTES:,} bytes")
        return length


def take_head(buffer: bytearray) -> ScriptRequest | None:
    end = _find(buffer, b"\r\n\r\n")
    if end < 0:
        return None
    request = ScriptRequest(bytes(buffer[:end]))
    del buffer[: end + 4]
    return request


def _find(buffer: bytearray, ending: bytes) -> int:
    position = buffer.find(ending, 0, MAX_REQUEST_HEAD_BYTES)
    if position < 0 and len(buffer) >= MAX_REQUEST_HEAD_BYTES:
        raise BadRequest(431, f"The request's head is over the limit of {MAX_REQUEST_HEAD_BYTES:,} bytes")
    return position
