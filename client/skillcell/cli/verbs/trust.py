"""Approve the permissions that a skill asks for, or withdraw the approval.

An approved skill may use JavaScript, admin commands, a profile, secrets or your environment variables, if its
manifest asks for them. The approval covers the skill's exact files: after any change, approve it again.
"""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from skillcell.cli.arguments import add_skill, add_yes
from skillcell.cli.context import Context
from skillcell.cli.library import sending_rows
from skillcell.errors import Reason, SkillcellError
from skillcell.skills.lookup import tier_name
from skillcell.terminal import one_line
from skillcell.v1.common_pb2 import TIER_BUNDLED
from skillcell.v1.trust_pb2 import GetTrustRequest, GetTrustResponse, SetTrustRequest
from skillcell.v1.trust_pb2_grpc import TrustServiceStub

GROUP = "Operator"


def configure(parser: ArgumentParser) -> None:
    add_skill(parser)
    add_yes(parser)
    parser.add_argument("--revoke", action="store_true", help="withdraw the approval")
    parser.add_argument(
        "--guard", action=BooleanOptionalAction, help="hold each write that this version does not declare"
    )


def main(args: Namespace, context: Context) -> None:
    trust = context.operator("trust a skill").stub(TrustServiceStub)
    skill = trust.GetTrust(GetTrustRequest(skill=context.skill(args.skill)))
    words, note = context.person.words, context.console.note
    if skill.tier == TIER_BUNDLED:
        if args.revoke:
            message = f"{skill.name} is bundled, and bundled skills are always approved"
            raise SkillcellError(
                Reason.BAD_USAGE, message, "To replace it, add a skill of your own with the same name"
            )
        note(
            words(f"{skill.name} is bundled, so it is approved", f"{skill.name} é embutida: já está aprovada")
        )
        return
    guard = args.guard
    if not args.revoke:
        _describe(skill, context)
        name = one_line(skill.name)
        settled = skill.approved and guard is not False
        context.person.confirm(f"Approve {name}?", f"Aprovar {name}?", yes=args.yes or settled)
        if guard is None and not skill.guarded and not args.yes and context.person.at_terminal:
            guard = _offer_guard(context)
    trust.SetTrust(
        SetTrustRequest(digest=skill.digest, name=skill.name, approved=not args.revoke, guard=guard)
    )
    if guard:
        note(words("Its undeclared writes now wait for a yes", "Envios não declarados agora esperam um sim"))
    if args.revoke:
        note(words(f"{skill.name} is no longer approved", f"{skill.name} não está mais aprovada"))
    else:
        note(words(f"{skill.name} is approved until it changes", f"{skill.name} está aprovada até mudar"))


def _offer_guard(context: Context) -> bool:
    """A question of its own, so that a bare Enter chooses the guard and never approves a skill."""
    question = context.person.words(
        "Guard it, so that you are asked before it sends a change? [Y/n] ",
        "Usar a guarda, para que você seja consultado antes de cada envio? [S/n] ",
    )
    return (context.person.ask(question) or "").strip().lower() not in ("n", "no", "nao", "não")


def _describe(skill: GetTrustResponse, context: Context) -> None:
    words, say = context.person.words, context.console.say
    nothing = words("nothing beyond a signed-out browser", "nada além de um navegador sem login")
    say(f"{one_line(skill.name)} ({tier_name(skill.tier)})", strong=True)
    say(f"  digest: {one_line(skill.digest)}")
    say(f"  sites:  {one_line(', '.join(skill.hosts))}")
    for label, value in sending_rows(context, skill):
        say(f"  {label + ':':7} {one_line(value)}")
    for request in skill.requests or [nothing]:
        say(f"  {words('asks:', 'pede:')}   {one_line(request)}")
