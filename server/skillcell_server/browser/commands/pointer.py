"""Commands that use the mouse. Each goes through the `Actor`, and so through the gate."""

import re
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import SkillcellError
from skillcell_server.browser.commands.call import ActionCall
from skillcell_server.browser.commands.choosing import choose, note_choice, require_chosen
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.outcomes.choices import CHECKED, UNCHECKED
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.target import Target

_MODIFIERS = ("Shift", "Control", "Alt", "Meta", "ControlOrMeta")
_POINT = re.compile(r"(\d{1,6}(?:\.\d{1,20})?),(\d{1,6}(?:\.\d{1,20})?)")
_MAX_APPROACHES = 5
_PICK_UP_PIXELS = (3, 8, 14)
"""A library starts a drag only once the pointer has gone some way."""


async def click(call: ActionCall) -> str:
    selector, button = call.args["SELECTOR"], call.args.get("--button")
    if button not in (None, "left", "right", "middle"):
        raise call.args.misuse("--button is left, right or middle")
    count, point = call.args.number("--count", 1, 1, 10), _POINT.fullmatch(call.args["--at"])
    held: list[Any] = call.args.all("--hold")
    if not set(held).issubset(_MODIFIERS):
        raise call.args.misuse(f"--hold is one of {', '.join(_MODIFIERS)}")
    if "--at" in call.args and not point:
        raise call.args.misuse("--at takes pixels, as in 40,25")
    if button == "middle" and (held or count > 1):
        raise call.args.misuse("the middle button goes with neither --count nor --hold")

    async def act(target: Target) -> None:
        if is_plain and target.would_check is not None:
            await note_choice(call, target, [CHECKED if target.would_check else UNCHECKED])
        if target.options:
            await choose(call, target)
        elif button == "middle":
            await target.element.hover(position=target.point, timeout=call.actor.timeout_ms)
            await ask(target.element, "middleClick", target.point)
        else:
            await target.element.click(
                position=target.point,
                button="right" if button == "right" else "left",
                click_count=count,
                modifiers=held or None,
                timeout=call.actor.timeout_ms,
            )

    is_left = button in (None, "left")
    is_plain = is_left and count == 1 and not held
    at = point and {"x": float(point[1]), "y": float(point[2])}
    target = await call.actor.on_element(selector, act, pointerOnly=not is_plain, at=at)
    call.notes.clicked_link = target.is_link and is_plain
    done = f"Clicked {selector}" if is_left else f"Clicked {selector} with the {button} button"
    if target.options:
        await require_chosen(call, selector, target)
        done = f'Selected "{target.options[0].label}" (auto-routed from click on <option>)'
    return f"{done} → now at {call.actor.page_url}"


async def double_click(call: ActionCall) -> str:
    actor, selector = call.actor, call.args["SELECTOR"]
    await actor.on_element(
        selector,
        lambda target: target.element.dblclick(position=target.point, timeout=actor.timeout_ms),
        action="click",
        pointerOnly=True,
    )
    return f"Double-clicked {selector} → now at {actor.page_url}"


async def hover(call: ActionCall) -> str:
    actor, selector = call.actor, call.args["SELECTOR"]
    await actor.on_element(
        selector,
        lambda target: target.element.hover(position=target.point, timeout=actor.timeout_ms),
    )
    return f"Hovered {selector}"


async def drag(call: ActionCall) -> str:
    """Each end is judged by itself, since the place to drop on may appear only once the drag has begun."""
    source, destination = call.args["FROM"], call.args["TO"]
    carried: list[Target] = []

    async def pick_up(target: Target) -> None:
        with suppress(PlaywrightError):  # The script that makes a list sortable often comes last.
            await target.frame.wait_for_load_state("load", timeout=call.actor.timeout_ms)
        await target.element.hover(position=target.point, timeout=call.actor.timeout_ms)
        await ask(target.element, "beginDrag")
        if carried:  # The gate stopped the last press, and the button is still down.
            await _put_back(carried.pop())
            raise failed(f"{source} changed as it was picked up, so nothing was done", "try again")
        x, y = await _position(target)
        carried.append(target)
        await target.frame.page.mouse.down()
        await call.waiter.until_idle(target.frame, after_scroll=False)
        for pixels in _PICK_UP_PIXELS:
            await target.frame.page.mouse.move(x + pixels, y)
        await call.waiter.until_idle(target.frame)

    async def drop(target: Target) -> None:
        await _carry_to(call, target)
        carried.clear()
        await target.frame.page.mouse.up()

    try:
        await call.actor.on_element(source, pick_up, settle=False, action="click", pointerOnly=True)
        call.deadline.restart()
        target = await call.actor.on_element(destination, drop, action="drop")
    finally:
        if carried:
            await _put_back(carried[0])
    if not (call.waiter.saw_write or call.waiter.navigated or await ask(target.frame, "dragHadEffect")):
        raise failed(
            f"Dragging {source} to {destination} changed nothing on the page",
            "the item may have a handle to drag it by, or the place may not take it",
        )
    return f"Dragged {source} to {destination}"


async def _carry_to(call: ActionCall, target: Target) -> None:
    for _ in range(_MAX_APPROACHES):
        scrolling = await ask(target.element, "scrolling", {"point": target.point})
        x, y = await _position(target)
        # The page may scroll away while this is measured, and back once the pointer is at its other edge.
        is_sure = await ask(target.element, "scrolling", False) == scrolling
        # The first move only enters the place, and a list makes room for the item after the second.
        for short in (2, 1, 0):
            await target.frame.page.mouse.move(x - short, y)
            await call.waiter.until_idle(target.frame)
        if is_sure and await ask(target.element, "scrolling", False) == scrolling:
            # It may have scrolled away and back during the moves, so that the place was not yet entered.
            await target.frame.page.mouse.move(x, y)
            return
    raise failed("The page kept scrolling during the drag, so nothing was dropped", "try a larger `viewport`")


async def _position(target: Target) -> tuple[float, float]:
    """In the tab's viewport."""
    box = await target.element.bounding_box()
    if box is None:
        raise failed(f'"{target.name[:80]}" was hidden during the drag', "`snapshot` shows what is there now")
    point = target.point or {"x": box["width"] / 2, "y": box["height"] / 2}
    return box["x"] + point["x"], box["y"] + point["y"]


async def _put_back(source: Target) -> None:
    """Ends a drag that must not be finished."""
    page = source.frame.page
    with suppress(PlaywrightError, SkillcellError):
        await ask(source.frame, "swallowClicks", True)
        await page.keyboard.press("Escape")
        await ask(source.element, "scrolling", {"point": source.point})
        await page.mouse.move(*await _position(source))
    with suppress(PlaywrightError):
        await page.mouse.up()
        await ask(source.frame, "swallowClicks", False)
