"""How a browser tab comes to act for an operator, and never sees their token.

A link carries a one-time ticket, which the page trades for a key that it sends as a header.
There is no cookie, since a browser would send that to every other port of the same host.
"""

import hashlib
import secrets
import time
from dataclasses import dataclass, field

from skillcell.errors import Reason, SkillcellError
from skillcell_server.api.console.live import Operator
from skillcell_server.auth.api_tokens import ApiTokens
from skillcell_server.auth.cipher import Cipher
from skillcell_server.policy.operators import require_unlimited_operator
from skillcell_server.store import tickets
from skillcell_server.store.database import Database

TICKET_SECONDS = 300
_MOST_SESSIONS = 256


@dataclass(frozen=True)
class _SignedInTab:
    ticket_hash: str
    token: str = field(repr=False)


class ConsoleTickets:
    def __init__(self, database: Database, cipher: Cipher, tokens: ApiTokens) -> None:
        self._database = database
        self._cipher = cipher
        self._tokens = tokens
        self._by_key_hash: dict[str, _SignedInTab] = {}  # the one used longest ago comes first

    async def issue_ticket(self, operator_token: str) -> str:
        await self._verified(operator_token)
        ticket = secrets.token_urlsafe(24)
        ticket_hash = _hashed(ticket)
        sealed = self._cipher.seal(operator_token.encode(), _label(ticket_hash))
        await self._database.call(
            lambda db: tickets.add(db, ticket_hash, sealed, time.time() + TICKET_SECONDS)
        )
        return ticket

    async def redeem(self, ticket: str, held_key: str) -> str:
        """The key of a new session. `held_key` is the one that the tab has already, if any."""
        ticket_hash = _hashed(ticket)
        sealed = await self._database.call(lambda db: tickets.spend(db, ticket_hash))
        if sealed is None:
            # When two present one ticket, the first may have been the thief.
            for key_hash, session in list(self._by_key_hash.items()):
                if session.ticket_hash == ticket_hash and key_hash != _hashed(held_key):
                    del self._by_key_hash[key_hash]
            raise _signed_out("This link has been used, or has expired")
        token = self._cipher.open(sealed, _label(ticket_hash)).decode()
        await self._verified(token)
        self.end(held_key)
        if len(self._by_key_hash) >= _MOST_SESSIONS:
            del self._by_key_hash[next(iter(self._by_key_hash))]
        key = secrets.token_urlsafe(32)
        self._by_key_hash[_hashed(key)] = _SignedInTab(ticket_hash, token)
        return key

    async def operator(self, key: str) -> Operator:
        """The token is checked each time, so its revocation or expiry ends the session."""
        session = self._by_key_hash.pop(_hashed(key), None)
        if session is None:
            raise _signed_out("This tab has no console session")
        self._by_key_hash[_hashed(key)] = session
        return await self._verified(session.token)

    def is_open(self, key: str) -> bool:
        return _hashed(key) in self._by_key_hash

    def end(self, key: str) -> None:
        self._by_key_hash.pop(_hashed(key), None)

    async def _verified(self, token: str) -> Operator:
        caller = await self._tokens.verify(token)
        require_unlimited_operator(caller, "use the console")
        return Operator(caller, token)


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _label(ticket_hash: str) -> str:
    return f"console ticket {ticket_hash}"


def _signed_out(cause: str) -> SkillcellError:
    return SkillcellError(Reason.BAD_TOKEN, cause, "Run `skillcell console` for a new link")
