"""Why a command failed, in words for its caller."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.browser.commands.call import PageState
from skillcell_server.browser.commands.row import Row, Trait
from skillcell_server.browser.page.failures import explain, failed
from skillcell_server.browser.page.nearest import nearest_on
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.scopes import may_see_pages
from skillcell_server.policy.sign_in import is_on_the_way

_ERROR_PAGE_SECONDS = 3
_PAGE_FAULTS = (PlaywrightError, TimeoutError, CellFileError, RecursionError, UnicodeError)


def browser_died() -> SkillcellError:
    return SkillcellError(
        Reason.BROWSER_UNAVAILABLE,
        "The browser died",
        "A new one is starting. Nothing was tried again: check what was done before you repeat it",
    )


def file_fault(fault: CellFileError) -> SkillcellError:
    return failed(
        fault.message, fault.hint or "paths are inside the cell: use $SKILLCELL_OUT, $SKILLCELL_IN or /tmp"
    )


def explained(command: str, fault: Exception, state: PageState, browser_said: str) -> SkillcellError:
    if state.guarded.lost.is_set():
        return browser_died()
    if out_of_memory := state.guarded.memory.failure:
        return out_of_memory
    if not isinstance(fault, _PAGE_FAULTS):
        return as_skillcell_error(fault)
    if refusal := state.guarded.take_refusal():
        return refusal
    if isinstance(fault, PlaywrightError):
        return explain(command, fault, browser_said)
    if isinstance(fault, RecursionError | UnicodeError):
        return failed(f"{command}: the page's data is malformed, or nested too deeply", "read it with `html`")
    if isinstance(fault, CellFileError):
        return file_fault(fault)
    return failed(
        f"Operation timed out: {command}: no answer in {state.options.command_seconds:g} s",
        "the machine is busy, or the page is stuck in a script; `closetab` gets rid of it",
    )


async def after_failure(row: Row, tab: Tab | None, error: SkillcellError, state: PageState) -> None:
    """Adds the elements that come nearest to a missing one, and lets the tab come to rest."""
    if tab and "selector" in error.details and may_see_pages(state.options.scopes, error):
        lines = await nearest_on(tab, error.details["selector"], state.redactor)
        error.details |= {"nearest": "\n".join(lines)} if lines else {}
    if tab and error.reason is Reason.SITE_UNREACHABLE and Trait.NO_ERROR_PAGE not in row.traits:
        # Chromium's error page follows the failure, and would interrupt the next navigation.
        with suppress(TimeoutError):
            await asyncio.wait_for(tab.error_page_shown.wait(), _ERROR_PAGE_SECONDS)


def require_no_lost_write(state: PageState) -> None:
    """After an action that led through a sign-in. A site that asks for one has not done what was sent."""
    for entry in state.journal.since(state.action.mark)[:1]:
        if not is_on_the_way(entry.page_url) and not (entry.is_beacon or 200 <= (entry.status or 0) < 300):
            raise failed(
                f"The site renewed its sign-in when it got {entry.method} {entry.shown_url}, "
                "so it may not have carried that out",
                "it is signed in again: check what was done before you repeat it",
            )
