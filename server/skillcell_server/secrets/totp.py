"""Time-based one-time codes (RFC 6238), and the two forms in which sites hand out their keys.

No message here quotes the key.
"""

import base64
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from skillcell.errors import Reason, SkillcellError

_HASHES: dict[str, hashes.SHA1 | hashes.SHA256 | hashes.SHA512] = {
    "SHA1": hashes.SHA1(),
    "SHA256": hashes.SHA256(),
    "SHA512": hashes.SHA512(),
}
_SHORTEST_KEY_BYTES = 10
_LONGEST_TEXT = 2048
_PERIODS = range(10, 301)


@dataclass(frozen=True)
class TotpKey:
    key: bytes = field(repr=False)
    algorithm: str = "SHA1"
    digits: int = 6
    period: int = 30

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a base32 key or an `otpauth:` URL."""
        text = text.strip()
        if len(text) > _LONGEST_TEXT:
            raise _bad_key(f"A TOTP key or URL has at most {_LONGEST_TEXT:,} characters")
        if ":" not in text:
            return cls(_decoded(text))
        given = _parameters(text)
        algorithm = given.get("algorithm", "SHA1").upper().replace("-", "")
        if algorithm not in _HASHES:
            raise _bad_key("The URL's `algorithm` must be SHA1, SHA256 or SHA512")
        digits = _number(given.get("digits", "6"), "digits", range(6, 9))
        period = _number(given.get("period", "30"), "period", _PERIODS)
        return cls(_decoded(given["secret"]), algorithm, digits, period)

    def code(self, now: float) -> str:
        maker = TOTP(self.key, self.digits, _HASHES[self.algorithm], self.period, enforce_key_length=False)
        return maker.generate(int(now)).decode()

    def seconds_left(self, now: float) -> float:
        return self.period - now % self.period


def _parameters(url: str) -> dict[str, str]:
    # The label is left out, since sites put anything there, `#` included.
    start, _, query = url.partition("?")
    if not re.match(r"(?i)otpauth://totp(/|$)", start):
        if start.lower().startswith("otpauth-migration:"):
            raise _bad_key("That URL is an authenticator app's export, and not one site's key")
        raise _bad_key("Only an otpauth://totp/ URL can be used: codes that go by a counter (HOTP) cannot")
    pairs = [
        (name.lower().removeprefix("amp;"), value) for name, value in parse_qsl(urlsplit(f"?{query}").query)
    ]
    given = dict(pairs)
    if any(given[name] != value for name, value in pairs if name != "issuer"):
        raise _bad_key("The URL gives one parameter two values")
    if "secret" not in given:
        raise _bad_key("The URL has no `secret`")
    if "encoder" in given:
        raise _bad_key("The URL asks for codes that are not digits, which cannot be made")
    return given


def _decoded(text: str) -> bytes:
    letters = re.sub(r"[\s-]", "", text).rstrip("=")
    if re.fullmatch(r"[0-9]{6,8}", letters):
        raise _bad_key("That is a one-time code, and not the key from which codes are made")
    if not re.fullmatch(r"[A-Za-z2-7]*", letters):
        raise _bad_key("A TOTP key is base32: it has only the letters A to Z and the digits 2 to 7")
    # Sites make keys of any length, and authenticator apps drop the bits that fill no byte.
    key = base64.b32decode(letters.upper() + "A" * (-len(letters) % 8))[: len(letters) * 5 // 8]
    if len(key) < _SHORTEST_KEY_BYTES:
        raise _bad_key(f"A TOTP key has at least {_SHORTEST_KEY_BYTES * 8 // 5} characters")
    return key


def _number(text: str, name: str, allowed: range) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", text) or int(text) not in allowed:
        raise _bad_key(f"The URL's `{name}` must be from {allowed[0]} to {allowed[-1]}")
    return int(text)


def _bad_key(message: str) -> SkillcellError:
    hint = "Give the key that the site shows beside its QR code, or the otpauth: URL in that code"
    return SkillcellError(Reason.BAD_USAGE, message, hint)
