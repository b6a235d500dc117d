"""Where `fetch` and `download` find a session's cookies, and keep those that a site sets."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from playwright.async_api import BrowserContext, Error

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.cookies import goes_to, has_expired

Cookie = Mapping[str, Any]  # In the shape of Playwright's storage state.

_MAX_ADDED = 3000


class CookieStore(Protocol):
    async def cookies(self, url: str | None = None) -> Sequence[Cookie]:
        """Those that a request to `url` carries, or else all."""

    async def keep(self, cookie: Cookie) -> None:
        """One that has expired removes its namesake."""


class BrowserCookies:
    def __init__(self, context: BrowserContext) -> None:
        self._context = context

    async def cookies(self, url: str | None = None) -> Sequence[Cookie]:
        return await self._context.cookies(url)

    async def keep(self, cookie: Any) -> None:
        with suppress(Error):  # The browser refuses what it would have refused from a page.
            await self._context.add_cookies([cookie])


class MemoryCookies:
    """For a session with no browser. A cookie that no site replaces stays exactly as it was loaded."""

    def __init__(self) -> None:
        self._held: dict[tuple[object, ...], Cookie] = {}
        self._room = _MAX_ADDED

    def load(self, cookies: Iterable[Cookie]) -> None:
        self._held = {_identity(cookie): cookie for cookie in cookies}
        self._room = len(self._held) + _MAX_ADDED

    async def cookies(self, url: str | None = None) -> Sequence[Cookie]:
        now = time.time()
        alive = (cookie for cookie in self._held.values() if not has_expired(cookie, now))
        if url is None:
            return list(alive)
        return sorted((one for one in alive if goes_to(one, url)), key=lambda one: -len(one["path"]))

    async def keep(self, cookie: Cookie) -> None:
        identity = _identity(cookie)
        if has_expired(cookie, time.time()):
            self._held.pop(identity, None)
        elif identity in self._held or len(self._held) < self._room:
            self._held[identity] = cookie
        else:
            raise SkillcellError(Reason.TOO_LARGE, f"The site has set over {_MAX_ADDED:,} cookies in one run")


def _identity(cookie: Cookie) -> tuple[object, ...]:
    partition = cookie.get("partitionKey") and (cookie["partitionKey"], cookie.get("_crHasCrossSiteAncestor"))
    return cookie["domain"], cookie["path"], cookie["name"], partition or None
