"""Taking cookies, credentials and secrets out of recorded requests."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from urllib.parse import quote_plus, unquote_plus

from skillcell_server.browser.recording.recording import FORM, REDACTED, Exchange
from skillcell_server.secrets.credentials import CredentialRemover
from skillcell_server.secrets.redaction import changed_as_text

_TOKEN = r"(access|refresh|id|auth|session|bearer)_?token|client_?secret|api_?key|password"
_CREDENTIAL_KEY = re.compile(_TOKEN, re.IGNORECASE)
# What a request sends is matched loosely, since a redacted value still replays.
_CREDENTIAL_FIELD = re.compile(
    rf"{_TOKEN}|passw|passphrase|senha|secret|csrf|xsrf|authenticity|verificationtoken|^_token$|session_?id|card_?number|cc_?num"
    r"|(?<![a-z])(pass|pwd|pin|t?otp|cvv|cvc)(?![a-z])",
    re.IGNORECASE,
)
CREDENTIAL_HEADER = re.compile(
    r"cookie|authorization|authenticat|token|secret|session|api-?key|[cx]srf", re.I
)
_JSON_TEXT = re.compile(r'"([\w-]{2,40})"(\s*:\s*)"(?:[^"\\]|\\.)*+"')
_VALUE_TAG = re.compile(r"<(?:meta|input)\b[^<>]{1,2000}>", re.IGNORECASE)
# "csrf-param" and "csrf-header" hold the name of the token's field, which the page needs.
_NAMES_A_TOKEN = re.compile(
    r"""\sname\s*=\s*["']?(?![\w-]*(?:param|header))"""
    r"(?:_token\b|[\w-]*(?:[cx]srf|authenticity|verificationtoken))",
    re.IGNORECASE,
)
_TAG_VALUE = re.compile(r"""(\s(?:content|value)\s*=\s*)(?:"[^"]*"|'[^']*'|[^\s>]+)""", re.IGNORECASE)
_FORM_PART = re.compile(r'(; name="([^"]*)"\r\n\r\n)(.*?)(?=\r\n--|\Z)', re.DOTALL)
# Also the query of a relative URL, and the rest of one that has a quote or a space in it.
_URL = re.compile(r"""(?:\b(?:http|ws)s?://|[?&#][\w.%\[\]-]{1,80}=)[^\s"'<>`]+""")
_LONG_VALUE = re.compile(r"(?<==)[^&#]{16,}|(?<=[?#&])[^=&#]{16,}+(?!=)")
# Not for recordings, where such a value may be what tells two pages apart.
_TOKEN_PARAMETER = re.compile(
    r"(?i)([?#&;](?:[\w.-]{0,40}(?:token|signature|ticket|jwt)|(?:[\w.-]{0,40}[-_.])?(?:key|auth|sig|sid|session|code))=)[^&#;]+"
)


def without_tokens(text: str) -> str:
    """Its URLs lose their passwords, and the values in a query or fragment that could be a credential."""

    def clean(found: re.Match[str]) -> str:
        lead = "?" * found[0].startswith("&")
        url = HarRedactor(str, ()).url(lead + found[0]).replace(quote_plus(REDACTED), REDACTED)
        path = re.split(r"[?#;]", url, maxsplit=1)[0]
        rest = _LONG_VALUE.sub(REDACTED, _TOKEN_PARAMETER.sub(rf"\1{REDACTED}", url[len(path) :]))
        return path + rest.removeprefix(lead)

    return _URL.sub(clean, text)


class HarRedactor:
    def __init__(self, redact: Callable[[str], str], credentials: Iterable[str]) -> None:
        """`credentials` are values of cookies and headers, which pages sometimes repeat."""
        self._redact = redact
        self._credentials = CredentialRemover(credentials)

    def clean(self, exchange: Exchange) -> Exchange:
        headers = tuple(
            (name, self.url(value) if name.lower() == "location" else self._text(value))
            for name, value in exchange.headers
            if not CREDENTIAL_HEADER.search(name)
        )
        return replace(
            exchange,
            url=self.url(exchange.url),
            status_text=self._text(exchange.status_text),
            headers=headers,
            body=changed_as_text(exchange.body, self.body),
            sent=exchange.sent
            and changed_as_text(exchange.sent, lambda text: self._sent(exchange.sent_type, text)),
        )

    def _text(self, text: str) -> str:
        return self._redact(self._credentials.remove(text))

    def body(self, text: str) -> str:
        def member(found: re.Match[str]) -> str:
            hidden = _CREDENTIAL_KEY.fullmatch(found[1].replace("-", "_"))
            return f'"{found[1]}"{found[2]}"{REDACTED}"' if hidden else found[0]

        def tag(found: re.Match[str]) -> str:
            if not _NAMES_A_TOKEN.search(found[0]):
                return found[0]
            return _TAG_VALUE.sub(rf'\1"{REDACTED}"', found[0])

        return _VALUE_TAG.sub(tag, _JSON_TEXT.sub(member, self._text(text)))

    def _is_private(self, name: str, value: str) -> bool:
        return bool(_CREDENTIAL_FIELD.search(name.replace("-", "_"))) or self._text(value) != value

    def url(self, url: str) -> str:
        address, hash_mark, fragment = url.partition("#")
        path, question_mark, query = address.partition("?")
        path = self._text(re.sub(r"(?<=//)[^/]*@", "", path, count=1))
        return path + question_mark + self._form(query) + hash_mark + self._form(fragment)

    def _form(self, text: str) -> str:
        def field(pair: str) -> str:
            name, equals, value = pair.partition("=")
            private = equals and self._is_private(unquote_plus(name), unquote_plus(value))
            return self._text(f"{name}={quote_plus(REDACTED)}" if private else pair)

        return "&".join(map(field, text.split("&")))

    def _sent(self, content_type: str, text: str) -> str:
        try:
            return json.dumps(self._json("", json.loads(text)))
        except (ValueError, RecursionError):
            if content_type.lower().startswith(FORM):
                return self._form(text)
        hidden = _FORM_PART.sub(
            lambda part: part[1] + REDACTED if self._is_private(part[2], part[3]) else part[0], text
        )
        return self._text(hidden)

    def _json(self, name: str, value: object) -> object:
        if isinstance(value, dict):
            return {self._text(key): self._json(key, child) for key, child in value.items()}
        if isinstance(value, list):
            return [self._json(name, child) for child in value]
        return REDACTED if self._is_private(name, str(value)) else value
