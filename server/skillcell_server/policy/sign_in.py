"""Telling a sign-in page by its URL."""

import re
from urllib.parse import unquote, urlsplit

from skillcell_server.policy.domains import registrable_domain

_FORM = re.compile(r"(?:users?[-_]?|wp-|service)?(?:log|sign)[-_]?(?:in|on)|entrar|iniciar-sess[aã]o")
_FLOW = re.compile(
    r"o?auth2?|authorize|authenticate|authentication|autentica(?:r|[cç][aã]o)|sso|saml2?|[2m]fa|two[-_]?factor"
)
_SUBDOMAINS = frozenset({"login", "signin", "auth", "sso"})


def _segments(url: str) -> list[str]:
    parts = urlsplit(url)
    # Single-page apps keep their route behind "#/" or "#!/".
    route = parts.fragment.lstrip("!").partition("?")[0]
    path = unquote(parts.path + (route if route.startswith("/") else "")).lower()
    return [re.sub(r";.*|\.[a-z]{2,6}(?=;|$)", "", segment) for segment in path.split("/") if segment]


def is_sign_in_form(url: str) -> bool:
    """The path ends in /login or the like."""
    segments = _segments(url)
    return bool(segments) and (bool(_FORM.fullmatch(segments[-1])) or segments[-2:] == ["sessions", "new"])


def is_sign_in_url(url: str) -> bool:
    """Any step of a sign-in. Whole segments count, so /authors and /blog/login-tips are none."""
    name = urlsplit(url).hostname or ""
    if name.partition(".")[0] in _SUBDOMAINS and name != registrable_domain(name):
        return True
    return is_sign_in_form(url) or any(
        _FORM.fullmatch(segment) or _FLOW.fullmatch(segment) for segment in _segments(url)
    )


def same_page(url: str, other: str) -> bool:
    return urlsplit(url).hostname == urlsplit(other).hostname and _segments(url) == _segments(other)
