"""List the project, global and bundled skills.

When several skills share a name, the first one listed runs and the others are marked as shadowed.
A broken skill is listed with its error, and still shadows the others. If a skill has been through
`skillcell check`, the last result is shown.
"""

import time
from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.library import own_skills, shortened
from skillcell.cli.render import plain, span, word
from skillcell.rpc.authoring import last_checks
from skillcell.skills.lookup import tier_name
from skillcell.v1.authoring_pb2 import Check, Verdict
from skillcell.v1.library_pb2 import ListSkillsRequest, SkillSummary
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="", help="only the skills that name this site")
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    request = ListSkillsRequest(callers_skills=own_skills(context), host=args.host)
    client = context.agent()
    skills = client.stub(LibraryServiceStub).ListSkills(request).skills
    checks = last_checks(client, skills, context.folder_limits)
    listed = zip(skills, checks, strict=True)
    if args.json:
        context.console.json(
            [plain(skill) | {"last_check": check and _brief(check)} for skill, check in listed]
        )
        return
    rows = [["NAME", "TIER", "HOST", "CHECKED", "DESCRIPTION"], *(_row(*pair) for pair in listed)]
    if not any(checks):
        rows = [[*row[:3], row[4]] for row in rows]
    context.console.table(rows[0], rows[1:])


def _brief(check: Check) -> dict[str, str]:
    return {"verdict": word(Verdict, check.verdict), "checked_at": check.checked_at.ToJsonString()}


def _row(skill: SkillSummary, check: Check | None) -> list[str]:
    text = f"BROKEN: {skill.broken.message}" if skill.HasField("broken") else shortened(skill.description, 80)
    tier = tier_name(skill.tier) + " (shadowed)" * skill.shadowed
    checked = ""
    if check:
        age = span(max(time.time() - check.checked_at.seconds, 1))
        checked = f"{word(Verdict, check.verdict).replace('_', ' ')}, {age} ago"
    return [skill.name, tier, shortened(", ".join(skill.hosts), 40), checked, text]
