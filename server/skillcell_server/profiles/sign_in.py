"""Having a person sign in, in a context that no skill, recording or audit line can see."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

from playwright.async_api import Error

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_TIP, Event
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.browser.engine import Engine, GuardedContext, NetworkRules
from skillcell_server.policy.consent import Question
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.requester import Requester
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.policy.sites import Sites
from skillcell_server.profiles.check import Keep, SignInTest, Verdict, check
from skillcell_server.profiles.live_view import LiveView
from skillcell_server.profiles.merging import merged, with_credentials_of
from skillcell_server.profiles.page_events import on_each_page
from skillcell_server.profiles.plain import check_over_http
from skillcell_server.profiles.settling import OpenRequests, despite_cancelling
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.transfer import capture, load
from skillcell_server.profiles.vault import ProfileVault

T = TypeVar("T")

_GLANCE_SECONDS = 0.4
_ASKS_FOR_CREDENTIALS = "input[type=password]:visible, input[autocomplete=one-time-code]:visible"


def in_their_words(requester: Requester, english: str, portuguese: str) -> str:
    return portuguese if requester.locale.lower().startswith("pt") else english


class SignInContext:
    """The person's browser. It may go to any public site, as identity providers need."""

    def __init__(self, guarded: GuardedContext, loaded: ProfileState, requester: Requester) -> None:
        self.guarded = guarded
        self.view = LiveView(guarded.context, guarded.keyboard)
        self.visited: set[str] = set()  # Registrable domains.
        self.requests = OpenRequests(guarded)
        self._loaded, self._requester = loaded, requester
        self._warned: set[str] = set()
        self._renewals: list[tuple[ProfileState, ProfileState]] = []
        on_each_page(guarded.context, lambda url: self.visited.add(registrable_domain(url)))

    @property
    def abandoned(self) -> bool:
        return self.view.page is None or self.guarded.lost.is_set()

    async def state(self) -> ProfileState:
        state = await capture(
            self.guarded.context,
            self._loaded,
            may_close_tabs=False,
            by_person=True,
            on_unkept=self._tell_of_unkept,
        )
        for before, after in self._renewals:
            state = merged(state, before, after, overrule=False)
        return state

    def _tell_of_unkept(self, origin: str, kinds: list[str]) -> None:
        if origin not in self._warned:
            self._warned.add(origin)
            english = (
                "{origin} keeps a {kinds} in IndexedDB, which cannot be saved and is left out. "
                "If its sign-in needs that, runs will be signed out: sign in during each one, with `handoff`"
            )
            portuguese = (
                "{origin} guarda um {kinds} no IndexedDB, que não pode ser salvo e fica de fora. "
                "Se o login depender disso, as execuções ficarão sem login: entre em cada uma, com `handoff`"
            )
            words = in_their_words(self._requester, english, portuguese)
            self._requester.warn(words.format(origin=origin, kinds=", ".join(kinds)))

    async def note_renewal(self, before: ProfileState, after: ProfileState) -> None:
        """A check runs on a copy, so the person's browser still holds the tokens that it spent."""
        self._renewals.append((before, with_credentials_of(before, after)))

    async def glance(self, sites: Sites) -> object:
        """What changes when a sign-in does, or None while the person is plainly still at it.

        A check in mid-flow could make the site start the flow afresh, so it waits for this.
        """
        page = self.view.page
        with suppress(Error):
            if page and page.url.startswith("http") and sites.covers(page.url):
                if is_sign_in_url(page.url) or await page.locator(_ASKS_FOR_CREDENTIALS).count():
                    return None
                stored = await page.local_storage.items(), await page.session_storage.items()
                return page.url, stored, await self.guarded.context.cookies(page.url)
        return None


