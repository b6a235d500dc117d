"""`frame --with`: entering the one frame in which a selector matches."""

import asyncio
import time
from collections.abc import Sequence

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.page.failures import element_missing, failed
from skillcell_server.browser.page.frames import foreign_url, require_own
from skillcell_server.browser.page.target import frame_inside

_POLL_SECONDS = 0.1


async def enter_frame_with(call: Call) -> str:
    """Of several selectors, each but the last names an iframe to go into. The main frame counts too."""
    tab, selectors = call.tab, call.args.all("--with")
    seconds = (
        call.args.number("--timeout", round(call.state.options.element_seconds * 1000), 0, 300_000) / 1000
    )
    call.state.deadline.restart(seconds)
    due = time.monotonic() + seconds
    try:
        found = await _frames_with(call, selectors)
        while not found and time.monotonic() < due:
            await asyncio.sleep(_POLL_SECONDS)
            found = await _frames_with(call, selectors)
    finally:
        tab.enter(None)
    if len(found) > 1:
        raise failed(f"Selector matched elements in {len(found)} frames.", "name the iframe itself")
    if not found:
        for frame in tab.page.frames:  # It may be in one that cannot be searched.
            require_own(frame, tab.sites)
        if seconds:
            raise element_missing("frame", selectors[-1], seconds, "no frame has")
    if not found or not found[0].parent_frame:
        return "Switched to main frame"
    tab.enter(found[0])
    return f"Switched to frame: {found[0].url}"


async def _frames_with(call: Call, selectors: Sequence[str]) -> list[Frame]:
    found = []
    for frame in call.tab.page.frames:
        try:
            found.append(await _follow(call, frame, selectors))
        except PlaywrightError:
            if not frame.is_detached():
                raise
    return list(dict.fromkeys(filter(None, found)))


async def _follow(call: Call, frame: Frame | None, selectors: Sequence[str]) -> Frame | None:
    if not frame or not frame.url or frame.is_detached() or foreign_url(frame, call.tab.sites):
        return None
    call.tab.enter(frame)
    element = await call.tab.locate(selectors[0])
    if not await element.count():
        return None
    return await _follow(call, await frame_inside(element), selectors[1:]) if selectors[1:] else frame
