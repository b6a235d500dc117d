"""What the `fetch` command may put in a request."""

import re
from collections.abc import Iterable, Mapping

from skillcell.errors import Reason, SkillcellError

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):([ -~\t]*)", re.ASCII)
_MAX_HEADER_BYTES = 64 * 1024
# TRACE would echo the session's cookies, and CONNECT would open a tunnel.
_REFUSED_METHODS = ("TRACE", "TRACK", "CONNECT")
_REFUSED_HEADERS = {
    "the URL says where a request goes": r"host|x-(http-)?host(-override)?|(x-)?destination",
    "a request carries the session's own cookies": r"cookie2?",
    "skillcell frames the request": (
        r"content-length|transfer-encoding|te|trailer|connection|keep-alive|upgrade|expect|http2-settings"
    ),
    "it would speak for a proxy": (
        r"(x-)?forwarded(-.*)?|via|proxy(-.*)?|max-forwards|.*-(client|real|connecting|originating|remote)-ip"
        r"|client-ip|x-remote-addr"
    ),
    "it could name another URL": r"x-(original|rewrite|override|replaced|envoy)-.*|request-uri",
}
_OF_THE_BODY = ("content-type", "content-encoding", "content-language", "content-location")


def checked_method(text: str | None, *, has_body: bool) -> str:
    method = ("POST" if has_body else "GET") if text is None else text.upper()
    if not re.fullmatch(r"[A-Z]{1,20}", method) or method in _REFUSED_METHODS:
        raise _misuse(
            f"`fetch` cannot send the method {method[:40]!r}", "use one such as GET, POST or DELETE"
        )
    if has_body and method in ("GET", "HEAD", "OPTIONS"):
        raise _misuse(f"A {method} request cannot have a body", "leave out --body, or use --method POST")
    return method


def checked_headers(lines: Iterable[str]) -> dict[str, str]:
    """By their names in lower case. A name that is given twice has its values joined."""
    headers: dict[str, str] = {}
    for line in lines:
        if not (parts := _HEADER.fullmatch(line)):
            raise _misuse("A header of `fetch` is malformed", "write it as NAME:VALUE, in printable ASCII")
        name, value = parts[1].lower(), parts[2].strip()
        for why, pattern in _REFUSED_HEADERS.items():
            # Many servers read `_` and `.` in a name as `-`.
            if re.fullmatch(pattern, re.sub(r"[_.]", "-", name)):
                raise _misuse(f"`fetch` refuses the header {parts[1][:40]}: {why}", "leave it out")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    if sum(len(name) + len(value) for name, value in headers.items()) > _MAX_HEADER_BYTES:
        raise _misuse(f"The headers of `fetch` are over {_MAX_HEADER_BYTES:,} bytes", "send data with --body")
    return headers


def after_redirect(
    status: int, method: str, headers: Mapping[str, str], body: bytes, *, same_origin: bool
) -> tuple[str, dict[str, str], bytes]:
    """The next hop's method, headers and body, as a browser would send them."""
    becomes_get = (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST")
    dropped = (*(_OF_THE_BODY if becomes_get else ()), *(() if same_origin else ("authorization",)))
    kept = {
        name: value
        for name, value in headers.items()
        if name not in dropped and not (becomes_get and "-method" in name)
    }
    return ("GET", kept, b"") if becomes_get else (method, kept, body)


def _misuse(message: str, hint: str) -> SkillcellError:
    return SkillcellError(Reason.BAD_USAGE, message, hint)
