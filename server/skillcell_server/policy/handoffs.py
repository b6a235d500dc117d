"""When a session may be handed to a person."""

from collections.abc import Collection
from urllib.parse import urljoin

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.url_credentials import split_credentials

LONGEST_MESSAGE = 300


def checked_message(given: str) -> str:
    message = " ".join(given.split())
    if len(message) > LONGEST_MESSAGE:
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"The message of `handoff` has at most {LONGEST_MESSAGE} characters",
            "say in one sentence what the person should do",
        )
    return message


def require_may_hand_off(page_url: str, *, after_script: bool) -> None:
    if after_script:
        raise SkillcellError(
            Reason.COMMAND_NOT_ALLOWED,
            "`handoff` is refused after a script, which could read what the person types, or act for them",
            "hand off before the first `js`, `eval` or `load-html`",
        )
    if not page_url.startswith("http"):
        raise SkillcellError(
            Reason.BAD_USAGE, "`handoff` has no page to show the person", "open one first, with `goto`"
        )


def is_persons_write(tab: str, unseen_tabs: Collection[str] | None) -> bool:
    """`unseen_tabs` is None unless a person is at work. A shared worker has no tab, and is never theirs."""
    return unseen_tabs is not None and bool(tab) and tab not in unseen_tabs


def script_after_typing() -> SkillcellError:
    return SkillcellError(
        Reason.COMMAND_NOT_ALLOWED,
        "A script is refused while a page into which a person typed is open, since it could read that",
        "first load that tab anew, with `goto` or `reload`, or close it",
    )


def ending_url(page_url: str) -> str:
    """Under this address, which is never requested, a recording says where a handoff from that page ended."""
    return urljoin(split_credentials(page_url)[0], "/.skillcell/handoff")
