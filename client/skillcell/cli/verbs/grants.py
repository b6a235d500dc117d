"""List the standing answers that `approve` has stored, or revoke one."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json
from skillcell.cli.context import Context
from skillcell.cli.render import local_time, plain, word
from skillcell.v1.approval_pb2 import ApprovalKind, Grant, ListGrantsRequest, RevokeGrantRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub

GROUP = "Operator"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--revoke", metavar="ID", help="withdraw this grant")
    add_json(parser)


def main(args: Namespace, context: Context) -> None:
    approvals = context.operator("manage grants").stub(ApprovalServiceStub)
    console, words = context.console, context.person.words
    if args.revoke is not None:
        approvals.RevokeGrant(RevokeGrantRequest(id=args.revoke))
        console.note(words("The grant is revoked", "A permissão foi revogada"))
        return
    grants = approvals.ListGrants(ListGrantsRequest()).grants
    if args.json:
        console.json([plain(grant) for grant in grants])
    elif grants:
        console.table(["ID", "SKILL", "DIGEST", "ACTION", "NAME", "SITE", "SINCE"], map(_row, grants))
    else:
        console.note(words("There are no grants", "Não há permissões"))


def _row(grant: Grant) -> list[str]:
    action, digest = grant.action or word(ApprovalKind, grant.kind), grant.digest.removeprefix("sha256:")[:12]
    who = f"browse {grant.browse_id}" if grant.browse_id else grant.skill
    return [grant.id, who, digest, action, grant.name, grant.site, local_time(grant.created_at)]
