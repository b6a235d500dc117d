"""Which of a page's styles its Content-Security-Policy lets a browser apply. None: it cannot be told."""

import binascii
import re
from collections.abc import Callable, Iterable, Iterator

from skillcell.fetched.tree import Document

_HASH = re.compile(r"(sha(?:256|384|512))-([\w+/-]+)", re.ASCII)
_HOST = re.compile(r"(?:(https?)://)?(\*\.)?([a-z0-9.-]+(?::\d+)?)/?")


class StylePolicy:
    def __init__(self, document: Document, header: str) -> None:
        self._origin = "/".join(document.url.split("/")[:3])
        metas = (
            one.get("content") or ""
            for one in document.named("meta")
            if one.word("http-equiv") == "content-security-policy"
        )
        # One in a <meta> binds only what follows it, and only from the head.
        self._policies: list[tuple[dict[str, list[str]], bool | None]]
        self._policies = [(_directives(text), False) for text in header.split(",") if text]
        self._policies += [(_directives(text), None) for text in metas]

    def allows_inline(self, text: str, nonce: str | None, *, is_attribute: bool = False) -> bool | None:
        def allows(sources: list[str]) -> bool:
            words = [source.lower() for source in sources]
            if not any(word.startswith(("'nonce-", "'sha")) for word in words):
                return "'unsafe-inline'" in words
            if is_attribute and "'unsafe-hashes'" not in words:
                return False
            return f"'nonce-{nonce}'" in sources or has_hash(text, " ".join(sources))

        return self._all_allow("style-src-attr" if is_attribute else "style-src-elem", allows)

    def allows_linked(self, url: str, nonce: str | None) -> bool | None:
        scheme, _, host, *_ = [*url.split("/"), "", ""]

        def covers(source: str) -> bool | None:
            if source.startswith("'"):
                is_own = source.lower() == "'self'" and url.startswith(f"{self._origin}/")
                return is_own or source == f"'nonce-{nonce}'"
            if source.endswith(":") or source == "*":
                return source.lower() in ("*", "http:", scheme)
            if not (found := _HOST.fullmatch(source.lower())):
                return None
            is_host = host.endswith(f".{found[3]}") if found[2] else host == found[3]
            return is_host and (scheme == "https:" or found[1] == "http" or None)

        def allows(sources: list[str]) -> bool | None:
            answers = set(map(covers, sources))
            return True if True in answers else None if None in answers else False

        return self._all_allow("style-src-elem", allows)

    def _all_allow(self, directive: str, allows: Callable[[list[str]], bool | None]) -> bool | None:
        answers = set(self._answers((directive, "style-src", "default-src"), allows))
        return False if False in answers else None if None in answers else True

    def _answers(
        self, names: Iterable[str], allows: Callable[[list[str]], bool | None]
    ) -> Iterator[bool | None]:
        for policy, refusal in self._policies:
            if (sources := next((policy[name] for name in names if name in policy), None)) is not None:
                answer = allows(sources)
                yield refusal if answer is False else answer


def has_hash(text: str, hashes: str) -> bool:
    """Whether one of these, written as in a policy or an `integrity` attribute, is the text's."""
    import hashlib  # Slow, and seldom needed.

    data = text.encode(errors="surrogatepass")
    return any(
        binascii.b2a_base64(hashlib.new(name, data).digest()).decode().rstrip("=\n")
        == digest.replace("-", "+").replace("_", "/")
        for name, digest in _HASH.findall(hashes)
    )


def _directives(policy: str) -> dict[str, list[str]]:
    """The first of two with one name counts."""
    return {words[0].lower(): words[1:] for part in reversed(policy.split(";")) if (words := part.split())}
