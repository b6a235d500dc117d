"""One spelling for a host, however it was typed or pasted."""

import ipaddress
import re
from urllib.parse import unquote

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|//")
_LABEL = re.compile(r"[a-z0-9_-]{1,63}")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")
_MAX_NAME = 253


def normalize_host(text: str) -> str:
    """Give `name` or `name:port`: "HTTPS://Bücher.de:8443/x" is "xn--bcher-kva.de:8443".

    Raises ValueError with the cause.
    """
    return join_host(*split_host(text))


def join_host(name: str, port: int | None) -> str:
    shown = f"[{name}]" if ":" in name else name
    return shown if port is None else f"{shown}:{port}"


def split_host(text: str) -> tuple[str, int | None]:
    """Give the name as a browser spells it (IPv6 without brackets), and the port if one is named."""
    rest = text.strip()
    if scheme := _SCHEME.match(rest):
        rest = rest[scheme.end() :]
    # Browsers end the authority at a backslash too.
    authority = re.split(r"[/\\?#]", rest, maxsplit=1)[0].rpartition("@")[2]
    try:
        return _split_authority(authority)
    except ValueError as error:
        raise ValueError(f"{text[:100]!r} is not a host: {error}") from None


def _split_authority(authority: str) -> tuple[str, int | None]:
    if authority.startswith("["):
        literal, bracket, tail = authority[1:].partition("]")
        if not bracket or tail[:1] not in ("", ":"):
            raise ValueError("an IPv6 address is written as [::1] or [::1]:8080")
        return _ipv6(literal), _port(tail[1:])
    if authority.count(":") > 1:
        return _ipv6(authority), None
    name, _, port = authority.partition(":")
    return _name(name), _port(port)


def _port(text: str) -> int | None:
    if not text:
        return None
    if not re.fullmatch(r"[0-9]{1,5}", text) or not 0 < int(text) < 65536:
        raise ValueError("the port must be a number from 1 to 65535")
    return int(text)


def _ipv6(literal: str) -> str:
    if "%" in literal:
        raise ValueError("an IPv6 address cannot name a zone")
    try:
        return ipaddress.IPv6Address(literal).compressed
    except ValueError:
        raise ValueError("it has several colons, but is not an IPv6 address") from None


def _name(text: str) -> str:
    if len(text) > 4 * _MAX_NAME:
        raise ValueError(f"a name has at most {_MAX_NAME} characters")
    name = unquote(text)
    name = (name.lower() if name.isascii() else _to_ascii(name)).removesuffix(".")
    if not name:
        raise ValueError("the name is empty")
    if "*" in name:
        raise ValueError("wildcards are not supported; a host already covers its subdomains")
    if len(name) > _MAX_NAME:
        raise ValueError(f"a name has at most {_MAX_NAME} characters")
    labels = name.split(".")
    if not all(_LABEL.fullmatch(label) for label in labels):
        raise ValueError("each part between dots must be 1 to 63 letters, digits or hyphens")
    return _ipv4(labels) if _NUMBER.fullmatch(labels[-1]) else name


def _to_ascii(name: str) -> str:
    import idna  # Slow to import, and seldom needed.

    try:
        mapped = idna.uts46_remap(name, std3_rules=False)
    except idna.IDNAError as error:
        raise ValueError(str(error)) from None
    return ".".join(
        label if label.isascii() else "xn--" + label.encode("punycode").decode()
        for label in mapped.split(".")
    )


def _ipv4(labels: list[str]) -> str:
    """Browsers read 0x7f.1, 0177.0.0.1 and 2130706433 as 127.0.0.1."""
    problem = ValueError("it ends in a number, but is not an IPv4 address")
    if len(labels) > 4 or not all(_NUMBER.fullmatch(label) for label in labels):
        raise problem
    try:
        *head, tail = (_number(label) for label in labels)
        return str(ipaddress.IPv4Address(bytes(head) + tail.to_bytes(4 - len(head), "big")))
    except (ValueError, OverflowError):
        raise problem from None


def _number(label: str) -> int:
    if label.startswith("0x"):
        return int(label[2:] or "0", 16)
    return int(label, 8 if label.startswith("0") else 10)