class SignIns:
    def __init__(self, engine: Engine, approvals: ApprovalRequests, vault: ProfileVault) -> None:
        self._vault = vault
        self._engine = engine
        self._approvals = approvals
        self.views: dict[str, LiveView] = {}  # By the id of the run, browse or login that waits.

    async def check(
        self, requester: Requester, test: SignInTest, state: ProfileState, keep: Keep | None = None
    ) -> Verdict:
        """What the site replaces goes to `keep`, or else to the stored profile, which `state` is from."""
        save = partial(self._vault.save, requester.slot, requester.id, overrule=False)
        return await check(self._engine, test, state.part_for(test.rules.sites), requester.warn, keep or save)

    async def check_without_browser(
        self, requester: Requester, test: SignInTest, state: ProfileState
    ) -> Verdict:
        save = partial(self._vault.save, requester.slot, requester.id, overrule=False)
        verdict = await check_over_http(self._engine, test, state.part_for(test.rules.sites), save)
        # Only a browser can follow a provider's page that sends it back.
        return await self.check(requester, test, verdict.state) if verdict.at_provider else verdict

    async def renew(self, requester: Requester, test: SignInTest, verdict: Verdict) -> ProfileState:
        """A signed-in state in place of a signed-out one, or the refusal SIGN_IN_NEEDED."""
        at_first = verdict.state
        if requester.unattended:
            await self.ask(requester, test, verdict)
        async with self.signing_in(requester, test.url, verdict.state, window=True) as signing_in:
            while verdict.signed_out:
                if seen := await first(
                    self.ask(requester, test, verdict), self.watch(requester, test, signing_in)
                ):
                    return seen.state
                verdict = await self.check(requester, test, await signing_in.state(), signing_in.note_renewal)
                # They may have signed in some other way: by an import, a login or another run's question.
                stored = await self._vault.read(requester.slot, test.rules.sites)
                if verdict.signed_out and stored != at_first:
                    verdict = await self.check(requester, test, stored)
                if verdict.signed_out and signing_in.abandoned:
                    raise SkillcellError(
                        Reason.SIGN_IN_NEEDED,
                        f"The sign-in was closed, and {test.url} is still signed out: {verdict.signed_out}",
                        f"run `skillcell login {test.url}`",
                    )
                if verdict.signed_out:
                    still = in_their_words(requester, "Still signed out", "Você ainda não entrou")
                    requester.warn(f"{still}: {verdict.signed_out}")
        return verdict.state

    async def ask(self, requester: Requester, test: SignInTest, verdict: Verdict) -> None:
        """Returns when the person says that they are done."""
        causes = (verdict.signed_out,) if verdict.signed_out else ()
        await self._approvals.ask(requester, Question("sign_in", "sign in", requester.slot, test.url, causes))

    async def watch(
        self, requester: Requester, test: SignInTest | None, signing_in: SignInContext
    ) -> Verdict | None:
        """Returns once the sign-in has worked, or None when the person has closed the window."""
        checked = None
        while not signing_in.abandoned:
            await asyncio.sleep(_GLANCE_SECONDS)
            if refusal := signing_in.guarded.take_refusal():
                requester.warn(refusal.message)
            if test and (now := await signing_in.glance(test.rules.sites)) not in (None, checked):
                checked = now
                with suppress(SkillcellError):  # The person's "done" checks again, and shows the cause.
                    verdict = await self.check(
                        requester, test, await signing_in.state(), signing_in.note_renewal
                    )
                    if not verdict.signed_out:
                        await self._approvals.note_signed_in(requester)
                        return verdict
        return None

    @asynccontextmanager
    async def signing_in(
        self, requester: Requester, url: str, state: ProfileState, *, window: bool
    ) -> AsyncIterator[SignInContext]:
        async with AsyncExitStack() as stack:
            guarded = (window and await self._window(requester, stack)) or await self._lease(self._engine)
            stack.callback(guarded.release)
            await load(guarded.context, state, requester.warn)
            signing_in = SignInContext(guarded, state, requester)
            await signing_in.view.start(guarded.page)
            self.views[requester.id] = signing_in.view
            stack.callback(self.views.pop, requester.id)
            stack.callback(signing_in.view.close)
            try:
                with suppress(Error):  # The person sees what went wrong, and can reload.
                    await guarded.page.goto(url, wait_until="commit")
                yield signing_in
            except BaseException:
                await despite_cancelling(self._keep_replaced(requester, signing_in, state))
                raise

    async def _keep_replaced(
        self, requester: Requester, signing_in: SignInContext, before: ProfileState
    ) -> None:
        """A sign-in that is given up saves nothing new, but its pages may have spent stored tokens."""
        if before.items:
            with suppress(SkillcellError):
                await signing_in.requests.settle()
                after = with_credentials_of(before, await signing_in.state())
                await self._vault.save(requester.slot, requester.id, before, after, overrule=False)

    async def _window(self, requester: Requester, stack: AsyncExitStack) -> GuardedContext | None:
        engine = self._engine.with_a_window()
        if engine is None:
            return None
        stack.push_async_callback(engine.aclose)
        try:
            guarded = await self._lease(engine)
        except SkillcellError as error:
            requester.warn(f"No window could be opened, so use the console. {error.message}")
            return None
        # With a listener, Playwright leaves dialogs for the person to answer.
        guarded.context.on("dialog", lambda _dialog: None)
        opened = in_their_words(
            requester, "Sign in in the window that has opened", "Entre pela janela que se abriu"
        )
        requester.emit(Event(kind=EVENT_KIND_TIP, message=opened))
        return guarded

    @staticmethod
    async def _lease(engine: Engine) -> GuardedContext:
        return await engine.lease(NetworkRules(Sites.anywhere()), lambda _message: None)


async def first(*works: Awaitable[T]) -> T:
    """The result of whichever ends first. The others have been cancelled, and have ended, by then."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return next(task for task in tasks if task in done).result()
