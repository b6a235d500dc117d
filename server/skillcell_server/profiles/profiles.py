"""Giving a run or a browse its part of a profile, and taking back what changed."""

import asyncio
import shlex
from contextlib import suppress
from functools import partial

from playwright.async_api import Page

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.profile_pb2 import LoginResult
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.auth.cipher import Cipher
from skillcell_server.browser.engine import Engine, GuardedContext, NetworkRules, PlainContext
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.requester import Requester
from skillcell_server.policy.sign_in import is_on_the_way, is_sign_in_form, is_sign_in_url, same_page
from skillcell_server.policy.sites import Sites, shown_url
from skillcell_server.profiles.after_script import AfterScript
from skillcell_server.profiles.check import SignInTest
from skillcell_server.profiles.page_events import on_each_page
from skillcell_server.profiles.plain import capture_cookies, load_cookies
from skillcell_server.profiles.round_trip import comes_back
from skillcell_server.profiles.settling import OpenRequests, despite_cancelling
from skillcell_server.profiles.sign_in import SignIns, first
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.transfer import capture, load
from skillcell_server.profiles.vault import ProfileVault, SavePutOff, summaries
from skillcell_server.store.database import Database
from skillcell_server.store.replicas import Replica


class ProfileUse:
    def __init__(
        self, vault: ProfileVault, guarded: GuardedContext | PlainContext, requester: Requester
    ) -> None:
        self._vault, self._guarded, self._requester = vault, guarded, requester
        self._state = ProfileState()  # What the context was given.
        self._holds_lease = False
        self._after_script: AfterScript | None = None
        self._requests: OpenRequests | None = None  # Set once the context has the profile.
        self._login: str | None = None
        self._asked_for = ""
        self._notes: dict[str, asyncio.Task[None]] = {}
        self._finishing = False
        self._rested_at: dict[Page, str] = {}
        self._has_left = False  # A tab has been on the way to a sign-in, since a command last looked.

    async def begin(self, test: SignInTest | None, sign_ins: SignIns) -> None:
        requester = self._requester
        opened = await self._vault.enter(requester.slot, requester.id, requester.name, self._guarded.sites)
        self._state = opened.state
        self._holds_lease = opened.holder is not None and opened.holder.id == requester.id
        if opened.holder and not self._holds_lease:
            requester.warn(
                f"Slot {requester.slot} is in use by {opened.holder.name} ({opened.holder.id}), "
                "so this is a throw-away copy of its profile: of its changes, only a renewed sign-in is kept"
            )
        if test:
            await self._ensure_signed_in(test, sign_ins)
        guarded, self._login = self._guarded, test.url if test else None
        if isinstance(guarded, PlainContext):
            load_cookies(guarded, self._state)
            return
        await load(guarded.context, self._state, requester.warn)
        self._requests = OpenRequests(guarded)
        on_each_page(guarded.context, self._arrived)
        if guarded.network.is_guarded:
            guarded.network.before_script = partial(self._before_script, guarded)

    async def finish(self) -> None:
        """Write back what changed and free the slot. Never fails, and goes on if its caller is cancelled."""
        if not self._finishing:
            self._finishing = True
            await despite_cancelling(self._finish())

    async def wait_for_renewals(self) -> None:
        if self._requests:
            await self._requests.wait_for_answers()

    async def _before_script(self, guarded: GuardedContext) -> None:
        context = guarded.context
        self._after_script = AfterScript(context, await capture(context, self._state, may_close_tabs=False))
        self._guarded.network.on_set_cookie = self._after_script.note

    async def _ensure_signed_in(self, test: SignInTest, sign_ins: SignIns) -> None:
        requester = self._requester
        self._note(test.url)
        check = sign_ins.check_without_browser if isinstance(self._guarded, PlainContext) else sign_ins.check
        verdict = await check(requester, test, self._state)
        self._state = verdict.state
        if verdict.signed_out:
            self._state = await sign_ins.renew(requester, test, verdict)
            # A person's sign-in is kept even from a throw-away copy: they should not be asked twice.
            await self._vault.save(requester.slot, requester.id, verdict.state, self._state, overrule=True)

    def _arrived(self, url: str) -> None:
        self._note(url)
        self._has_left |= self._is_away(url)

    def _is_away(self, url: str) -> bool:
        if not (self._login and is_on_the_way(url)) or same_page(url, self._login):
            return False
        return is_sign_in_form(url) or not same_page(url, self._asked_for)

    async def round_trips(self, asked_for: str | None, deadline: Deadline) -> bool:
        """Waits for each tab that is on its way through a sign-in. True if one has been there and back."""
        login, self._asked_for = self._login, asked_for or self._asked_for
        if not login or isinstance(self._guarded, PlainContext):
            return False
        for page in self._guarded.context.pages:
            if not self._is_away(page.url):
                continue
            if self._rested_at.get(page) == page.url:
                self._has_left = False
                continue
            deadline.restart()
            if not await comes_back(page, self._is_away, lambda: deadline.is_paused):
                self._has_left, self._rested_at[page] = False, page.url
                if is_sign_in_form(page.url):
                    raise self._signed_out(page.url, login)
            deadline.restart()
        has_left, self._has_left = self._has_left, False
        return has_left

    def check_page(self, url: str, *, asked_for: str | None, is_read: bool) -> None:
        """Refuse to give a sign-in page as data, unless it is the latest page that a command asked for."""
        login, self._asked_for = self._login, asked_for or self._asked_for
        if is_read and url and isinstance(self._guarded, PlainContext):
            self._note(url)
        if not (login and is_read and url.startswith("http")):
            return
        if not any(same_page(url, own) for own in (login, self._asked_for)) and is_sign_in_url(url):
            raise self._signed_out(url, login)

    def _signed_out(self, url: str, login: str) -> SkillcellError:
        slot = self._requester.slot
        command = ["skillcell", "login", login, *([] if slot == "default" else ["--slot", slot])]
        refusal = SkillcellError(
            Reason.SIGN_IN_NEEDED,
            f"The site asked for a sign-in during the run, and showed {shown_url(url)}",
            f"check what was done, then ask your user to run `{shlex.join(command)}`",
        )
        self._requester.turned_down(refusal)
        return refusal

    def _note(self, url: str) -> None:
        domain, requester = registrable_domain(url), self._requester
        if domain not in self._notes and not self._finishing:
            noting = self._vault.note_uses(requester.slot, [domain], requester.name, requester.id)
            self._notes[domain] = asyncio.create_task(noting)

    async def _capture(self) -> ProfileState:
        if isinstance(self._guarded, PlainContext):
            return await capture_cookies(self._guarded, self._state)
        assert self._requests
        await self._requests.settle()
        return await capture(self._guarded.context, self._state)

    async def _finish(self) -> None:
        requester = self._requester
        try:
            if self._guarded.network.has_profile and not self._guarded.lost.is_set():
                state = (await self._capture()).part_for(self._guarded.sites)
                if self._after_script:
                    state = (await self._after_script.kept(state)).part_for(self._guarded.sites)
                if not self._holds_lease:
                    state = self._state.with_credentials_of(state)
                await self._vault.save(requester.slot, requester.id, self._state, state, overrule=False)
        except SavePutOff as error:
            requester.warn(f"{error.message}. {error.hint}")
        except SkillcellError as error:
            requester.warn(f"The profile's changes were not saved. {error.message}")
        finally:
            await asyncio.gather(*self._notes.values(), return_exceptions=True)
            await self._vault.leave(requester.id)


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
            start = before.merged(before.part_for(test.rules.sites), verdict.state, overrule=True)
            async with sign_ins.signing_in(requester, url, start, window=window) as signing_in:
                # A page that looks signed in already may just be public, so only the person can say when.
                watching = sign_ins.watch(requester, test if verdict.signed_out else None, signing_in)
                seen = await first(sign_ins.ask(requester, test, verdict), watching)
                await signing_in.requests.settle()
                after = await signing_in.state()
                visited = signing_in.visited | {registrable_domain(url)}
            if seen:
                after = after.merged(after.part_for(test.rules.sites), seen.state, overrule=True)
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
