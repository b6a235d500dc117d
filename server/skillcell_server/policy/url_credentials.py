"""The user name and password in `http://user:password@host/`."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

# As in a browser, the last @ before the path ends them.
_WITH_CREDENTIALS = re.compile(
    r"(https?:[/\\]*)([^:/\\?#]*)(?::([^/\\?#]*))?@(.*)", re.IGNORECASE | re.DOTALL
)


@dataclass(frozen=True)
class UrlCredentials:
    user: str
    password: str = field(repr=False)
    """As it was written, and so perhaps percent-encoded."""

    def decoded(self) -> "UrlCredentials":
        return UrlCredentials(unquote(self.user), unquote(self.password))


def split_credentials(url: str) -> tuple[str, UrlCredentials | None]:
    """The URL without them, and them."""
    if found := _WITH_CREDENTIALS.fullmatch(url.strip()):
        return found[1] + found[4], UrlCredentials(found[2], found[3] or "")
    return url.strip(), None


def hide_password(text: str) -> str:
    """Also in a URL that is malformed, as when its password has a slash in it."""
    if found := _WITH_CREDENTIALS.fullmatch(text.strip()):
        return f"{found[1]}{found[2]}:****@{found[4]}" if found[3] else text
    return re.sub(r"^(\s*(?:\w+://)?[^:/@]*:)(?!//|[0-9]+[/?#]).*@", r"\1****@", text, flags=re.DOTALL)
