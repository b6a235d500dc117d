"""List the requests that wait for a person's answer, or show one.

At a terminal, this lists everyone's requests. Otherwise it lists only your own.
"""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.questions import describe, save_screenshot
from skillcell.cli.render import plain, word
from skillcell.v1.approval_pb2 import (
    Approval,
    ApprovalKind,
    ApprovalState,
    GetApprovalRequest,
    ListApprovalsRequest,
)
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub

GROUP = "Operator"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="show this request, with its fields and its screenshot"
    )
    parser.add_argument(
        "--lapsed", action="store_true", help="also list requests that nobody answered in time"
    )
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    client = context.operator("see every request") if context.may_be_operator else context.agent()
    (_show if args.id else _list)(client.stub(ApprovalServiceStub), args, context)


def _list(approvals: ApprovalServiceStub, args: Namespace, context: Context) -> None:
    found = approvals.ListApprovals(ListApprovalsRequest(include_lapsed=args.lapsed)).approvals
    if args.json:
        context.console.json([plain(approval) for approval in found])
    elif found:
        context.console.table(["ID", "STATE", "SKILL", "ACTION", "NAME", "WHY", "URL"], map(_row, found))
    else:
        context.console.note(context.person.words("Nothing waits for an answer", "Nada aguarda resposta"))


def _row(item: Approval) -> list[str]:
    state, action = word(ApprovalState, item.state), item.action or word(ApprovalKind, item.kind)
    return [item.id, state, item.skill, action, item.name, ", ".join(item.causes), item.url]


def _show(approvals: ApprovalServiceStub, args: Namespace, context: Context) -> None:
    found = approvals.GetApproval(GetApprovalRequest(id=args.id))
    screenshot = None
    if found.screenshot:
        screenshot = save_screenshot(found.screenshot, Path(tempfile.mkdtemp(prefix="skillcell-")))
    if args.json:
        write = plain(found.write) if found.HasField("write") else None
        context.console.json(
            {**plain(found.approval), "screenshot": screenshot and str(screenshot), "write": write}
        )
        return
    state = f"{context.person.words('state:', 'estado:'):<12}{word(ApprovalState, found.approval.state)}"
    context.console.print("\n".join([state, *describe(found, context, screenshot)]))
