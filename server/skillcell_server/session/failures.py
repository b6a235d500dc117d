"""What a command's exception means for its caller, in words."""

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.browser.commands.call import PageState
from skillcell_server.browser.page.failures import explain, failed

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
