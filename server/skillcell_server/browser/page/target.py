"""What an action would really reach, as target.js sees it."""

from dataclasses import dataclass
from typing import Any

from playwright.async_api import Frame, Locator, Position

from skillcell_server.browser.engine.page_scripts import SCRIPT_TIMEOUT_MS, ask, find
from skillcell_server.browser.page.closed_roots import reveal_closed_roots
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.page.frames import lineage, require_own, site_url
from skillcell_server.policy.gate import Effect, FormField
from skillcell_server.policy.gate_setting import Setting
from skillcell_server.policy.sites import Sites

_MAX_CLOSED_DEPTH = 16


@dataclass(frozen=True)
class TextField:
    name: str
    is_password: bool
    is_masked: bool
    """Of type password right now. A "show password" button changes that."""
    holds_secret: bool
    single_line: bool
    is_editor: bool


@dataclass(frozen=True)
class SelectOption:
    position: int
    label: str
    value: str


@dataclass(frozen=True)
class Target:
    frame: Frame
    pin: str
    element: Locator
    """Pinned: this very element, or an error."""
    shown: Locator
    """What the person sees marked: for Enter in a field, the button that it presses."""
    name: str
    origin: str
    effect: Effect
    fingerprint: str
    """Differs if anything that a person's yes rested on has changed."""
    obstacle: str | None
    """Why it cannot be acted on yet."""
    is_frame: bool
    is_link: bool
    guarded: bool
    """The page script will stop the action if the target changes before it lands."""
    point: Position | None
    options: list[SelectOption]
    """What to choose, when `element` is a <select>."""
    rivals: list[SelectOption]
    """Other options that the caller's words fit."""
    scrolled: bool
    """This look scrolled it into view, and the page has yet to react."""
    reused: bool
    """Since the look that scrolled, the selector has come to match another item."""
    dialog_took_focus: bool
    may_pass_focus: bool
    """One more character may make the page move the focus to another field."""
    would_check: bool | None
    """Whether a click would leave it checked, if it is a checkbox or a radio button."""
    field: TextField | None


async def find_target(
    frame: Frame,
    scope: Frame | Locator,
    sites: Sites,
    how: dict[str, Any],
    timeout_ms: float = SCRIPT_TIMEOUT_MS,
) -> Target:
    for _ in range(_MAX_CLOSED_DEPTH):
        seen = await ask(scope, "target", how, timeout_ms)
        # After the look, since the frame may have moved to another site while we waited for the element.
        require_own(frame, sites)
        if not (seen["ticket"] and await reveal_closed_roots(frame, seen["ticket"])):
            return await _target(frame, seen)
    raise failed("The element lies too deep in closed shadow roots to tell what it is")


async def _target(frame: Frame, seen: dict[str, Any]) -> Target:
    effect = Effect(
        urls=[site_url(one) for one in lineage(frame)],
        names=seen["names"],
        submitter_names=seen["submitterNames"],
        submitted_fields=[FormField(*field) for field in seen["fields"]],
        in_alertdialog=seen["inAlertdialog"] or await _framed_in_alertdialog(frame),
        setting=Setting(**seen["setting"]),
    )
    return Target(
        frame=frame,
        pin=seen["pin"],
        element=find(frame, "pinned", seen["pin"]),
        shown=find(frame, "pinned", seen["shownPin"]),
        name=seen["name"],
        origin=seen["origin"],
        effect=effect,
        fingerprint=seen["fingerprint"],
        obstacle=seen["obstacle"],
        is_frame=seen["isFrame"],
        is_link=seen["isLink"],
        guarded=seen["guarded"],
        point=seen["point"],
        options=[SelectOption(*option) for option in seen["options"]],
        rivals=[SelectOption(*option) for option in seen["rivals"]],
        scrolled=seen["scrolled"],
        reused=seen["reused"],
        dialog_took_focus=seen["dialogTookFocus"],
        may_pass_focus=seen["mayPassFocus"],
        would_check=seen["wouldCheck"],
        field=seen["field"] and TextField(*seen["field"]),
    )


async def frame_inside(element: Locator) -> Frame | None:
    handle = await element.element_handle(timeout=SCRIPT_TIMEOUT_MS)
    try:
        return await handle.content_frame()
    finally:
        await handle.dispose()


async def _framed_in_alertdialog(frame: Frame) -> bool:
    for inner in lineage(frame):
        if outer := inner.parent_frame:
            for pin in await ask(outer, "framesInAlertdialogs"):
                if await frame_inside(find(outer, "pinned", pin)) is inner:
                    return True
    return False
