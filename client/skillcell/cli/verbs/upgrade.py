"""Add or refresh a skill's copy of the SDK, and keep the change only if its tests pass.

As after any change to a skill, its approval ends. Renew it with `skillcell trust`.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from skillcell.cli.arguments import add_skill
from skillcell.cli.context import Context
from skillcell.cli.events import Reporter
from skillcell.rpc.files import as_files
from skillcell.sdk import sdk_file
from skillcell.skills.folder import TESTS, read_folder
from skillcell.skills.lookup import find_callers_skill
from skillcell.skills.upgrade import keep_upgrade, with_current_sdk
from skillcell.v1.common_pb2 import TIER_BUNDLED, SkillRef
from skillcell.v1.library_pb2 import GetSkillRequest, UpgradeSkillRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub
from skillcell.v1.trust_pb2 import GetTrustRequest
from skillcell.v1.trust_pb2_grpc import TrustServiceStub

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    add_skill(parser)


def main(args: Namespace, context: Context) -> None:
    agent, ref = context.agent(), context.skill(args.skill)
    skill = agent.stub(LibraryServiceStub).GetSkill(GetSkillRequest(skill=ref)).skill
    was_approved = agent.stub(TrustServiceStub).GetTrust(GetTrustRequest(skill=ref)).approved
    own = find_callers_skill(args.skill, context.cwd, context.user_home, context.home)
    with Reporter(context) as reporter:
        if own and not skill.held_by_server:
            changed = _upgrade_own(own[0], skill.name, context, reporter)
        else:
            changed = skill.tier != TIER_BUNDLED and _upgrade_held(skill.name, context, reporter)
    context.console.print(f"{skill.name}: {'upgraded' if changed else 'its SDK is current'}")
    if changed and was_approved:
        context.console.warn(
            f"the change voids its approval. To approve it again: skillcell trust {args.skill}"
        )


def _upgrade_own(path: Path, name: str, context: Context, reporter: Reporter) -> bool:
    before = read_folder(path, context.folder_limits)
    after = with_current_sdk(before, context.folder_limits)
    if after:
        # A folder made by hand may have no tests yet. Adding its first copy replaces nothing.
        if sdk_file(before.language)[0] in before.files or TESTS[before.language] in before.files:
            ref = SkillRef(name=name, files=as_files(after.files))
            context.agent().run(ref, test=True, on_stderr=reporter.stderr)
        keep_upgrade(path, before, context.folder_limits)
    return after is not None


def _upgrade_held(name: str, context: Context, reporter: Reporter) -> bool:
    library = context.operator("upgrade a global skill").stub(LibraryServiceStub)
    changed = False
    for reply in library.UpgradeSkill(UpgradeSkillRequest(name=name)):
        reporter.stderr(reply.stderr)
        changed = reply.changed
    return changed
