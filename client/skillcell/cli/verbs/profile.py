"""See, import and forget the signed-in state that each slot keeps."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from skillcell.cli.arguments import add_json, add_slot, add_yes, takes_path
from skillcell.cli.context import Context
from skillcell.cli.profiles import contents, expiry, print_sites
from skillcell.cli.render import counted, local_time, plain
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.files import read_file, transfer_limit
from skillcell.v1 import profile_pb2
from skillcell.v1.common_pb2 import File
from skillcell.v1.profile_pb2_grpc import ProfileServiceStub

GROUP = "Operator"
EXAMPLES = """
skillcell profile import cookies.txt --site example.com
skillcell profile import ~/.mozilla/firefox/ab12cd34.default --site example.com
skillcell profile logout --site example.com --confirm
"""

Action = Callable[[ProfileServiceStub, Namespace, Context], None]


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="{status,sites,import,logout,rm}")

    def add(name: str, action: Action, summary: str) -> ArgumentParser:
        added = actions.add_parser(name, help=summary)
        added.set_defaults(action=action)
        add_slot(added)
        add_json(added)
        return added

    for listing in (
        add("status", _status, "show what the profile holds, without its values"),
        add("sites", _sites, "list where and when it was used, and by what"),
    ):
        listing.add_argument("--all", action="store_true", help="every slot")

    importing = add("import", _import, "add cookies from another browser")
    takes_path(
        importing,
        "file",
        type=Path,
        help="a Firefox profile folder, Playwright storage state, cookies.txt or cookie JSON",
    )
    importing.add_argument(
        "--site", action="append", default=[], help="import only this site's cookies and storage; repeatable"
    )

    logout = add("logout", _logout, "forget a site's cookies and storage, or every site's")
    logout.add_argument("--site", help="only this site")
    logout.add_argument(
        "--confirm", action="store_true", help="really forget them; without this flag, they are only listed"
    )

    remove = add("rm", _remove, "delete the whole profile, with the record of its use")
    add_yes(remove)
    remove.add_argument("--confirm", dest="yes", action="store_true", help="the same as --yes")


def main(args: Namespace, context: Context) -> None:
    args.slot = "" if getattr(args, "all", False) else context.slot(args.slot)
    args.action(context.operator("manage profiles").stub(ProfileServiceStub), args, context)


def _status(service: ProfileServiceStub, args: Namespace, context: Context) -> None:
    profiles = service.ListProfiles(profile_pb2.ListProfilesRequest(slot=args.slot)).profiles
    sites = [(profile.slot, site) for profile in profiles for site in profile.sites]
    if args.json:
        context.console.json([{"slot": slot, **plain(site)} for slot, site in sites])
    elif sites:
        context.console.table(
            ["SLOT", "DOMAIN", "HOLDS", "LAST USE", "EXPIRY"],
            ([slot, s.domain, contents(s), local_time(s.last_used_at), expiry(s)] for slot, s in sites),
        )
    else:
        empty = f"slot {args.slot} holds nothing" if args.slot else "no slot holds anything"
        context.console.note(f"{empty}; sign in with `skillcell login URL`")
    for profile in profiles:
        for user in profile.users:
            how = "is leased to" if user.holds_lease else "has a copy open in"
            context.console.note(f"slot {profile.slot} {how} {user.name} ({user.id})")


def _sites(service: ProfileServiceStub, args: Namespace, context: Context) -> None:
    uses = service.ListProfileUses(profile_pb2.ListProfileUsesRequest(slot=args.slot)).uses
    if args.json:
        context.console.json([plain(use) for use in uses])
        return
    context.console.table(
        ["SLOT", "DOMAIN", "USED BY", "TIMES", "LAST USE", "ID"],
        ([u.slot, u.domain, u.used_by, u.times, local_time(u.last_used_at), u.last_id] for u in uses),
    )


def _import(service: ProfileServiceStub, args: Namespace, context: Context) -> None:
    is_firefox = args.file.is_dir() or args.file.suffix == ".sqlite"
    content = (
        _from_firefox(args, context) if is_firefox else read_file(args.file, transfer_limit(context.settings))
    )
    file = File(path=args.file.name, content=content)
    imported = service.ImportProfile(
        profile_pb2.ImportProfileRequest(slot=args.slot, file=file, sites=args.site)
    )
    for warning in imported.warnings:
        context.console.warn(warning)
    _show(imported, args, context)
    advice = (
        "Firefox now shares this sign-in, so signing out there ends it here too"
        if is_firefox
        else f"Now delete {args.file}: anyone who reads it can sign in as you"
    )
    context.console.note(f"imported into slot {args.slot}. {advice}")


def _from_firefox(args: Namespace, context: Context) -> bytes:
    from skillcell.cli.firefox import read_firefox

    found = read_firefox(args.file, args.site)
    for warning in found.warnings:
        context.console.warn(warning)
    for host, count in sorted(Counter(cookie["domain"] for cookie in found.cookies).items()):
        whose = f"{host[1:]} and its subdomains" if host.startswith(".") else host
        context.console.note(f"taking {counted(count, 'cookie')} of {whose}")
    return json.dumps(found.cookies).encode()


def _logout(service: ProfileServiceStub, args: Namespace, context: Context) -> None:
    if args.site is not None and not args.site.strip():  # An unset shell variable must not mean every site.
        raise SkillcellError(Reason.BAD_USAGE, "--site is empty", "Name a site, or leave the flag out")
    request = profile_pb2.ClearProfileRequest(slot=args.slot, site=args.site or "", confirm=args.confirm)
    cleared = service.ClearProfile(request)
    _show(cleared, args, context)
    if not cleared.sites:
        context.console.note(f"slot {args.slot} holds nothing{f' for {args.site}' if args.site else ''}")
    elif args.confirm:
        context.console.note(f"slot {args.slot} has forgotten {counted(len(cleared.sites), 'site')}")
    else:
        context.console.note(f"nothing was changed; add --confirm for slot {args.slot} to forget these")


def _remove(service: ProfileServiceStub, args: Namespace, context: Context) -> None:
    _show(service.ClearProfile(profile_pb2.ClearProfileRequest(slot=args.slot)), args, context)
    context.person.confirm(
        f"Delete the profile of slot {args.slot}?", f"Excluir o perfil do slot {args.slot}?", yes=args.yes
    )
    service.ClearProfile(profile_pb2.ClearProfileRequest(slot=args.slot, confirm=True, forget_uses=True))
    context.console.note(f"the profile of slot {args.slot} is deleted")


def _show(
    reply: profile_pb2.ImportProfileResponse | profile_pb2.ClearProfileResponse,
    args: Namespace,
    context: Context,
) -> None:
    if args.json:
        context.console.json([plain(site) for site in reply.sites])
    else:
        print_sites(context, reply.sites)
