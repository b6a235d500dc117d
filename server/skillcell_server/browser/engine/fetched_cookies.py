"""Gives a context the cookies that a site set in answer to `fetch` or `download`."""

import time
from contextlib import suppress
from typing import Any

import aiohttp
from playwright.async_api import BrowserContext, Error


async def keep_cookies(context: BrowserContext, response: aiohttp.ClientResponse) -> None:
    """A redirect to a file often sets the cookie that the file needs."""
    host = response.url.raw_host or ""
    jar = aiohttp.CookieJar(unsafe=True)  # It fills in paths, and drops cookies for other domains.
    jar.update_cookies(response.cookies, response.url)
    for morsel in jar:
        shared = bool(response.cookies[morsel.key]["domain"]) and morsel["domain"] != host
        cookie: Any = {
            "name": morsel.key,
            "value": morsel.coded_value,
            "domain": "." + morsel["domain"] if shared else host,
            "path": morsel["path"],
            "secure": bool(morsel["secure"]),
            "httpOnly": bool(morsel["httponly"]),
        }
        if str(morsel["max-age"]).isdecimal():
            cookie["expires"] = time.time() + min(float(morsel["max-age"]), 400 * 86400)
        with suppress(Error):  # The browser refuses what it would have refused from a page.
            await context.add_cookies([cookie])
