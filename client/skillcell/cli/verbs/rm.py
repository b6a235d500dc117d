"""Remove a skill. `skillcell restore` brings it back.

The skill that `run NAME` would use is moved to its tier's .tombstones folder. A bundled skill cannot
be removed, but a skill of your own with the same name takes its place.
"""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context
from skillcell.skills.lookup import callers_tiers, skill_paths, tier_name, unknown_skill
from skillcell.skills.shelf import Shelf, bundled_is_fixed
from skillcell.v1.common_pb2 import TIER_BUNDLED, TIER_GLOBAL, TIER_PROJECT
from skillcell.v1.library_pb2 import ListSkillsRequest, RemoveSkillRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "--global",
        dest="skip_project",
        action="store_true",
        help="remove the global skill, even if the project has one with this name",
    )


def main(args: Namespace, context: Context) -> None:
    tier, path = _remove(args.name, args.skip_project, context)
    context.console.print(f"{args.name}: removed ({tier_name(tier)}) to {path}")


def _remove(name: str, skip_project: bool, context: Context) -> tuple[int, object]:
    tiers = callers_tiers(context.cwd, context.user_home, context.home)
    own = {tier: Shelf(folder) for folder, tier in reversed(tiers) if folder / name in skill_paths(folder)}
    if TIER_PROJECT in own and not skip_project:
        return TIER_PROJECT, own[TIER_PROJECT].remove(name).path
    listed = context.agent().stub(LibraryServiceStub).ListSkills(ListSkillsRequest()).skills
    held = {skill.tier for skill in listed if skill.name == name}
    if TIER_GLOBAL in held:
        library = context.operator("remove a global skill").stub(LibraryServiceStub)
        return TIER_GLOBAL, library.RemoveSkill(RemoveSkillRequest(name=name)).tombstone.path
    if TIER_GLOBAL in own:
        return TIER_GLOBAL, own[TIER_GLOBAL].remove(name).path
    if TIER_BUNDLED in held:
        raise bundled_is_fixed(name)
    raise unknown_skill(
        name,
        "Only the project has a skill with this name: leave out --global" if own else "See `skillcell list`",
    )
