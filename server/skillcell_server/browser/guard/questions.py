"""A held write as a person is shown it: decoded, with secrets and passwords hidden."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.policy.fates import WriteAnswer
from skillcell_server.policy.sites import shown_url
from skillcell_server.policy.write import Write
from skillcell_server.policy.write_narrowing import block_rule, narrowest_rules
from skillcell_server.policy.write_rules import GuardRules, allows
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.secrets.secret import REDACTED

_PASSWORD_NAME = re.compile(r"passw(or)?d|passphrase|(^|[\W_])(pwd|pass)\d?\]?$", re.IGNORECASE)
_LONGEST_RAW_BODY = 1_000_000


@dataclass(frozen=True)
class HeldWrite:
    method: str
    """The overriding one, if there is one."""
    url: str
    fields: tuple[tuple[str, str], ...] = field(repr=False)
    """Of the query and the body, whole."""
    page_url: str
    command: str
    """Empty between commands."""
    lines: tuple[str, ...]
    """The narrowest rules that allow it, each with its host: what a grant is for. Empty if no rule can."""
    block_line: str
    """The rule that blocks its endpoint. Empty if no rule can."""
    manifest_lines: tuple[str, ...]
    """`lines` as the skill's `writes:` would have them."""
    advice: str
    """How to allow it next time: the hint of a refusal."""
    picture: Callable[[], Awaitable[bytes]] = field(repr=False)
    """A PNG of the page, or nothing if it cannot be drawn."""


async def nobody_answers(held: HeldWrite) -> WriteAnswer:
    message = f"{held.method} {shown_url(held.url)} needs a person's approval, and nobody can be asked"
    raise SkillcellError(Reason.APPROVAL_NEEDED, message, held.advice)


def as_question(
    write: Write,
    rules: GuardRules,
    redactor: Redactor,
    *,
    page_url: str,
    command: str,
    picture: Callable[[], Awaitable[bytes]],
) -> HeldWrite:
    hide = redactor.text
    private = [text for text in (*write.segments, *(one.value for one in write.fields)) if hide(text) != text]
    for_manifest = tuple(map(str, narrowest_rules([write], rules.hosts, private=private)))
    return HeldWrite(
        method=write.method,
        url=hide(re.sub(r"(?<=//)[^/?#]*@", "", write.url, count=1)),
        fields=tuple((hide(name), hide(value)) for name, value in _fields(write)),
        page_url=hide(page_url),
        command=command,
        lines=tuple(hide(str(rule)) for rule in narrowest_rules([write], private=private)),
        block_line=hide(str(block_rule(write, private=private) or "")),
        manifest_lines=tuple(map(hide, for_manifest)),
        advice=hide(_advice(write, rules, for_manifest)),
        picture=picture,
    )


def _fields(write: Write) -> list[tuple[str, str]]:
    shown = []
    for one in write.fields:
        value = f"(the file {one.value})" if one.place == "file" and one.value else one.value
        shown.append((one.name, REDACTED if value and _PASSWORD_NAME.search(one.name) else value))
    if write.data and not (write.body.fields and write.body.understood):
        text = write.data[:_LONGEST_RAW_BODY].decode(errors="replace")
        is_text = len(write.data) <= _LONGEST_RAW_BODY and not re.search("[\0\ufffd]", text)
        size = f"{len(write.data):,} bytes of {write.body.media_type or 'an unknown type'}"
        shown.append(("(body)", text if is_text else size))
    if write.doubt:
        shown.append(("(warning)", write.doubt))
    return shown


def _advice(write: Write, rules: GuardRules, lines: tuple[str, ...]) -> str:
    if allows(rules.unapproved, write, rules.hosts):
        return "`writes:` declares it, but counts only once your user has run `skillcell trust` on the skill"
    if not lines:
        why = write.doubt or "its GraphQL operation cannot be read"
        return f"no line in `writes:` can allow it, since {why}; a person can approve it each time"
    advice = "to allow it, add to `writes:` in SKILL.md: " + " and ".join(f"`- {line}`" for line in lines)
    if write.target and not rules.reaches(write.url):
        name, port = write.target
        advice += f"; and add {join_host(name, None if port in (80, 443) else port)} to `resources:`"
    return advice
