"""The one way to act on a page: find the target, judge it, ask if need be, look again, act, and wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame
from playwright.async_api import TimeoutError as PlaywrightTimeout

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.gate.dialogs import Dialogs
from skillcell_server.browser.gate.gatekeeper import Gatekeeper, picture
from skillcell_server.browser.page.action_waiter import ActionWaiter
from skillcell_server.browser.page.failures import element_missing, failed, left_the_page
from skillcell_server.browser.page.frames import require_own
from skillcell_server.browser.page.keys import Keystroke
from skillcell_server.browser.page.tabs import Tab
from skillcell_server.browser.page.target import Target, find_target, frame_inside
from skillcell_server.policy.gate import Cause

Act = Callable[[Target], Awaitable[object]]
Look = Callable[[bool], Awaitable[Target]]
"""Its argument is true for the look that follows a yes."""

_POLL_SECONDS = 0.05
_MAX_ATTEMPTS = 5
_VERDICT_TIMEOUT_MS = 5000
# These hold for a whole command, so one yes covers all the letters of a `type`, though not its Enter.
_AMBIENT_CAUSES: frozenset[str] = frozenset({Cause.SENSITIVE_SITE, Cause.ALERTDIALOG, Cause.CONFIRM_EACH})


class Actor:
    """The gate in front of one command. The command's handler gets the page from here, once judged."""

    def __init__(
        self,
        action: str,
        tab: Tab,
        gatekeeper: Gatekeeper,
        dialogs: Dialogs,
        waiter: ActionWaiter,
        seconds: float,
    ) -> None:
        self._action = action
        self._tab = tab
        self._gatekeeper = gatekeeper
        self._dialogs = dialogs
        self._waiter = waiter
        self._seconds = seconds
        self.timeout_ms = seconds * 1000

    @property
    def page_url(self) -> str:
        return self._tab.page.url

    @property
    def frame_url(self) -> str:
        return self._tab.frame.url

    async def on_element(
        self,
        selector: str,
        act: Act,
        check: Callable[[Target], None] | None = None,
        **how: Any,
    ) -> Target:
        """`check` may refuse the element before anyone is asked about it."""

        async def look(approved: bool) -> Target:
            target = await self._find(selector, {"action": self._action, "exact": approved, **how})
            if check:
                check(target)
            return target

        return await self._perform(look, act, changes=self._action != "hover")

    async def on_focus(
        self,
        key: Keystroke,
        act: Act,
        check: Callable[[Target], None],
        settle: bool = True,
    ) -> Target:
        async def look(approved: bool) -> Target:
            target = await self._focused(key, approved)
            check(target)
            return target

        changes, writes_text = key.kind != "tab", key.character is not None and key.kind != "enter"
        return await self._perform(look, act, changes, writes_text, settle)

    async def on_page(self, name: str, *causes: Cause) -> Tab:
        """For a command that has no element. Hands over the tab when it may go ahead."""
        if held := self._gatekeeper.causes(None, *causes):
            url = self._tab.page.url
            await self._gatekeeper.ask(self._action, name, url, held, await picture(self._tab.page))
            if self._tab.page.url != url:
                raise _changed(self._action)
        await self._waiter.begin(self._tab, self._tab.page.main_frame)
        return self._tab

    async def _perform(
        self,
        look: Look,
        act: Act,
        changes: bool = True,
        writes_text: bool = False,
        settle: bool = True,
    ) -> Target:
        def causes(target: Target) -> tuple[str, ...]:
            found = self._gatekeeper.causes(target.effect) if changes else ()
            covered = _AMBIENT_CAUSES.intersection(self._gatekeeper.approved).issuperset(found)
            return () if covered and writes_text and not target.effect.names else found

        for _ in range(_MAX_ATTEMPTS):
            target = await look(False)
            if causes(target) and target.point:
                # The pointer may change what is there, and the person must see what the click will meet.
                with suppress(PlaywrightError):
                    await target.element.hover(position=target.point, timeout=self.timeout_ms)
                target = await look(False)
            if held := causes(target):
                url = target.frame.url if target.frame.url.startswith("http") else self._tab.page.url
                await self._gatekeeper.ask(
                    self._action,
                    target.name,
                    url,
                    held,
                    await picture(self._tab.page, target.shown, target.frame),
                )
                target = await self._unchanged(target, look)
            if await self._act(target, act, approved=bool(held), settle=settle):
                return target
            if held:
                raise _changed(self._action)
        raise failed(
            f"{self._action}: the element kept changing, so nothing was done", "`wait` for the page to settle"
        )

    async def _unchanged(self, before: Target, look: Look) -> Target:
        try:
            await before.element.count()
            after = await look(True)
        except (PlaywrightError, SkillcellError):
            raise _changed(self._action) from None
        if (after.frame, after.fingerprint) != (before.frame, before.fingerprint):
            raise _changed(self._action)
        return after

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
                if left_the_page(error):
                    return False
                if not self._tab.page.is_closed():
                    raise
            await self._dialogs.answered()
            if (settle or target.guarded) and await self._was_stopped(target.frame):
                return False
            if settle:
                await self._waiter.settle()
        return True

    async def _was_stopped(self, frame: Frame) -> bool:
        """This round trip also lets the page's first requests reach us. In doubt, never act twice."""
        with suppress(PlaywrightError):
            return not self._waiter.navigated and await ask(frame, "disarm", None, _VERDICT_TIMEOUT_MS)
        return False

    async def _find(self, selector: str, how: dict[str, Any]) -> Target:
        due = time.monotonic() + self._seconds
        obstacle = "no element matches"
        while (left := due - time.monotonic()) > 0:
            try:
                target = await find_target(
                    self._tab.frame, await self._tab.locate(selector), self._tab.sites, how, left * 1000
                )
            except PlaywrightTimeout:
                break
            if target.is_frame:
                if inner := await frame_inside(target.element):
                    require_own(inner, self._tab.sites)
                raise failed(
                    f"{selector} is a frame, or has one at its centre", "enter it with `frame` first"
                )
            if not target.obstacle:
                return target
            obstacle = target.obstacle
            await asyncio.sleep(_POLL_SECONDS)
        raise element_missing(self._action, selector, self._seconds, obstacle)

    async def _focused(self, key: Keystroke, approved: bool) -> Target:
        """Keys go where the focus is, whichever frame the session has entered."""
        frame: Frame | None = self._tab.page.main_frame
        while frame:
            require_own(frame, self._tab.sites)
            target = await find_target(
                frame, frame, self._tab.sites, {"action": "key", "kind": key.kind, "exact": approved}
            )
            if not target.is_frame:
                return target
            frame = await frame_inside(target.element)
        raise failed(
            "The focus is in an embedded object, which cannot be driven", "`click` or `fill` a field first"
        )


def _changed(action: str) -> SkillcellError:
    return SkillcellError(
        Reason.TARGET_CHANGED,
        f"The target of `{action}` changed while a person was asked, so nothing was done",
        "look at the page again; a new try asks again",
    )
