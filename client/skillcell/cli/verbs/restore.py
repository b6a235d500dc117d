"""Bring back the most recently removed skill with this name."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.context import Context
from skillcell.skills.lookup import callers_tiers, tier_name
from skillcell.skills.shelf import Shelf, no_tombstone
from skillcell.v1.common_pb2 import TIER_GLOBAL, TIER_PROJECT
from skillcell.v1.library_pb2 import ListTombstonesRequest, RestoreSkillRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    tier = parser.add_mutually_exclusive_group()
    tier.add_argument("--global", dest="tier", action="store_const", const=TIER_GLOBAL, help="a global one")
    tier.add_argument(
        "--project", dest="tier", action="store_const", const=TIER_PROJECT, help="the project's"
    )


def main(args: Namespace, context: Context) -> None:
    name = args.name
    held = (
        context.agent().stub(LibraryServiceStub).ListTombstones(ListTombstonesRequest(name=name)).tombstones
    )
    # No shelf stands for the server's.
    removed: list[tuple[int, int, Shelf | None]] = [
        (t.removed_at.ToMilliseconds(), TIER_GLOBAL, None) for t in held
    ]
    for folder, tier in callers_tiers(context.cwd, context.user_home, context.home):
        own = Shelf(folder)
        removed += [(round(t.removed_at.timestamp() * 1000), tier, own) for t in own.tombstones(name)]
    removed = [entry for entry in removed if args.tier in (None, entry[1])]
    if not removed:
        raise no_tombstone(name)
    _, chosen, shelf = max(removed, key=lambda entry: entry[0])
    if shelf:
        path = str(shelf.restore(name))
    else:
        library = context.operator("restore a global skill").stub(LibraryServiceStub)
        path = library.RestoreSkill(RestoreSkillRequest(name=name)).path
    context.console.print(f"{name}: restored ({tier_name(chosen)}) to {path}")
