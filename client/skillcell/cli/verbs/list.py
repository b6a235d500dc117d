"""List the skills of every tier.

Of skills with one name, the first runs and the others are marked as shadowed. A broken skill is
listed with its cause, and still shadows.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.library import own_skills, shortened
from skillcell.cli.render import plain
from skillcell.skills.lookup import tier_name
from skillcell.v1.library_pb2 import ListSkillsRequest, SkillSummary
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="", help="only the skills that name this site")
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    request = ListSkillsRequest(callers_skills=own_skills(context), host=args.host)
    skills = context.agent().stub(LibraryServiceStub).ListSkills(request).skills
    if args.json:
        context.console.json([plain(skill) for skill in skills])
    else:
        context.console.table(("NAME", "TIER", "HOST", "DESCRIPTION"), map(_row, skills))


def _row(skill: SkillSummary) -> tuple[str, ...]:
    text = f"BROKEN: {skill.broken.message}" if skill.HasField("broken") else shortened(skill.description, 80)
    tier = tier_name(skill.tier) + " (shadowed)" * skill.shadowed
    return skill.name, tier, shortened(", ".join(skill.hosts), 40), text
