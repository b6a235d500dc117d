"""What a profile keeps of a guarded session once a script has run: only cookies that a site set.

Otherwise a script could leave work in storage, for a later run's untouched page to send.
"""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Error, Response

from skillcell_server.profiles.state import Item, ProfileState, StateKey

_MAX_COOKIES = 5000
_HEADER_SECONDS = 3


class AfterScript:
    def __init__(self, context: BrowserContext, before: ProfileState) -> None:
        self._before = before
        self._set: dict[tuple[str, str], str] = {}  # The latest value, by the sender's host and the name.
        self._reading: set[asyncio.Task[None]] = set()
        context.on("response", self._arrived)

    async def kept(self, now: ProfileState) -> ProfileState:
        if self._reading:
            await asyncio.wait(self._reading, timeout=_HEADER_SECONDS)
        items = dict(self._before.items)
        for key in {*items, *now.items}:
            cookie = now.items.get(key)
            if not key.is_cookie or not self._by_site(key, cookie):
                continue
            if cookie:
                items[key] = cookie
            else:
                del items[key]
        return ProfileState(items)

    def note(self, url: str, set_cookie: str) -> None:
        name, _, value = set_cookie.partition(";")[0].partition("=")
        sent = (urlsplit(url).hostname or "", name.strip())
        if sent in self._set or len(self._set) < _MAX_COOKIES:
            self._set[sent] = value.strip()

    def _by_site(self, key: StateKey, cookie: Item | None) -> bool:
        """`cookie` is None if it has gone. No script can set or remove an HttpOnly cookie."""
        if (cookie or self._before.items[key]).get("httpOnly"):
            return True
        domain = key.place.strip("[]")
        return any(
            name == key.name
            and (host == domain or (domain.startswith(".") and f".{host}".endswith(domain)))
            and (cookie is None or cookie["value"] == value)
            for (host, name), value in self._set.items()
        )

    def _arrived(self, response: Response) -> None:
        task = asyncio.create_task(self._read(response))
        self._reading.add(task)
        task.add_done_callback(self._reading.discard)

    async def _read(self, response: Response) -> None:
        with suppress(Error):
            for set_cookie in await response.header_values("set-cookie"):
                self.note(response.url, set_cookie)
