"""Playwright's errors, as ours."""

import re

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page
from playwright.async_api import TimeoutError as PlaywrightTimeout

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.network.client_certificates import certificate_wanted, with_possible_cause

_MAX_CAUSE_LENGTH = 300
_BAD_SELECTOR = re.compile(
    r"while parsing|is not a valid|Unknown engine|Malformed|Unknown attribute"
    r"|selector cannot be|Invalid regular"
)
_SERVICE_WORKER = re.compile(r"service ?worker|when fetching the script", re.IGNORECASE)
SERVICE_WORKER_NOTE = "The page may be waiting for its service worker, and skillcell runs none"


def failed(message: str, hint: str = "") -> SkillcellError:
    return SkillcellError(Reason.COMMAND_FAILED, message, hint)


def element_missing(
    command: str, selector: str, seconds: float, why: str = "no element matches"
) -> SkillcellError:
    return SkillcellError(
        Reason.COMMAND_FAILED,
        f"Operation timed out: {command}: {why} {selector} after {seconds:g} s",
        "check the selector; `wait` gives an element longer, and `frame` enters an iframe",
        {"selector": selector},
    )


def browser_slow(command: str, selector: str) -> SkillcellError:
    return failed(
        f"Operation timed out: {command}: the browser was too slow to tell whether {selector} is there",
        "the machine is busy, or the page is busy with a script; try again before you change the selector",
    )


def target_changed(command: str) -> SkillcellError:
    return SkillcellError(
        Reason.TARGET_CHANGED,
        f"The target of `{command}` changed while a person was asked, so nothing was done",
        "look at the page again; a new try asks again",
    )


def kept_changing(command: str) -> SkillcellError:
    return failed(
        f"{command}: the element kept changing, so nothing was done", "`wait` for the page to settle"
    )


def stopped_midway(command: str) -> SkillcellError:
    return failed(
        f"{command}: the first click changed what is under the pointer, so the second was not made",
        "`snapshot` shows what the first click did",
    )


async def wanted_service_worker(page: Page) -> bool:
    """Chromium logs the registration that the page rule refused."""
    return any(_SERVICE_WORKER.search(message.text) for message in await page.console_messages())


def left_the_page(error: PlaywrightError) -> bool:
    """A pinned element is gone. `finders.pinned` in dom.js throws this."""
    return "The element has left the page" in error.message.partition("\n")[0]


def explain(command: str, error: PlaywrightError, message: str) -> SkillcellError:
    """`message` is the error's, already redacted, since it is about to be cut."""
    # The lines after the first are Playwright's call log, which quotes typed values.
    cause = re.sub(r"^\w+\.\w+: (Error: )?", "", message.partition("\n")[0])
    if "strict mode violation" in cause:
        count = re.search(r"resolved to (\d+) elements", cause)
        return failed(
            "Selector matched multiple elements." + (f" It matched {count[1]}." if count else ""),
            "narrow it, add ` >> nth=0` for the first, or use a ref from `snapshot`",
        )
    cause = cause[:_MAX_CAUSE_LENGTH]
    if isinstance(error, PlaywrightTimeout):
        return failed(f"Operation timed out: {command}: {cause}", "the page is slow, or busy with a script")
    if command not in ("js", "eval") and _BAD_SELECTOR.search(cause):
        return SkillcellError(
            Reason.BAD_USAGE, f"Invalid selector: {cause}", "use CSS, text=, xpath=, role= or a ref"
        )
    if cause.startswith("Unknown key"):
        return SkillcellError(Reason.BAD_USAGE, cause, "keys are named like Enter, ArrowDown, a or Shift+Tab")
    if wanted := certificate_wanted(cause):
        return wanted
    if "Download is starting" in cause:
        return failed("That URL is a download and not a page", "fetch it with `download URL`")
    if cause.startswith("net::ERR_") and not cause.startswith("net::ERR_ABORTED"):
        cause = with_possible_cause(cause, is_tls=" at https:" in cause)
        return SkillcellError(Reason.SITE_UNREACHABLE, cause, "check the URL, and that the site is up")
    if "crashed" in cause:
        return failed("The tab crashed", "the page may have run out of memory; `goto` opens a new tab")
    return failed(f"{command}: {cause}")
