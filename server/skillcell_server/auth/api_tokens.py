"""Tokens for the API. One counts only while the database lists it as not revoked."""

import asyncio
import secrets
import time
from contextlib import suppress

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.keyring import Keyring, bad_token
from skillcell_server.auth.revocations import Revocations
from skillcell_server.auth.unstored_revocations import EVERY_TOKEN, UnstoredRevocations
from skillcell_server.policy.caller import Caller
from skillcell_server.store import tokens as stored
from skillcell_server.store.database import Database
from skillcell_server.store.schema import storable

API_AUDIENCE = "skillcell-api"
_MOST_REMEMBERED = 1000


def new_token_id() -> str:
    return secrets.token_hex(8)


class ApiTokens:
    def __init__(self, database: Database, keyring: Keyring, unstored: UnstoredRevocations) -> None:
        self.revocations = Revocations()
        self._unstored = unstored
        self._storing = asyncio.Lock()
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
        caller = await self._holder_of(token)
        self.revocations.require_in_force(caller.token_id)
        return caller

    async def _holder_of(self, token: str) -> Caller:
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
        holders = [(Caller.from_claims(claims), revoked) for claims, revoked in rows]
        return [(each, revoked or self.revocations.is_revoked(each.token_id)) for each, revoked in holders]

    async def revoke_here(self, token_id: str) -> None:
        """End the token's work on this server, and refuse it from now on. This needs no write."""
        if token_id not in self.revocations.in_use and not await self._database.call(
            lambda db: stored.exists(db, storable(token_id))
        ):
            raise SkillcellError(
                Reason.NOT_FOUND, f"There is no token {token_id[:64]!r}", "See `skillcell token list`"
            )
        await self.revocations.enforce([token_id])

    async def revoke_all_here(self) -> None:
        issued = await self._database.call(stored.all_ids)
        await self.revocations.enforce(issued | self.revocations.in_use)

    async def store_revocation(self, token_id: str) -> None:
        """If the database fails, `catch_up` does it later, after a restart too."""
        self._unstored.add(token_id)
        with suppress(SkillcellError):
            await self.catch_up()

    async def rotate_key(self, *, retire_old: bool) -> str:
        if not retire_old:
            return await self._keyring.rotate(retire_old=False)
        self._unstored.add(EVERY_TOKEN)
        try:
            await self.catch_up()
        except SkillcellError as error:
            message = f"Every token is revoked, but the new key cannot be stored yet. {error.message}"
            raise SkillcellError(error.reason, message, error.hint) from error
        return self._keyring.current_id

    async def catch_up(self) -> bool:
        """Store the revocations that wait. True if there were any."""
        async with self._storing:
            if not (waiting := self._unstored.ids):
                return False
            if EVERY_TOKEN in waiting:
                await self.revoke_all_here()
                await self._keyring.rotate(retire_old=True)
                self._verified.clear()
            else:
                await self._database.call(lambda db: stored.revoke(db, waiting))
            self._unstored.remove(waiting)
            return True

    async def end_revoked_work(self) -> None:
        """For a revoke that another replica took, and could not tell this one of."""
        if in_use := self.revocations.in_use:
            await self.revocations.enforce(
                await self._database.call(lambda db: stored.revoked_among(db, in_use))
            )
