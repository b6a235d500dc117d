"""Downloads that a page starts by itself, as for an Export button, until a command takes them."""

import asyncio
import tempfile
from pathlib import Path

from playwright.async_api import Download, Page

from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.failures import failed
from skillcell_server.browser.frames import foreign_url

_MOST_WAITING = 100


class StartedDownloads:
    def __init__(self, guarded: GuardedContext) -> None:
        self._sites = guarded.sites
        self._waiting: asyncio.Queue[Download] = asyncio.Queue()
        self._watch(guarded.page)
        guarded.context.on("page", self._watch)

    def __len__(self) -> int:
        return self._waiting.qsize()

    async def next(self, seconds: float) -> Download:
        try:
            return await asyncio.wait_for(self._waiting.get(), seconds)
        except TimeoutError:
            raise failed(
                f"Operation timed out: save-download: no download began in {seconds:g} s",
                "`click` what starts it first",
            ) from None

    def _watch(self, page: Page) -> None:
        page.on("download", self._began)

    def _began(self, download: Download) -> None:
        if download.url.startswith("data:"):  # It has no site, so any frame could have made it.
            own = not any(foreign_url(frame, self._sites) for frame in download.page.frames)
        else:
            own = self._sites.covers(download.url.removeprefix("blob:"))
        if own and len(self) < _MOST_WAITING:
            self._waiting.put_nowait(download)


async def content_of(download: Download, max_bytes: int) -> bytes:
    with tempfile.TemporaryDirectory(prefix="skillcell-download-") as folder:
        copy = Path(folder, "download")
        await download.save_as(copy)  # Unlike `path`, this works with a remote browser too.
        await download.delete()
        if (size := copy.stat().st_size) > max_bytes:
            raise failed(f"The download is {size:,} bytes, over the limit of {max_bytes:,}")
        return await asyncio.to_thread(copy.read_bytes)
