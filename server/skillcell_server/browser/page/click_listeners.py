"""Shows our page scripts which elements listen for clicks. No script can tell; the DevTools protocol can."""

import json
import secrets
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell_server.browser.engine.page_scripts import ask, script
from skillcell_server.browser.page.closed_roots import devtools_of
from skillcell_server.browser.recording.durable_bodies import keep_bodies_again


async def reveal_click_listeners(frame: Frame) -> None:
    signal = f"skillcell-{secrets.token_hex(8)}"
    origin = await ask(frame, "awaitListeners", signal)
    source = f"(\n{script('listeners')})({json.dumps(signal)}, getEventListeners)"
    devtools = await devtools_of(frame)
    try:
        places: list[dict[str, int]] = [{}]
        if frame.parent_frame:
            worlds: list[dict[str, Any]] = []
            devtools.on("Runtime.executionContextCreated", lambda event: worlds.append(event["context"]))
            await devtools.send("Runtime.enable")
            # A frame that its parent wrote has no origin of its own here.
            own = [one for one in worlds if one["auxData"]["isDefault"] and one["origin"] in (origin, "://")]
            places = [{"contextId": world["id"]} for world in own]
        for place in places:
            with suppress(PlaywrightError):  # Another frame has gone.
                await devtools.send(
                    "Runtime.evaluate", {"expression": source, "includeCommandLineAPI": True, **place}
                )
    finally:
        await devtools.detach()
        await keep_bodies_again(frame.page)
