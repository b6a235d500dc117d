"""A command as the audit log shows it: without typed values, passwords or tokens."""

import re

from skillcell.errors import SkillcellError
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.commands.table import look_up
from skillcell_server.browser.recording.redaction import without_tokens
from skillcell_server.policy.url_credentials import hide_password

_MAX_AUDIT_LENGTH = 500
_NAMED_KEY = re.compile(r"(\w+\+)*(?!Key|Digit|Numpad[0-9])[A-Z][a-z]\w*|F[0-9]+")


def audit_line(command: Command) -> str:
    """One bounded line. Where it is unclear which arguments were typed values, all are left out."""
    try:
        row = look_up(command.name)
        hidden = row.syntax.parse(command.args).positions_of(row.typed)
    except SkillcellError:
        hidden = set(range(len(command.args)))
    if command.name == "press" and len(command.args) == 1 and _NAMED_KEY.fullmatch(command.args[0][:40]):
        hidden = set()
    shown = [arg for position, arg in enumerate(command.args[:50]) if position not in hidden]
    shown = [hide_password(arg[: _MAX_AUDIT_LENGTH * 4]) if "://" in arg else arg for arg in shown]
    line = " ".join(
        [command.name[:40], *(arg[: _MAX_AUDIT_LENGTH * 4] for arg in shown), *(["…"] if hidden else [])]
    )
    line = without_tokens(re.sub(r"(?<=://)[^/\s]*@", "", line))
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line)[:_MAX_AUDIT_LENGTH]
