"""Find the skills that fit a task, the best first.

Skills are ranked by their triggers, description and host. If none fits well, none is printed.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.library import own_skills, shortened
from skillcell.cli.render import plain
from skillcell.skills.lookup import tier_name
from skillcell.v1.library_pb2 import MatchSkillsRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help="the task, in English or Portuguese")
    parser.add_argument("--host", default="", help="only the skills that may open this site")
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    request = MatchSkillsRequest(text=" ".join(args.text), host=args.host, callers_skills=own_skills(context))
    matches = context.agent().stub(LibraryServiceStub).MatchSkills(request).matches
    if args.json:
        context.console.json([plain(match.skill) | {"score": round(match.score, 2)} for match in matches])
    elif matches:
        skills = (match.skill for match in matches)
        rows = ((s.name, tier_name(s.tier), ", ".join(s.hosts), shortened(s.description, 80)) for s in skills)
        context.console.table(("NAME", "TIER", "HOST", "DESCRIPTION"), rows)
    else:
        context.console.note("no skill fits; `skillcell list` shows them all")
