"""Giving a run or a browse its part of a profile, and taking back what changed."""

import asyncio
from functools import partial

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine import GuardedContext, PlainContext
from skillcell_server.browser.page.deadline import Deadline
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.requester import Requester
from skillcell_server.profiles.after_script import AfterScript
from skillcell_server.profiles.check import SignInTest
from skillcell_server.profiles.merging import with_credentials_of
from skillcell_server.profiles.page_events import on_each_page
from skillcell_server.profiles.plain import capture_cookies, load_cookies
from skillcell_server.profiles.settling import OpenRequests, despite_cancelling
from skillcell_server.profiles.sign_in import SignIns
from skillcell_server.profiles.sign_in_watch import SignInWatch
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.transfer import capture, load
from skillcell_server.profiles.vault import ProfileVault, SavePutOff


class ProfileUse:
    def __init__(
        self, vault: ProfileVault, guarded: GuardedContext | PlainContext, requester: Requester
    ) -> None:
        self._vault, self._guarded, self._requester = vault, guarded, requester
        self._state = ProfileState()  # What the context was given.
        self._holds_lease = False
        self._after_script: AfterScript | None = None
        self._requests: OpenRequests | None = None  # Set once the context has the profile.
        self._sign_in = SignInWatch(guarded, requester)
        self._notes: dict[str, asyncio.Task[None]] = {}
        self._finishing = False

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
        guarded, self._sign_in.login = self._guarded, test.url if test else None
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
        self._sign_in.arrived(url)

    async def round_trips(self, asked_for: str | None, deadline: Deadline) -> bool:
        return await self._sign_in.round_trips(asked_for, deadline)

    def check_page(self, url: str, *, asked_for: str | None, is_read: bool) -> None:
        if is_read and url and isinstance(self._guarded, PlainContext):
            self._note(url)
        self._sign_in.check_page(url, asked_for=asked_for, is_read=is_read)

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
                    state = with_credentials_of(self._state, state)
                await self._vault.save(requester.slot, requester.id, self._state, state, overrule=False)
        except SavePutOff as error:
            requester.warn(f"{error.message}. {error.hint}")
        except SkillcellError as error:
            requester.warn(f"The profile's changes were not saved. {error.message}")
        finally:
            await asyncio.gather(*self._notes.values(), return_exceptions=True)
            await self._vault.leave(requester.id)
