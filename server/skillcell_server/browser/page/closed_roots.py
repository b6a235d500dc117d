"""Shows closed shadow roots to our page scripts. No script can find them; the DevTools protocol can."""

import asyncio
from typing import Any

from playwright.async_api import CDPSession, Frame
from playwright.async_api import Error as PlaywrightError

from skillcell_server.browser.engine.page_scripts import script
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.frames import lineage
from skillcell_server.browser.recording.durable_bodies import keep_bodies_again


async def reveal_closed_roots(frame: Frame, ticket: str) -> bool:
    """Examines the elements that target.js has put under `ticket`. True if any had a closed root."""
    devtools = await devtools_of(frame)
    try:
        worlds: list[dict[str, Any]] = []
        devtools.on("Runtime.executionContextCreated", lambda event: worlds.append(event["context"]))
        await devtools.send("Runtime.enable")
        for world in [world["id"] for world in worlds if not world["auxData"]["isDefault"]]:
            if suspects := await _suspects(devtools, world, ticket):
                return any(await asyncio.gather(*(_reveal(devtools, world, one) for one in suspects)))
        raise failed("The page changed while its element was examined, so nothing was done", "try again")
    finally:
        await devtools.detach()
        await keep_bodies_again(frame.page)


async def devtools_of(frame: Frame) -> CDPSession:
    """Only a frame in a process of its own has a session; the others share an ancestor's."""
    for one in lineage(frame):
        if one.parent_frame:
            try:
                return await frame.page.context.new_cdp_session(one)
            except PlaywrightError:
                continue
    return await frame.page.context.new_cdp_session(frame.page)


async def _call(devtools: CDPSession, world: int, *arguments: dict[str, str]) -> dict[str, Any]:
    call = {"functionDeclaration": script("bridge"), "executionContextId": world, "arguments": arguments}
    result: dict[str, Any] = (await devtools.send("Runtime.callFunctionOn", call))["result"]
    return result


async def _suspects(devtools: CDPSession, world: int, ticket: str) -> list[str]:
    try:
        listed = await _call(devtools, world, {"value": "suspects"}, {"value": ticket})
    except PlaywrightError:
        return []  # The world's frame has gone.
    if "objectId" not in listed:
        return []
    reply = await devtools.send(
        "Runtime.getProperties", {"objectId": listed["objectId"], "ownProperties": True}
    )
    return [entry["value"]["objectId"] for entry in reply["result"] if entry["name"].isdigit()]


async def _reveal(devtools: CDPSession, world: int, suspect: str) -> bool:
    node = (await devtools.send("DOM.describeNode", {"objectId": suspect, "pierce": True, "depth": 0}))[
        "node"
    ]
    for root in node.get("shadowRoots", ()):
        if root["shadowRootType"] == "closed":
            wanted = {"backendNodeId": root["backendNodeId"], "executionContextId": world}
            resolved = (await devtools.send("DOM.resolveNode", wanted))["object"]
            await _call(devtools, world, {"value": "reveal"}, {"objectId": resolved["objectId"]})
            return True
    return False
