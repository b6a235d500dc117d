"""A run's own token: good for browser commands on that run alone, until the run ends."""

import hmac
import math
import time
from collections.abc import Iterable

from skillcell_server.auth.api_tokens import new_token_id
from skillcell_server.auth.keyring import Keyring

RUN_AUDIENCE = "skillcell-run"
GRACE_SECONDS = 30


class RunToken:
    """The run keeps the one token that it signed, so any other, however genuine, is refused."""

    def __init__(
        self,
        keyring: Keyring,
        skill: str,
        run_id: str,
        *,
        scopes: Iterable[str],
        sites: Iterable[str],
        lifetime: float,
    ) -> None:
        self._expires_at = math.ceil(time.time() + lifetime + GRACE_SECONDS)
        self._revoked = False
        claims = {
            "jti": new_token_id(),
            "sub": f"skill:{skill}:{run_id}",
            "scopes": sorted(scopes),
            "sites": list(sites),
            "exp": self._expires_at,
        }
        self.text = keyring.sign(claims, RUN_AUDIENCE)

    def accepts(self, presented: str) -> bool:
        genuine = hmac.compare_digest(presented.encode(errors="replace"), self.text.encode())
        return genuine and not self._revoked and time.time() < self._expires_at

    def revoke(self) -> None:
        self._revoked = True
