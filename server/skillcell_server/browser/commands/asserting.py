"""`expect` and `read`: Playwright's own assertions and reads, for scripts that were written for it."""

import asyncio
import json
import re
import time
import warnings
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Locator
from playwright.async_api import expect as playwright_expect

from skillcell.errors import SkillcellError
from skillcell_server.browser.commands.call import Call, as_json
from skillcell_server.browser.engine.page_scripts import ask, find
from skillcell_server.browser.page.failures import explain, failed
from skillcell_server.browser.page.frames import require_own
from skillcell_server.policy.secret_fields import secret_refused
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.secrets.secret import REDACTED

_STATES = ("attached", "visible", "hidden", "enabled", "disabled", "editable", "checked", "focused", "empty")
_PATTERN = re.Pattern
# Playwright's assertion, and the kinds of value that it takes.
_COMPARISONS: dict[str, tuple[str, tuple[type, ...]]] = {
    "text": ("to_have_text", (str, _PATTERN, list)),
    "contains": ("to_contain_text", (str, _PATTERN, list)),
    "value": ("to_have_value", (str, _PATTERN)),
    "values": ("to_have_values", (list,)),
    "attribute": ("to_have_attribute", (str, _PATTERN)),
    "class": ("to_have_class", (str, _PATTERN, list)),
    "count": ("to_have_count", (int,)),
    "aria": ("to_match_aria_snapshot", (str,)),
}
_PAGE_CHECKS = ("url", "title")
_PROPERTIES = ("count", "text-content", "inner-text", "value", "attribute", "title")
_REGEX_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL}
_HOLDS_SECRET = "The element holds a secret"  # comparing.js throws this.
_MAX_VALUE_LENGTH = 200_000
_MAX_PATTERNS_LENGTH = 4096  # They are compiled on the event loop.
_SHOWN_LENGTH = 300
_POLL_SECONDS = 0.05


async def expect(call: Call) -> str:
    check, args = call.args["CHECK"], call.args
    milliseconds = args.number("--timeout", 5000, 1, 300_000)
    call.state.deadline.restart(milliseconds / 1000)
    if check not in (*_STATES, *_COMPARISONS, *_PAGE_CHECKS):
        raise args.misuse(f"CHECK is one of {', '.join([*_STATES, *_COMPARISONS, *_PAGE_CHECKS])}")
    for name, wanted in (
        ("SELECTOR", check not in _PAGE_CHECKS),
        ("--value", check not in _STATES),
        ("--name", check == "attribute"),
    ):
        if (name in args) != wanted:
            raise args.misuse(f"`{check}` {'needs' if wanted else 'takes no'} {name}")
    for flag, checks in (
        ("--inner-text", ("text", "contains")),
        ("--ignore-case", ("text", "contains", "attribute")),
    ):
        if flag in args and check not in checks:
            raise args.misuse(f"`{check}` takes no {flag}")
    found = await (_differing_page if check in _PAGE_CHECKS else _differing_element)(call, milliseconds)
    if found is None:
        return "As expected"
    said = " ".join(filter(None, ["not" * ("--not" in args), check, args["--name"], args["--value"]]))
    raise failed(
        f"Expected {args.get('SELECTOR') or 'the page'}: {_shown(call, said)}. "
        f"After {milliseconds / 1000:g} s it has: {_shown(call, found)}"
    )


def _shown(call: Call, text: str) -> str:
    return " ".join(call.state.redactor.text(text).split())[:_SHOWN_LENGTH]


def _value(call: Call, kinds: tuple[type, ...]) -> Any:
    room = _MAX_PATTERNS_LENGTH

    def pattern(fields: dict[str, Any]) -> re.Pattern[str]:
        nonlocal room
        if (room := room - len(fields["regex"])) < 0:
            raise ValueError(f"its patterns have over {_MAX_PATTERNS_LENGTH} characters")
        flags = reduce(or_, (_REGEX_FLAGS[letter] for letter in fields.get("flags", "")), re.NOFLAG)
        with warnings.catch_warnings(action="ignore"):
            return re.compile(fields["regex"], flags)

    if len(call.args["--value"]) > _MAX_VALUE_LENGTH:
        raise call.args.misuse(f"--value has over {_MAX_VALUE_LENGTH:,} characters")
    try:
        value = json.loads(call.args["--value"], object_hook=pattern)
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError, re.error) as error:
        example = '"Paid", or {"regex": "^Paid", "flags": "ims"}'
        raise call.args.misuse(f"--value is JSON such as {example}: {_shown(call, str(error))}") from None
    items = value if isinstance(value, list) else []
    if type(value) not in kinds or not all(isinstance(item, str | re.Pattern) for item in items):
        raise call.args.misuse(f"`{call.args['CHECK']}` cannot be compared with that kind of --value")
    return value


