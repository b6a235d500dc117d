"""The one way to act on a page: find the target, judge it, ask if need be, look again, act, and wait."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import TimeoutError as PlaywrightTimeout

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.gate.dialogs import Dialogs
from skillcell_server.browser.gate.gatekeeper import Gatekeeper
from skillcell_server.browser.page import failures
from skillcell_server.browser.page.finder import TargetFinder
from skillcell_server.browser.page.keys import Keystroke
from skillcell_server.browser.page.pictures import picture
from skillcell_server.browser.page.tab import Tab
from skillcell_server.browser.page.target import Target
from skillcell_server.policy.gate import AMBIENT_CAUSES, Cause

Act = Callable[[Target], Awaitable[object]]
Check = Callable[[Target], None]
"""May refuse the element before anyone is asked about it."""
Look = Callable[[bool], Awaitable[Target]]
"""Its argument is true for the look that follows a yes."""

_MAX_ATTEMPTS = 5
_VERDICT_TIMEOUT_MS = 5000


class Actor:
    """The gate in front of one command. The command's handler gets the page from here, once judged."""

    def __init__(self, finder: TargetFinder, gatekeeper: Gatekeeper, dialogs: Dialogs) -> None:
        self._finder, self._gatekeeper, self._dialogs = finder, gatekeeper, dialogs
        self._action, self._tab, self._waiter = finder.command, finder.tab, finder.waiter
        self.timeout_ms = finder.seconds * 1000

    @property
    def page_url(self) -> str:
        return self._tab.page.url

    @property
    def frame_url(self) -> str:
        return self._tab.frame.url

    async def on_element(
        self, selector: str, act: Act, check: Check = lambda _: None, settle: bool = True, **how: Any
    ) -> Target:
        async def look(approved: bool) -> Target:
            check(
                target := await self._finder.element(
                    selector, {"action": self._action, "exact": approved} | how
                )
            )
            return target

        return await self._perform(look, act, self._action != "hover", how.get("action") == "drop", settle)

    async def on_focus(self, key: Keystroke, act: Act, check: Check, settle: bool = True) -> Target:
        async def look(approved: bool) -> Target:
            check(target := await self._finder.focused(key, approved))
            return target

        return await self._perform(look, act, key.kind != "tab", key.writes_text, settle)

    async def on_page(self, name: str, *causes: Cause) -> Tab:
        """For a command that has no element. Hands over the tab when it may go ahead."""
        if held := self._gatekeeper.causes(None, *causes):
            url = self.page_url
            await self._gatekeeper.ask(self._action, name, url, held, await picture(self._tab))
            if self.page_url != url:
                raise failures.target_changed(self._action)
        await self._waiter.begin(self._tab, self._tab.page.main_frame)
        return self._tab

    async def _perform(self, look: Look, act: Act, changes: bool, goes_on: bool, settle: bool) -> Target:
        """`goes_on` marks a later part of a command, such as a letter, which an earlier yes may cover."""

        def causes(target: Target) -> tuple[str, ...]:
            found = self._gatekeeper.causes(target.effect) if changes else ()
            covered = AMBIENT_CAUSES.intersection(self._gatekeeper.approved).issuperset(found)
            return () if covered and goes_on and not (target.guarded and target.effect.names) else found

        for _ in range(_MAX_ATTEMPTS):
            target = await look(False)
            if causes(target) and target.point and target.guarded:
                # The pointer may change what is there, and the person must see what the click will meet.
                with suppress(PlaywrightError):
                    await target.element.hover(position=target.point, timeout=self.timeout_ms)
                target = await look(False)
            if held := causes(target):
                url = target.frame.url if target.frame.url.startswith("http") else self.page_url
                shown = await picture(self._tab, target.shown, target.frame)
                await self._gatekeeper.ask(self._action, target.name, url, held, shown)
                target = await self._unchanged(target, look)
            if await self._act(target, act, approved=bool(held), settle=settle):
                return target
            if held:
                raise failures.target_changed(self._action)
        raise failures.kept_changing(self._action)

    async def _unchanged(self, before: Target, look: Look) -> Target:
        with suppress(PlaywrightError, SkillcellError):
            await before.element.count()
            after = await look(True)
            if (after.frame, after.fingerprint) == (before.frame, before.fingerprint):
                return after
        raise failures.target_changed(self._action)

    async def _act(self, target: Target, act: Act, approved: bool, settle: bool) -> bool:
        """False if the page got nothing, because the element went or changed at the last moment."""
        await self._waiter.begin(self._tab, target.frame)
        with self._dialogs.during_action(self._tab.page, approved):
            try:
                await act(target)
            except PlaywrightTimeout:
                # It reached the page, which is now waiting for a server or a person.
                if not (self._waiter.navigated or self._dialogs.raised):
                    raise
            except PlaywrightError as error:
                if failures.left_the_page(error):
                    return False
                if not self._tab.page.is_closed():
                    raise
            await self._dialogs.answered()
            stopped = None
            if (settle or target.guarded) and not self._waiter.navigated:
                with suppress(PlaywrightError):  # In doubt, never act twice.
                    stopped = await ask(target.frame, "disarm", None, _VERDICT_TIMEOUT_MS)
            if stopped == "midway":
                raise failures.stopped_midway(self._action)
            if not stopped and (settle or target.may_pass_focus):
                await self._waiter.settle()
        return not stopped
