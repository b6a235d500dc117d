"""A held write, with what a question about it needs, such as the lines that would allow it."""

from collections.abc import Awaitable, Callable

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.browser.network.interception import Outgoing
from skillcell_server.policy.consent import HeldWrite
from skillcell_server.policy.sites import shown_url
from skillcell_server.policy.write_narrowing import block_rule, narrowest_rules
from skillcell_server.policy.write_rules import GuardRules, allows

Picture = Callable[[], Awaitable[bytes]]
ApproveWrite = Callable[[HeldWrite, Picture], Awaitable[str]]
"""Gives `approved`, `granted` or `blocked`, and raises on a no."""


async def nobody_answers(held: HeldWrite, _picture: Picture) -> str:
    raise SkillcellError(
        Reason.APPROVAL_NEEDED,
        f"{held.method} {shown_url(held.url)} needs a person's approval, and nobody can be asked",
        "run it where a person can answer",
    )


def as_question(
    outgoing: Outgoing, rules: GuardRules, redact: Callable[[str], str], page_url: str, command: str
) -> HeldWrite:
    write, missing = outgoing.write, ""
    texts = (*write.segments, *(field.value for field in write.fields))
    private = [text for text in texts if redact(text) != text]
    lines = narrowest_rules([write], rules.hosts, private=private)
    if write.target and not rules.reaches(write.url):
        name, port = write.target
        missing = join_host(name, None if port in (80, 443) else port)
    return HeldWrite(
        write.method,
        write.url,
        write.data,
        outgoing.content_type,
        tuple(map(str, lines)),
        page_url,
        block_rule=str(block_rule(write, rules.hosts, private=private) or ""),
        body_known=outgoing.body_known,
        command=command,
        awaits_trust=allows(rules.unapproved, write, rules.hosts),
        missing_resource=missing,
    )
