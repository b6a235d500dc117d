"""Issue, list and revoke API tokens, and rotate the signing key."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_json, add_yes, duration
from skillcell.cli.context import Context
from skillcell.cli.render import local_time, plain, word
from skillcell.v1 import token_pb2
from skillcell.v1.token_pb2_grpc import TokenServiceStub

GROUP = "Operator"
EXAMPLES = """
skillcell token issue --role agent --ttl 8h --host example.com
skillcell token issue --role agent --waive delete --waive-host staging.example.com
skillcell token revoke ID
"""


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="{issue,list,revoke,rotate}")

    issue = actions.add_parser("issue", help="print a new token")
    issue.set_defaults(action=_issue)
    issue.add_argument(
        "--role",
        required=True,
        choices=["agent", "operator"],
        help="the role, which decides what the token may call",
    )
    issue.add_argument(
        "--ttl", type=duration, metavar="TIME", help="how long it is valid, such as 30m or 7d (default: 1h)"
    )
    issue.add_argument(
        "--subject",
        default="",
        help="the identity that it acts as, and whose runs it sees (default: one of its own)",
    )
    for flag, meaning in (
        ("--skill", "allow only this skill (a name, folder or digest; yours are pinned by digest)"),
        ("--host", "allow only this site"),
        ("--scope", "allow only this scope: read, write, script, admin or secrets"),
        ("--waive", "on a test site, skip approval for this kind of action, such as delete"),
        ("--waive-host", "a site where --waive applies (default: each --host)"),
    ):
        issue.add_argument(flag, action="append", default=[], help=f"{meaning}; repeatable")
    issue.add_argument("--guard", action="store_true", help="guard all of its runs and browses")
    add_json(issue)

    listing = actions.add_parser("list", help="list the tokens that have not expired")
    listing.set_defaults(action=_list)
    add_json(listing)

    revoke = actions.add_parser("revoke", help="revoke a token, and end its runs")
    revoke.set_defaults(action=_revoke)
    revoke.add_argument("id", metavar="ID", help="from `skillcell token list`")

    rotate = actions.add_parser("rotate", help="sign with a new key from now on")
    rotate.set_defaults(action=_rotate)
    rotate.add_argument(
        "--retire", action="store_true", help="also invalidate every token signed with an earlier key"
    )
    add_yes(rotate)


def main(args: Namespace, context: Context) -> None:
    args.action(context.operator("manage tokens").stub(TokenServiceStub), args, context)


def _issue(tokens: TokenServiceStub, args: Namespace, context: Context) -> None:
    issued = tokens.IssueToken(
        token_pb2.IssueTokenRequest(
            role=token_pb2.ROLE_OPERATOR if args.role == "operator" else token_pb2.ROLE_AGENT,
            ttl_seconds=args.ttl or 0,
            subject=args.subject,
            skills=[_pinned(skill, context) for skill in args.skill],
            hosts=args.host,
            scopes=args.scope,
            guard=args.guard,
            waived_triggers=args.waive,
            waived_hosts=args.waive_host or (args.host if args.waive else []),
        )
    )
    if args.json:
        context.console.json({"token": issued.token, **plain(issued.info)})
    else:
        context.console.print(issued.token)
        context.console.note(
            f"{args.role} token {issued.info.id}, until {local_time(issued.info.expires_at)}"
        )


def _pinned(skill: str, context: Context) -> str:
    """A caller can give any folder any name, so only a skill that the server holds goes by name."""
    from skillcell.v1.trust_pb2 import GetTrustRequest
    from skillcell.v1.trust_pb2_grpc import TrustServiceStub

    if skill.startswith("sha256:"):
        return skill
    reference = context.skill(skill)
    if not reference.files:
        return reference.name
    trust = context.operator("manage tokens").stub(TrustServiceStub)
    return trust.GetTrust(GetTrustRequest(skill=reference)).digest


def _list(tokens: TokenServiceStub, args: Namespace, context: Context) -> None:
    found = tokens.ListTokens(token_pb2.ListTokensRequest()).tokens
    if args.json:
        context.console.json([plain(token) for token in found])
        return
    context.console.table(
        ["ID", "ROLE", "SUBJECT", "EXPIRES", "LIMITED TO", "WAIVES"],
        (
            [
                token.id,
                word(token_pb2.Role, token.role),
                token.subject,
                "revoked" if token.revoked else local_time(token.expires_at),
                ", ".join([*token.skills, *token.hosts, *token.scopes, *["guard"] * token.guard]),
                " on ".join(filter(None, map(", ".join, (token.waived_triggers, token.waived_hosts)))),
            ]
            for token in found
        ),
    )


def _revoke(tokens: TokenServiceStub, args: Namespace, context: Context) -> None:
    tokens.RevokeToken(token_pb2.RevokeTokenRequest(id=args.id))
    context.console.note("The token is revoked")


def _rotate(tokens: TokenServiceStub, args: Namespace, context: Context) -> None:
    if args.retire:
        context.person.confirm(
            "Invalidate every token issued so far?", "Invalidar todos os tokens já emitidos?", yes=args.yes
        )
    key = tokens.RotateKey(token_pb2.RotateKeyRequest(retire_old_keys=args.retire)).key_id
    earlier = "are void" if args.retire else "work until they expire"
    context.console.note(f"New tokens are signed with key {key}; earlier ones {earlier}")
