"""Bounds on a download that a page starts by itself."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Download, Error

MAX_DOWNLOAD_BYTES = 100 * 1024 * 1024
DOWNLOAD_SECONDS = 120
_SIZE_CHECK_SECONDS = 0.05


async def discard(download: Download) -> None:
    with suppress(Error):
        await download.cancel()
        await download.delete()


async def finish_within_bounds(download: Download, work_dir: Path, recorded: Awaitable[None] | None) -> None:
    """Cancels one that is too large or slow. A remote browser's container caps its own disk."""
    ended = asyncio.gather(download.failure(), *filter(None, [recorded]), return_exceptions=True)
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    while (await asyncio.wait([ended], timeout=_SIZE_CHECK_SECONDS))[1]:
        if time.monotonic() > deadline or _largest_partial_file(work_dir) > MAX_DOWNLOAD_BYTES:
            with suppress(Error):
                await download.cancel()


def _largest_partial_file(work_dir: Path) -> int:
    """Playwright does not say which file is whose, so one that is too large ends those beside it too."""
    largest = 0
    for path in work_dir.glob("chromium-*/*.crdownload"):
        with suppress(OSError):
            largest = max(largest, path.stat().st_size)
    return largest