async def _differing_element(call: Call, milliseconds: int) -> str | None:
    """What the element has, if that is not what was expected."""
    check, args, frame = call.args["CHECK"], call.args, call.tab.frame
    method, values = f"to_be_{check}", []
    if check in _COMPARISONS:
        method, kinds = _COMPARISONS[check]
        values = [*args.all("--name"), _value(call, kinds)]
    if check in _STATES or check == "count":
        element = await call.tab.locate(args["SELECTOR"])
    else:
        element = await _without_secrets(call, shows_passwords=check in ("value", "aria"))
    options = {"ignore_case": "--ignore-case" in args, "use_inner_text": "--inner-text" in args}
    assertion = getattr(playwright_expect(element), "not_" * ("--not" in args) + method)
    try:
        await assertion(*values, timeout=milliseconds, **{name: True for name, on in options.items() if on})
    except AssertionError as error:
        require_own(frame, call.tab.sites)
        # The call log quotes other parts of the page.
        said = str(error).rpartition("\nActual value: ")[2].partition("\nCall log:")[0]
        said = re.split(r"\nAria snapshot:", said)[0]
        actual, _, cause = said.partition("\nError: ")
        if cause and not cause.startswith("element(s) not found"):
            raise _explained(call, PlaywrightError(cause)) from None
        return "no element" if cause else actual
    return None


async def _without_secrets(call: Call, *, shows_passwords: bool) -> Locator:
    """The caller knows the passwords that it typed, and no others."""
    redact = call.state.redactor.text
    unknown = shows_passwords and any(redact(one) == one for one in await call.passwords())
    how = {"everywhere": call.args.get("CHECK") == "aria", "hasUnknownPassword": unknown}
    return find(await call.tab.locate(call.args["SELECTOR"], always_masked=True), "withoutSecrets", how)


def _explained(call: Call, error: PlaywrightError) -> SkillcellError:
    if _HOLDS_SECRET in error.message.partition("\n")[0]:
        message = f"`{call.name}` cannot look into {call.args['SELECTOR']} while that could show a secret"
        return secret_refused(message, "choose an element that holds no secret and no password")
    return explain(call.name, error, call.state.redactor.text(error.message))


async def _differing_page(call: Call, milliseconds: int) -> str | None:
    page, expected = call.tab.page, _value(call, (str, _PATTERN))
    is_url, due, actual = call.args["CHECK"] == "url", time.monotonic() + milliseconds / 1000, "no answer"
    while True:
        with suppress(PlaywrightError):  # The page may be navigating.
            actual = call.state.secrets.hide(page.url if is_url else await page.title())
            if isinstance(expected, str):
                fits = actual == (expected if is_url else " ".join(expected.split()))
            else:
                flags = "".join(letter for letter, flag in _REGEX_FLAGS.items() if expected.flags & flag)
                # A pattern that never ends must not hold the server, so it runs in the page.
                fits = await ask(page.main_frame, "fitsPattern", [actual, expected.pattern, flags])
            if fits != ("--not" in call.args):
                return None
        if time.monotonic() > due:
            return actual
        await asyncio.sleep(_POLL_SECONDS)


async def read(call: Call) -> str:
    name, args = call.args["PROPERTY"], call.args
    if name not in _PROPERTIES:
        raise args.misuse(f"PROPERTY is one of {', '.join(_PROPERTIES)}")
    for word, wanted in (("SELECTOR", name != "title"), ("--name", name == "attribute")):
        if (word in args) != wanted:
            raise args.misuse(f"`{name}` {'needs' if wanted else 'takes no'} {word}")
    if "--all" in args and name not in ("text-content", "inner-text"):
        raise args.misuse(f"`{name}` takes no --all")
    if name == "title":
        return as_json(await call.tab.page.title())
    if name == "count":
        return as_json(await (await call.tab.locate(args["SELECTOR"])).count(), own_keys=True)
    try:
        return as_json(await _property(call, name, await _without_secrets(call, shows_passwords=False)))
    except PlaywrightError as error:
        if _HOLDS_SECRET in error.message:
            raise _explained(call, error) from None
        raise


async def _property(call: Call, name: str, element: Locator) -> object:
    timeout = call.state.options.element_seconds * 1000
    if "--all" in call.args:
        collecting = find(element, "collect", name)
        return await ask(collecting, "collected", None, timeout) if await element.count() else []
    await call.element(call.args["SELECTOR"])
    if name == "value":
        value, passwords = await element.input_value(timeout=timeout), await call.passwords()
        return REDACTED if value in passwords else Redactor(passwords).text(value)
    if name == "attribute":
        return await element.get_attribute(call.args["--name"], timeout=timeout)
    return await (element.inner_text if name == "inner-text" else element.text_content)(timeout=timeout)
