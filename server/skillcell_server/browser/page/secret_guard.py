"""Keeps selectors, selections and pictures from giving away a secret that a page holds.

It goes by value, so it finds a secret wherever the site has put it. `secrets.js` is the other half. A session
with no secret and no password pays nothing.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator, Page

from skillcell_server.browser.engine.page_scripts import ask, finder
from skillcell_server.browser.page.elements import nested
from skillcell_server.browser.page.frames import foreign_url
from skillcell_server.policy.secret_fields import probed_attributes, secret_refused
from skillcell_server.policy.sites import Sites
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.secrets.secret import Secret

_READS_NO_VALUE = re.compile(r"(?!.*\.\.)[\w #.>+~,*-]+")


class SecretGuard:
    def __init__(self, secrets: Iterable[Secret], redactor: Redactor, sites: Sites) -> None:
        """`redactor` also knows the passwords that the caller typed, which only pictures hide."""
        self._secrets = list(secrets)
        self._guarded = Redactor(secret.value for secret in self._secrets)
        self._values = self._guarded.spellings()
        self._redactor, self._sites = redactor, sites
        self._followed: set[Page] = set()
        self._plain: dict[Page, str] = {}
        self._showing: asyncio.Task[bool] | None = None
        self._picturing = asyncio.Lock()

    def add(self, value: str) -> None:
        """Treats it as a secret from now on: a one-time code, or what a person typed."""
        self._redactor.add(value)
        self._guarded.add(value)
        self._values = self._guarded.spellings()

    async def selector_parts(self, frame: Frame, selector: str, always_masked: bool = False) -> list[str]:
        """A caller's selector as parts of ours, which match the same whatever the secrets are.

        With `always_masked` it matches only in a document that has been told the secrets.
        """
        parts = [nested(selector)]
        if not self._values or (_READS_NO_VALUE.fullmatch(selector) and not always_masked):
            return parts
        if frame.page not in self._followed:
            self._followed.add(frame.page)
            frame.page.on("framenavigated", self._tell_new_document)
        probed = probed_attributes(selector)
        if await ask(frame, "learnSecrets", {"values": self._values, "probed": probed}):
            raise secret_refused(
                "A selector cannot test part of a value or an attribute while the page holds a secret there",
                'select by id, name, label or a whole [value="…"]',
            )
        return [finder("masked", probed), *parts, finder("unmasked")]

    def hide(self, text: str) -> str:
        """Without the secrets, but with the passwords that the caller typed and so knows."""
        return self._guarded.text(text)

    async def is_in(self, element: Locator) -> bool:
        return bool(self._values and await ask(element, "holdsSecret", self._values))

    async def is_kept_in_pdf(self, page: Page, *, tagged: bool) -> bool:
        wanted = {"values": self._redactor.spellings(), "tagged": tagged}
        return any(await self._ask_all(self._frames(page), "keptInPdf", wanted))

    def refuse_pasting(self, texts: Iterable[str]) -> None:
        """A field could cut it short, and the rest would not be recognised."""
        if any(value in text for text in texts for value in self._values):
            raise secret_refused("What was copied holds a secret, so it cannot be pasted", "use `fill`")

    async def unselect(self, page: Page) -> bool:
        """Before an action. True if text that the caller may have meant to copy was unselected."""
        self._plain.pop(page, None)
        if not self._redactor:
            return False
        url, known = page.url, {"secrets": self._values, "all": self._redactor.spellings()}
        answers = list(filter(None, await self._ask_all(self._frames(page), "beforeAction", known)))
        if not any(answer["shows"] for answer in answers):
            self._plain[page] = url
        return any(answer["unselected"] for answer in answers)

    def showed_none(self, page: Page) -> bool:
        """As of the latest action. A page whose form is held cannot be asked again."""
        return not self._redactor or self._plain.get(page) == page.url

    @asynccontextmanager
    async def hidden(self, page: Page, also: Sequence[str] = ()) -> AsyncIterator[None]:
        """Within it, the page draws dots for whatever holds a secret or one of `also`.

        Raises if that did not last.
        """
        if not (self._redactor or also):
            yield
            return
        async with self._picturing:
            if self._showing:
                await asyncio.wait([self._showing])
            try:
                await self._ask_all(self._frames(page), "hideSecrets", [*self._redactor.spellings(), *also])
                yield
            finally:
                # A caller that gave up on a busy page does not wait for this.
                self._showing = showing = asyncio.create_task(self._show(page))
        if not await asyncio.shield(showing):
            raise PlaywrightError("A new page came while the picture was taken, and it might show a secret")

    async def _show(self, page: Page) -> bool:
        with suppress(PlaywrightError):
            return all(await self._ask_all(self._frames(page), "showSecrets"))
        return False

    def _frames(self, page: Page) -> list[Frame]:
        return [frame for frame in page.frames if frame.url and self._may_know(frame)]

    def _may_know(self, frame: Frame) -> bool:
        url = foreign_url(frame, self._sites)
        return not url or any(secret.sites.covers(url) for secret in self._secrets)

    @staticmethod
    async def _ask_all(frames: list[Frame], question: str, argument: object = None) -> list[Any]:
        async def ask_one(frame: Frame) -> object:
            try:
                return await ask(frame, question, argument)
            except PlaywrightError:
                if frame.is_detached():
                    return False
                raise

        return await asyncio.gather(*map(ask_one, frames))

    async def _tell_new_document(self, frame: Frame) -> None:
        """A selector that is being waited for matches nothing there until this is done."""
        with suppress(PlaywrightError):
            if self._may_know(frame):
                await ask(frame, "learnSecrets", {"values": self._values, "probed": []})
