"""Having a person sign in, in a context that no skill, recording or audit line can see."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TypeVar

from playwright.async_api import Error

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_TIP, Event
from skillcell_server.approvals.requests import Desk
from skillcell_server.browser.engine import Engine, GuardedContext, NetworkRules
from skillcell_server.policy.consent import Question
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.requester import Visitor
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.policy.sites import Sites
from skillcell_server.profiles.check import Proof, Verdict, check
from skillcell_server.profiles.live_view import LiveView
from skillcell_server.profiles.state import State
from skillcell_server.profiles.transfer import capture, load, on_each_page
from skillcell_server.profiles.vault import Vault

T = TypeVar("T")

_GLANCE_SECONDS = 0.4
_ASKS_FOR_CREDENTIALS = "input[type=password]:visible, input[autocomplete=one-time-code]:visible"


def in_their_words(visitor: Visitor, english: str, portuguese: str) -> str:
    return portuguese if visitor.locale.lower().startswith("pt") else english


class Booth:
    """The person's browser. It may go to any public site, as identity providers need."""

    def __init__(self, guarded: GuardedContext, loaded: State) -> None:
        self.guarded = guarded
        self.view = LiveView(guarded.context)
        self.visited: set[str] = set()  # Registrable domains.
        self._loaded = loaded
        on_each_page(guarded.context, lambda url: self.visited.add(registrable_domain(url)))

    @property
    def abandoned(self) -> bool:
        return self.view.page is None or self.guarded.lost.is_set()

    async def state(self) -> State:
        return await capture(self.guarded.context, self._loaded, may_close_tabs=False)

    async def glance(self, sites: Sites) -> object:
        """What changes when a sign-in does, or None while the person is plainly still at it.

        A check in mid-flow could make the site start the flow afresh, so it waits for this.
        """
        page = self.view.page
        with suppress(Error):
            if page and page.url.startswith("http") and sites.covers(page.url):
                if is_sign_in_url(page.url) or await page.locator(_ASKS_FOR_CREDENTIALS).count():
                    return None
                stored = await page.local_storage.items()
                return page.url, stored, await self.guarded.context.cookies(page.url)
        return None


class SignIns:
    def __init__(self, engine: Engine, desk: Desk, vault: Vault) -> None:
        self._vault = vault
        self._engine = engine
        self._desk = desk
        self.views: dict[str, LiveView] = {}  # By the id of the run or login that waits.

    async def check(self, visitor: Visitor, proof: Proof, state: State) -> Verdict:
        return await check(self._engine, proof, state.part_for(proof.rules.sites), visitor.warn)

    async def renew(self, visitor: Visitor, proof: Proof, verdict: Verdict) -> State:
        """A signed-in state in place of a signed-out one, or the refusal SIGN_IN_NEEDED."""
        at_first = verdict.state
        if visitor.unattended:
            await self.ask(visitor, proof, verdict)
        async with self.booth(visitor, proof.url, verdict.state, window=True) as booth:
            while verdict.signed_out:
                if seen := await first(self.ask(visitor, proof, verdict), self.watch(visitor, proof, booth)):
                    return seen.state
                verdict = await self.check(visitor, proof, await booth.state())
                # They may have signed in some other way: by an import, a login or another run's question.
                stored = await self._vault.read(visitor.slot, proof.rules.sites)
                if verdict.signed_out and stored != at_first:
                    verdict = await self.check(visitor, proof, stored)
                if verdict.signed_out and booth.abandoned:
                    raise SkillcellError(
                        Reason.SIGN_IN_NEEDED,
                        f"The sign-in was closed, and {proof.url} is still signed out: {verdict.signed_out}",
                        f"run `skillcell login {proof.url}`",
                    )
                if verdict.signed_out:
                    still = in_their_words(visitor, "Still signed out", "Você ainda não entrou")
                    visitor.warn(f"{still}: {verdict.signed_out}")
        return verdict.state

    async def ask(self, visitor: Visitor, proof: Proof, verdict: Verdict) -> None:
        """Returns when the person says that they are done."""
        causes = (verdict.signed_out,) if verdict.signed_out else ()
        await self._desk.ask(visitor, Question("sign_in", "sign in", visitor.slot, proof.url, causes))

    async def watch(self, visitor: Visitor, proof: Proof | None, booth: Booth) -> Verdict | None:
        """Returns once the sign-in has worked, or None when the person has closed the window."""
        checked = None
        while not booth.abandoned:
            await asyncio.sleep(_GLANCE_SECONDS)
            if refusal := booth.guarded.take_refusal():
                visitor.warn(refusal.message)
            if proof and (now := await booth.glance(proof.rules.sites)) not in (None, checked):
                checked = now
                with suppress(SkillcellError):  # The person's "done" checks again, and shows the cause.
                    verdict = await self.check(visitor, proof, await booth.state())
                    if not verdict.signed_out:
                        await self._desk.note_signed_in(visitor)
                        return verdict
        return None

    @asynccontextmanager
    async def booth(self, visitor: Visitor, url: str, state: State, *, window: bool) -> AsyncIterator[Booth]:
        async with AsyncExitStack() as stack:
            guarded = (window and await self._window(visitor, stack)) or await self._lease(self._engine)
            stack.callback(guarded.release)
            await load(guarded.context, state, visitor.warn)
            booth = Booth(guarded, state)
            await booth.view.start()
            self.views[visitor.id] = booth.view
            stack.callback(self.views.pop, visitor.id)
            stack.callback(booth.view.close)
            with suppress(Error):  # The person sees what went wrong, and can reload.
                await guarded.page.goto(url, wait_until="commit")
            yield booth

    async def _window(self, visitor: Visitor, stack: AsyncExitStack) -> GuardedContext | None:
        engine = self._engine.with_a_window()
        if engine is None:
            return None
        stack.push_async_callback(engine.aclose)
        try:
            guarded = await self._lease(engine)
        except SkillcellError as error:
            visitor.warn(f"No window could be opened, so use the console. {error.message}")
            return None
        # With a listener, Playwright leaves dialogs for the person to answer.
        guarded.context.on("dialog", lambda _dialog: None)
        opened = in_their_words(
            visitor, "Sign in in the window that has opened", "Entre pela janela que se abriu"
        )
        visitor.emit(Event(kind=EVENT_KIND_TIP, message=opened))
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
