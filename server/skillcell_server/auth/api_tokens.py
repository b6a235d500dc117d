"""Tokens for the API. One counts only while the database lists it as not revoked."""

import secrets
import time

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.keyring import Keyring, bad_token
from skillcell_server.policy.caller import Caller
from skillcell_server.store import tokens as stored
from skillcell_server.store.database import Database
from skillcell_server.store.schema import storable

API_AUDIENCE = "skillcell-api"
_MOST_REMEMBERED = 1000


def new_token_id() -> str:
    return secrets.token_hex(8)


class ApiTokens:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database = database
        self._keyring = keyring
        # Only while this is the database's one server, which then sees every revocation itself.
        self._verified: dict[str, Caller] = {}

    async def issue(self, holder: Caller) -> str:
        await self._keyring.load()
        claims, key_id = holder.claims(), self._keyring.current_id
        token = self._keyring.sign(claims, API_AUDIENCE)
        await self._database.call(
            lambda db: stored.add(db, holder.token_id, key_id, claims, holder.expires_at)
        )
        return token

    async def verify(self, token: str) -> Caller:
        if (known := self._verified.get(token)) and known.expires_at > time.time():
            return known
        claims = await self._keyring.verify(token, API_AUDIENCE)
        if not await self._database.call(lambda db: stored.in_force(db, [claims["jti"]])):
            raise bad_token("was revoked")
        caller = Caller.from_claims(claims)
        if not self._database.shared:
            if len(self._verified) >= _MOST_REMEMBERED:
                self._verified.clear()
            self._verified[token] = caller
        return caller

    async def unexpired(self) -> list[tuple[Caller, bool]]:
        rows = await self._database.call(stored.unexpired)
        return [(Caller.from_claims(claims), revoked) for claims, revoked in rows]

    async def revoke(self, token_id: str) -> None:
        found = await self._database.call(lambda db: stored.revoke(db, storable(token_id)))
        self._verified.clear()
        if not found:
            raise SkillcellError(
                Reason.NOT_FOUND, f"There is no token {token_id[:64]!r}", "See `skillcell token list`"
            )

    async def rotate_key(self, *, retire_old: bool) -> str:
        try:
            return await self._keyring.rotate(retire_old=retire_old)
        finally:
            self._verified.clear()

    async def revoked_among(self, token_ids: set[str]) -> set[str]:
        return (
            await self._database.call(lambda db: stored.revoked_among(db, token_ids)) if token_ids else set()
        )
