"""Leaves out the IndexedDB records that cannot be saved, such as a `CryptoKey` or a `Blob`.

They would come back as empty objects. A site can make up for a missing record, but not for a broken one.
"""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error

from skillcell_server.browser.engine.page_scripts import script
from skillcell_server.profiles.state import Item
from skillcell_server.profiles.tab_storage import origin_of

_LOOK_SECONDS = 10
_EMPTY_OBJECT = re.compile(r'\["o"\]|"o": \[\]')  # As Playwright's releases encode one.

OnUnkept = Callable[[str, list[str]], None]
"""Takes an origin, and the kinds of value that were left out."""


async def drop_unkeepable(context: BrowserContext, item: Item, on_unkept: OnUnkept) -> None:
    """`item` is one origin's storage, as just read from this context."""
    stores = {(each["name"], store["name"]): store for each in item["indexedDB"] for store in each["stores"]}
    if not any(_may_be_broken(record) for store in stores.values() for record in store["records"]):
        return
    with suppress(Error, TimeoutError, ValueError, TypeError):  # A page can answer anything.
        found = await asyncio.wait_for(_find(context, item["origin"]), _LOOK_SECONDS)
        lost = {(database, store, position): str(kind) for database, store, position, kind in found}
        for place, store in stores.items():
            store["records"] = [one for at, one in enumerate(store["records"]) if (*place, at) not in lost]
        if lost:
            on_unkept(item["origin"], sorted({kind[:40] for kind in lost.values()})[:5])


def _may_be_broken(record: Item) -> bool:
    return "valueEncoded" in record and bool(_EMPTY_OBJECT.search(json.dumps(record["valueEncoded"])))


async def _find(context: BrowserContext, origin: str) -> Any:
    for page in context.pages:
        if origin_of(page.url) == origin:
            return await page.evaluate(script("unkeepable"))
    async with await context.new_page() as blank:
        await blank.route("**", lambda route: route.fulfill(content_type="text/html", body=""))
        await blank.goto(origin)
        return await blank.evaluate(script("unkeepable"))
