"""Sign in to a site yourself, and keep the sign-in in a slot's profile."""

from argparse import ArgumentParser, Namespace

from skillcell.cli.arguments import add_slot
from skillcell.cli.console_link import add_console_options, open_console
from skillcell.cli.context import Context
from skillcell.cli.events import Reporter
from skillcell.cli.profiles import print_sites
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED, EVENT_KIND_TIP
from skillcell.v1.profile_pb2 import LoginRequest, LoginResult
from skillcell.v1.profile_pb2_grpc import ProfileServiceStub

GROUP = "Operator"
EXAMPLES = """
skillcell login https://example.com/account
skillcell login https://example.com --marker 'meta[name=user-login]' --slot work
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="a page of the site, ideally one that needs a sign-in")
    parser.add_argument(
        "--marker", default="", metavar="SELECTOR", help="an element that appears only when you are signed in"
    )
    parser.add_argument(
        "--no-window",
        action="store_true",
        help="sign in through the web console, even if a browser window could open",
    )
    add_slot(parser)
    add_console_options(parser)


def main(args: Namespace, context: Context) -> None:
    slot, words = context.slot(args.slot), context.person.words
    request = LoginRequest(
        url=args.url, slot=slot, marker=args.marker, no_window=args.no_window, locale=context.person.language
    )
    result, has_window = LoginResult(), False
    with Reporter(context) as reporter:
        for message in context.operator("sign in").stub(ProfileServiceStub).Login(request):
            if message.HasField("result"):
                result = message.result
                continue
            has_window |= message.event.kind == EVENT_KIND_TIP
            if message.event.kind == EVENT_KIND_APPROVAL_REQUESTED and not has_window:
                open_console(context, args, approval_id=message.event.details["id"])
            reporter.event(message.event)
    print_sites(context, result.sites)
    if result.verified:
        context.console.note(
            words(f"signed in, and saved in slot {slot}", f"você entrou; salvo no slot {slot}")
        )
    else:
        context.console.note(words(f"saved in slot {slot}", f"salvo no slot {slot}"))
