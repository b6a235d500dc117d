"""Print a skill's SKILL.md, or all the code of a proposal."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json, add_skill
from skillcell.cli.context import Context
from skillcell.cli.library import describe
from skillcell.cli.render import plain
from skillcell.rpc.library import read_proposal
from skillcell.sdk import sdk_file
from skillcell.skills.frontmatter import manifest_text
from skillcell.skills.lookup import tier_name
from skillcell.skills.write_words import plain_words
from skillcell.v1.library_pb2 import GetSkillRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

GROUP = "Skills"


def configure(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--proposal", action="store_true", help="take NAME as a proposal's id")
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    if args.proposal:
        _show_proposal(args, context)
        return
    found = (
        context.agent().stub(LibraryServiceStub).GetSkill(GetSkillRequest(skill=context.skill(args.skill)))
    )
    text = manifest_text(found.skill_md)
    if args.json:
        context.console.json(
            plain(found.skill) | {"digest": found.digest, "files": [*found.files], "skill_md": text}
        )
        return
    context.console.note(f"{found.skill.name} ({tier_name(found.skill.tier)}) {found.digest}")
    context.console.note(f"It {found.skill.sends or plain_words(None, ())}")
    for warning in found.skill.warnings:
        context.console.warn(warning)
    context.console.text(text)


def _show_proposal(args: Namespace, context: Context) -> None:
    client = context.operator("read a proposal") if context.may_be_operator else context.agent()
    proposal, folder = read_proposal(client, args.skill, context.folder_limits)
    texts = {path: content.decode(errors="replace") for path, content in folder.files.items()}
    if args.json:
        context.console.json(plain(proposal) | {"files": texts})
        return
    describe(context, proposal.review)
    for path, content in folder.files.items():
        if (path, content) == sdk_file(folder.language):
            context.console.print(f"==> {path} (the SDK, unchanged)")
        elif path.endswith(".har"):
            context.console.print(f"==> {path} ({len(content):,} bytes; --json prints the content)")
        else:
            lines = texts[path].removesuffix("\n").split("\n")
            context.console.print("\n  ".join([f"==> {path}", *lines]))
