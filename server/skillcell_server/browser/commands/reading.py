"""Reading a page."""

import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Locator

from skillcell_server.browser.commands.call import Call, as_json
from skillcell_server.browser.engine.page_scripts import SCRIPT_TIMEOUT_MS, ask
from skillcell_server.browser.engine.page_source import whole_source
from skillcell_server.browser.page.elements import body_of
from skillcell_server.policy.sites import shown_url
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.secrets.secret import REDACTED

_MEDIA_KINDS = ("images", "videos", "audio")
_DATA_KEYS = {"--jsonld": "jsonLd", "--og": "openGraph", "--twitter": "twitterCards", "--meta": "meta"}
_USUAL_PROPERTIES = (
    *("display", "position", "width", "height", "color", "background-color"),
    *("font-family", "font-size", "font-weight", "line-height", "opacity", "overflow", "z-index"),
)
_STATES: dict[str, Callable[[Locator], Awaitable[bool]]] = {
    "visible": Locator.is_visible,
    "hidden": Locator.is_hidden,
    "enabled": Locator.is_enabled,
    "disabled": Locator.is_disabled,
    "checked": Locator.is_checked,
    "editable": Locator.is_editable,
    "focused": lambda element: ask(element, "isFocused"),
}


def _warn_of_error_page(call: Call) -> None:
    """Such a page is worth reading, so this is no error. It says so once, and asks the browser nothing."""
    tab = call.tab
    (url, status), tab.last_load = tab.last_load, ("", 0)
    if status >= 400 and url == tab.frame.url:
        call.warn(f"`{call.name}` read an error page: {shown_url(url)} answered HTTP {status}")


async def html(call: Call) -> str:
    _warn_of_error_page(call)
    if "--shadow" in call.args:
        return str(await ask(await call.scope(call.args.get("SELECTOR")), "drawnHtml"))
    if (selector := call.args.get("SELECTOR")) is not None:
        return await call.once_there(selector, lambda element, ms: element.inner_html(timeout=ms))
    while True:
        try:
            return await whole_source(call.tab.frame)
        except PlaywrightError as error:
            if "the page is navigating" not in error.message:
                raise
        # The page has sent itself somewhere else. The command's deadline ends a loop of that.
        await call.tab.frame.wait_for_load_state("domcontentloaded")


async def text(call: Call) -> str:
    _warn_of_error_page(call)
    if (selector := call.args.get("SELECTOR")) is None:
        return str(await ask(call.tab.frame, "text"))
    return str(await call.once_there(selector, lambda element, ms: ask(element, "text", None, ms)))


async def links(call: Call) -> str:
    _warn_of_error_page(call)
    return "\n".join(f"{label} → {url}" for label, url in await ask(call.tab.frame, "links"))


async def forms(call: Call) -> str:
    return as_json(await ask(call.tab.frame, "forms"), own_keys=True)


async def accessibility(call: Call) -> str:
    tree = await body_of(call.tab.frame).aria_snapshot(timeout=SCRIPT_TIMEOUT_MS)
    passwords = await call.passwords()
    tree = Redactor(passwords).text(tree)
    for password in passwords:
        tree = re.sub(rf'(?m)(?<=: )"?{re.escape(password)}"?$', REDACTED, tree)
    return tree


async def _about_element(call: Call, question: str, argument: object, render: Callable[[Any], str]) -> str:
    """No match is an answer here and not an error, as in gstack."""
    element = await call.tab.locate(call.args["SELECTOR"])
    if not await element.count():
        return f"Element not found: {call.args['SELECTOR']}"
    return render(await ask(element.first, question, argument))


async def attrs(call: Call) -> str:
    return await _about_element(call, "attributes", None, as_json)


async def css(call: Call) -> str:
    return await _about_element(call, "css", call.args["PROPERTY"], str)


async def is_in_state(call: Call) -> str:
    state, selector = call.args["STATE"], call.args["SELECTOR"]
    if state not in _STATES:
        raise call.args.misuse(f"STATE is one of {', '.join(_STATES)}")
    element = await (call.tab.locate if state in ("visible", "hidden") else call.element)(selector)
    return json.dumps(await _STATES[state](element))


async def media(call: Call) -> str:
    kinds = [kind for kind in _MEDIA_KINDS if f"--{kind}" in call.args] or _MEDIA_KINDS
    return as_json(await ask(await call.scope(call.args.get("SELECTOR")), "media", kinds), own_keys=True)


async def data(call: Call) -> str:
    _warn_of_error_page(call)
    found = await ask(call.tab.frame, "data")
    keys = [key for flag, key in _DATA_KEYS.items() if flag in call.args] or found
    return as_json({key: found[key] for key in keys})


async def perf(call: Call) -> str:
    timings = await ask(call.tab.frame, "timings") or {}
    lines = [f"{stage:<12} {max(0, round(milliseconds))}ms" for stage, milliseconds in timings.items()]
    return "\n".join(lines) or "No navigation timing data available."


async def inspect(call: Call) -> str:
    if "--history" in call.args:
        return "(no style modifications)"
    if (selector := call.args.get("SELECTOR")) is None:
        raise call.args.misuse("SELECTOR is missing")
    found = await ask(
        await call.element(selector), "inspect", None if "--all" in call.args else _USUAL_PROPERTIES
    )
    sections = {
        "Box Model": [f"{name}: {sides}" for name, sides in found["box"].items()],
        f"Matched Rules ({len(found['rules'])})": found["rules"],
        "Computed Styles": [f"{name}: {value}" for name, value in found["styles"].items()],
    }
    width, height = found["size"]
    head = f"Element: <{found['tag']}>\nSelector: {selector}\nDimensions: {width} x {height}"
    return "\n\n".join([head, *("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items())])
