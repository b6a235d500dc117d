"""A handler's text or exception, as the reply or error that the caller gets, with secrets taken out."""

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.browser.commands.call import PageState
from skillcell_server.browser.commands.command import Reply
from skillcell_server.browser.commands.row import Row, Trait
from skillcell_server.browser.page.failures import explain, failed
from skillcell_server.secrets.marking import OWN_REFS, Marked

_PAGE_FAULTS = (PlaywrightError, TimeoutError, CellFileError, RecursionError, UnicodeError)


def browser_died() -> SkillcellError:
    return SkillcellError(
        Reason.BROWSER_UNAVAILABLE,
        "The browser died",
        "A new one is starting. Nothing was tried again: check what was done before you repeat it",
    )


async def redacted_reply(row: Row, text: str, state: PageState) -> Reply:
    size, limit = len(text), state.options.max_reply_bytes
    if not text.isascii():
        size = len(text.encode(errors="replace"))
    if size > limit:
        raise failed(
            f"The reply of `{row.name}` is {size:,} bytes, over the limit of {limit:,}",
            "ask for less with a selector, or save it to a file",
        )
    if type(text) is str and not row.traits & (Trait.QUOTES_PAGE | Trait.ENVELOPE):
        text = Marked(text, OWN_REFS)
    if not (Trait.DATA_URL in row.traits and text.startswith("data:")):
        text = await state.redactor.text_off_loop(text)
    return Reply(
        # A page can hold half of a surrogate pair, which nothing downstream could encode.
        str(text) if text.isascii() else text.encode(errors="replace").decode(),
        untrusted=Trait.ENVELOPE in row.traits,
        quotes_page=Trait.QUOTES_PAGE in row.traits,
        content_type="application/json" if Trait.JSON in row.traits else Reply.content_type,
    )


def redacted_error(command: str, fault: Exception, state: PageState) -> SkillcellError:
    error, redact = _explained(command, fault, state), state.redactor.text
    details = {key: redact(value) for key, value in error.details.items()}
    return SkillcellError(
        error.reason, str(redact(Marked(error.message, OWN_REFS))), redact(error.hint), details
    )


def _explained(command: str, fault: Exception, state: PageState) -> SkillcellError:
    if state.guarded.lost.is_set():
        return browser_died()
    if out_of_memory := state.guarded.memory.failure:
        return out_of_memory
    if not isinstance(fault, _PAGE_FAULTS):
        return as_skillcell_error(fault)
    if refusal := state.guarded.take_refusal():
        return refusal
    if isinstance(fault, PlaywrightError):
        return explain(command, fault, state.redactor.text(fault.message))
    if isinstance(fault, RecursionError | UnicodeError):
        return failed(f"{command}: the page's data is malformed, or nested too deeply", "read it with `html`")
    if isinstance(fault, CellFileError):
        hint = fault.hint or "paths are inside the cell: use $SKILLCELL_OUT, $SKILLCELL_IN or /tmp"
        return failed(fault.message, hint)
    return failed(
        f"Operation timed out: {command}: no answer in {state.options.command_seconds:g} s",
        "the page may be stuck in a script; `closetab` gets rid of it",
    )
