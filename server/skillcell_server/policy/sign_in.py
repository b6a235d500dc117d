"""Telling a sign-in page by its URL."""

import re
from urllib.parse import parse_qs, unquote, urlsplit

from skillcell_server.policy.domains import registrable_domain

_FORM = re.compile(r"(?:users?[-_]?|wp-|service)?(?:log|sign)[-_]?(?:in|on)|entrar|iniciar-sess[aã]o")
_FLOW = re.compile(
    r"o?auth2?|authorize|authenticate|authentication|autentica(?:r|[cç][aã]o)|sso|saml2?|[2m]fa|two[-_]?factor"
)
_CALLBACK = re.compile(r"(?:\w+[-_])?(?:callback|oidc)")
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


def is_on_the_way(url: str) -> bool:
    """A sign-in URL, or a stop on the way to an identity provider or back: OAuth, SAML or WS-Federation."""
    if not url.startswith("http"):
        return False
    parts = urlsplit(url)
    names = {name.lower() for name in parse_qs(f"{parts.query}&{parts.fragment}")}
    is_callback = any(_CALLBACK.fullmatch(segment) for segment in _segments(url))
    return (
        is_sign_in_url(url)
        or {"client_id", "redirect_uri"} <= names
        or bool(names & {"samlrequest", "wtrealm", "id_token"})
        or (is_callback and bool(names & {"code", "ticket", "access_token"}))
    )


def same_page(url: str, other: str) -> bool:
    return urlsplit(url).hostname == urlsplit(other).hostname and _segments(url) == _segments(other)
