"""A handler's text or exception, as the reply or error that the caller gets, with secrets taken out."""

from playwright.async_api import Error as PlaywrightError

from skillcell.errors import SkillcellError
from skillcell_server.base.long_text import encodable, utf8_size
from skillcell_server.browser.commands.call import PageState
from skillcell_server.browser.commands.command import Reply
from skillcell_server.browser.commands.http_call import SessionState
from skillcell_server.browser.commands.row import Row, Trait
from skillcell_server.browser.page.failures import failed
from skillcell_server.secrets.marking import OWN_REFS, Marked
from skillcell_server.session.failures import explained


async def redacted_reply(row: Row, text: str, state: SessionState) -> Reply:
    size, limit = await utf8_size(text), state.options.max_reply_bytes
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
        await encodable(text),
        untrusted=Trait.ENVELOPE in row.traits,
        quotes_page=Trait.QUOTES_PAGE in row.traits,
        content_type="application/json" if Trait.JSON in row.traits else Reply.content_type,
    )


def redacted_error(command: str, fault: Exception, state: PageState) -> SkillcellError:
    redact = state.redactor.text
    # The browser's words are redacted first, since explaining them may cut a secret in two.
    browser_said = redact(fault.message) if isinstance(fault, PlaywrightError) else ""
    return redacted(explained(command, fault, state, browser_said), state)


def redacted(error: SkillcellError, state: SessionState) -> SkillcellError:
    redact = state.redactor.text
    details = {key: redact(value) for key, value in error.details.items()}
    return SkillcellError(
        error.reason, str(redact(Marked(error.message, OWN_REFS))), redact(error.hint), details
    )
