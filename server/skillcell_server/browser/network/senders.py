"""Ties a paused request to its context and its tab, given the id of the frame or worker that sent it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace

from playwright.async_api import BrowserContext, CDPSession, Error, Page

_NOT_A_TARGET = "No target with given id"
_OPAQUE_ORIGIN = "opaque origin"
_SEARCH_SECONDS = 10
_MAX_KNOWN = 1000


@dataclass(frozen=True)
class Sender:
    context_id: str
    tab: str  # Its target id. Empty for a shared worker, which belongs to no tab.
    frame: str
    is_new: bool = False  # It was looked up just now, and so is part of the tab's present page.

    @property
    def is_tab(self) -> bool:
        return self.frame == self.tab


@dataclass
class _Context:
    context: BrowserContext
    known: dict[str, Sender] = field(default_factory=dict)
    sessions: dict[Page, asyncio.Task[CDPSession]] = field(default_factory=dict)


class Senders:
    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._contexts: dict[str, _Context] = {}

    def add(self, context: BrowserContext, context_id: str, first_tab: str) -> None:
        # Knowing the first tab spares most pages a round trip.
        self._contexts[context_id] = _Context(context, {first_tab: Sender(context_id, first_tab, first_tab)})

    def remove(self, context_id: str) -> None:
        self._contexts.pop(context_id, None)

    async def is_inner_frame(self, frame: str) -> bool:
        """Cheaper than `find`, for a request that only reads. In doubt it is not."""
        if sender := self._known(frame):
            return not sender.is_tab
        try:
            target = await self._target(frame)
        except Error:
            return False
        return target is None or target["type"] == "iframe"

    async def find(self, frame: str) -> Sender | None:
        sender = self._known(frame)
        if sender is None:
            with suppress(Error, TimeoutError):
                sender = await asyncio.wait_for(self._look_up(frame), _SEARCH_SECONDS)
            if sender and (owner := self._contexts.get(sender.context_id)):
                if len(owner.known) >= _MAX_KNOWN:
                    del owner.known[next(iter(owner.known))]
                owner.known[frame] = sender
            return sender and replace(sender, is_new=True)
        return sender

    def _known(self, frame: str) -> Sender | None:
        return next((one.known[frame] for one in self._contexts.values() if frame in one.known), None)

    async def _target(self, frame: str) -> dict[str, str] | None:
        """None for a frame in its parent's process, which is no target."""
        try:
            return dict((await self._session.send("Target.getTargetInfo", {"targetId": frame}))["targetInfo"])
        except Error as error:
            if _NOT_A_TARGET in error.message:
                return None
            raise

    async def _look_up(self, frame: str) -> Sender | None:
        target = await self._target(frame) if frame else None
        if target is None:
            return await self._search(frame) if frame else None
        context_id = target.get("browserContextId", "")
        if target["type"] not in ("iframe", "worker", "shared_worker"):
            return Sender(context_id, frame, frame)
        parent = await self.find(target["parentFrameId"]) if target.get("parentFrameId") else None
        return Sender(context_id, parent.tab if parent else "", frame)

    async def _search(self, frame: str) -> Sender | None:
        """Asks each tab whether the frame is in it, beginning with the tabs that are known to have any."""
        tabs = [(one, page) for one, owner in self._contexts.items() for page in owner.context.pages]
        with_frames = [tab for tab in tabs if len(tab[1].frames) > 1]
        for group in (with_frames, [tab for tab in tabs if tab not in with_frames]):
            answers = await asyncio.gather(*(self._ask_tab(*tab, frame) for tab in group))
            if sender := next(filter(None, answers), None):
                return sender
        return None

    async def _ask_tab(self, context_id: str, page: Page, frame: str) -> Sender | None:
        """The browser's own process answers, so a page can neither lie nor stall."""
        if (owner := self._contexts.get(context_id)) is None:
            return None
        if page not in owner.sessions:
            owner.sessions = {tab: task for tab, task in owner.sessions.items() if not tab.is_closed()}
            owner.sessions[page] = asyncio.create_task(owner.context.new_cdp_session(page))
        with suppress(Error):
            session = await asyncio.shield(owner.sessions[page])
            try:
                await session.send("Storage.getStorageKeyForFrame", {"frameId": frame})
            except Error as error:
                if _OPAQUE_ORIGIN not in error.message:  # A sandboxed frame is there, but has no storage.
                    raise
            tab = (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
            return Sender(context_id, tab, frame)
        return None
