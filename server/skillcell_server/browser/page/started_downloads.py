"""Downloads that a page starts by itself, as for an Export button, until a command takes them."""

import asyncio
import tempfile
from pathlib import Path

from playwright.async_api import Download

from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.engine.downloads import DOWNLOAD_SECONDS, MAX_DOWNLOAD_BYTES, discard
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.frames import foreign_url
from skillcell_server.policy.site_rules import may_read_part

_MOST_WAITING = 4


class StartedDownloads:
    def __init__(self, guarded: GuardedContext) -> None:
        self._sites = guarded.sites
        self._waiting: asyncio.Queue[tuple[Download, asyncio.Task[None]]] = asyncio.Queue()
        guarded.claim_download = self._claim

    def __len__(self) -> int:
        return self._waiting.qsize()

    async def take(self, seconds: float) -> tuple[Download, bytes]:
        """The next one and its content. It has `seconds` to begin."""
        try:
            download, finishing = await asyncio.wait_for(self._waiting.get(), seconds)
        except TimeoutError:
            message = f"Operation timed out: save-download: no download began in {seconds:g} s"
            raise failed(message, "`click` what starts it first") from None
        try:
            await asyncio.shield(finishing)
            return download, await _content_of(download)
        finally:
            await discard(download)

    def _claim(self, download: Download, finishing: asyncio.Task[None]) -> bool:
        foreign = any(foreign_url(frame, self._sites) for frame in download.page.frames)
        own = may_read_part(download.url, self._sites, has_foreign_frames=foreign)
        if claimed := own and len(self) < _MOST_WAITING:
            self._waiting.put_nowait((download, finishing))
        return claimed


async def _content_of(download: Download) -> bytes:
    limits = f"a download is at most {MAX_DOWNLOAD_BYTES:,} bytes and {DOWNLOAD_SECONDS} s"
    if await download.failure():
        raise failed("The download broke off, or was cut off", limits)
    with tempfile.TemporaryDirectory(prefix="skillcell-download-") as folder:
        copy = Path(folder, "download")
        await download.save_as(copy)  # Unlike `path`, this works with a remote browser too.
        if copy.stat().st_size > MAX_DOWNLOAD_BYTES:
            raise failed("The download is too large", limits)
        return await asyncio.to_thread(copy.read_bytes)
