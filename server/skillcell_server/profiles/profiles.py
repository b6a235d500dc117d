"""The ways to use a profile: attached to a session, or in an operator's own sign-in."""

import asyncio
from contextlib import suppress

from skillcell.errors import SkillcellError
from skillcell.v1.profile_pb2 import LoginResult
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.auth.cipher import Cipher
from skillcell_server.browser.engine import Engine, GuardedContext, NetworkRules, PlainContext
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.requester import Requester
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.policy.sites import Sites, shown_url
from skillcell_server.profiles.check import SignInTest
from skillcell_server.profiles.merging import merged
from skillcell_server.profiles.profile_use import ProfileUse
from skillcell_server.profiles.sign_in import SignIns, first
from skillcell_server.profiles.vault import ProfileVault, summaries
from skillcell_server.store.database import Database
from skillcell_server.store.replicas import Replica


class Profiles:
    def __init__(
        self,
        database: Database,
        cipher: Cipher,
        replica: Replica,
        engine: Engine,
        approvals: ApprovalRequests,
    ):
        self.vault = ProfileVault(database, cipher, replica)
        self.sign_ins = SignIns(engine, approvals, self.vault)

    async def attach(
        self, guarded: GuardedContext | PlainContext, requester: Requester, test: SignInTest | None
    ) -> ProfileUse:
        """For a context that has opened no page. Call the result's `finish` before releasing it."""
        use = ProfileUse(self.vault, guarded, requester)
        try:
            await use.begin(test, self.sign_ins)
        except BaseException:
            await use.finish()
            raise
        return use

    async def login(self, requester: Requester, url: str, marker: str | None, *, window: bool) -> LoginResult:
        """An operator's own sign-in. It has the whole profile, so that identity providers remember them."""
        slot, sign_ins = requester.slot, self.sign_ins
        test = SignInTest(url, marker, NetworkRules(Sites.of([registrable_domain(url)])))
        try:
            before = (
                await self.vault.enter(slot, requester.id, requester.name, Sites.anywhere(), lease=False)
            ).state
            verdict = await sign_ins.check(requester, test, before)
            start = merged(before, before.part_for(test.rules.sites), verdict.state, overrule=True)
            async with sign_ins.signing_in(requester, url, start, window=window) as signing_in:
                # A page that looks signed in already may just be public, so only the person can say when.
                watching = sign_ins.watch(requester, test if verdict.signed_out else None, signing_in)
                seen = await first(sign_ins.ask(requester, test, verdict), watching)
                await signing_in.requests.settle()
                after = await signing_in.state()
                visited = signing_in.visited | {registrable_domain(url)}
            if seen:
                after = merged(after, after.part_for(test.rules.sites), seen.state, overrule=True)
            start, after = (state.only(lambda key: key.domain in visited) for state in (start, after))
            await self.vault.save(slot, requester.id, start, after, overrule=True)
            await self.vault.note_uses(slot, visited, requester.name, requester.id)
            with suppress(SkillcellError):  # What the person did is kept, even if the site is down just now.
                seen = seen or await sign_ins.check(requester, test, after)
        finally:
            with suppress(SkillcellError):
                await asyncio.shield(self.vault.leave(requester.id))
        verified = bool(seen and not seen.signed_out and (verdict.signed_out or marker))
        if seen and seen.signed_out and not is_sign_in_url(url):
            requester.warn(f"{shown_url(url)} still looks signed out: {seen.signed_out}")
        return LoginResult(verified=verified, sites=summaries(after))
