"""Drive a sandboxed browser, one command at a time.

`open` starts a browse (a browser session) and prints its id. Later commands need --id only if you
have several browses open in your slot. Put options such as --id and --json before COMMAND:
everything after COMMAND is passed to it. `skillcell browse COMMAND --help` explains one command.

  open, close, list                     start, end and list browses
  goto URL, back, reload, wait S        navigate (S is a selector, or a ref such as @e3)
  snapshot [-i], text, html [S], links  read the page; snapshot prints the refs
  extract ROWS FIELD=S[@ATTRIBUTE]...   read a list as JSON; --next S or --scroll reads all of it
  details FIELD NAME=S...               add fields from the page that each row links to
  click S, fill S TEXT, select S VALUE, press KEY, upload S FILE...
  screenshot [FILE], pdf [FILE], download URL [FILE]
"""

import tempfile
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from skillcell.cli.arguments import add_json, add_slot, takes_path
from skillcell.cli.context import Context
from skillcell.cli.events import Reporter
from skillcell.cli.parser import Parser
from skillcell.cli.render import local_time, plain
from skillcell.cli.saving import check_writable, save_under
from skillcell.client import Browse
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.browses import path_asked_for, paths_read
from skillcell.rpc.files import read_inputs, transfer_limit
from skillcell.v1.browse_pb2 import ListBrowsesRequest
from skillcell.v1.browse_pb2_grpc import BrowseServiceStub

GROUP = "Browse"
EXAMPLES = """
skillcell browse open --host example.com --read-only
skillcell browse goto https://example.com
skillcell browse --bare extract li.product name=h2 url=a@href
skillcell browse close
"""

_TAKE_ANY_TEXT = ("type", "dialog-accept")  # To these, "--help" is text like any other.
_FOR_OPEN = {
    "--read-only": "refuse every command that changes something",
    "--confirm-each": "ask a person before every command that changes something",
    "--profile": "use the slot's sign-ins; needs --host and an operator's approval",
    "--guard": "ask a person before any request that changes a site is sent",
    "--unattended": "fail at once if a step needs a person, instead of waiting",
}


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s open [OPTION]... | [OPTION]... COMMAND [ARG]... | close [ID] | list"
    parser.add_argument("command", metavar="COMMAND", help="open, close, list or a browser command")
    parser.add_argument("words", nargs=REMAINDER, metavar="ARG", help="the command's arguments")
    _add_options(parser)


def _add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--id", default="", help="the browse's id, which `open` printed")
    add_slot(parser)
    add_json(parser)
    parser.add_argument("--bare", action="store_true", help="leave out the markers around page content")
    takes_path(
        parser,
        "--out",
        folder=True,
        type=Path,
        help="the folder for files saved without a path (default: a new folder)",
    )
    opening = parser.add_argument_group("options of open")
    opening.add_argument(
        "--host", action="append", default=[], help="a site it may visit (default: any public site)"
    )
    opening.add_argument(
        "--intent", default="", metavar="TEXT", help="what the browse is for; `runs --reuse` reads this"
    )
    for flag, meaning in _FOR_OPEN.items():
        opening.add_argument(flag, action="store_true", help=meaning)


def main(args: Namespace, context: Context) -> None:
    if args.words in (["--help"], ["-h"]) and args.command not in ("open", "close", "list", *_TAKE_ANY_TEXT):
        context.exec_module("skillcell_server.browser.reference", "--command", args.command)
    own = {"open": _open, "close": _close, "list": _list}.get(args.command)
    if own:
        parser = Parser(prog=f"skillcell browse {args.command}")
        _add_options(parser)
        if own is _close:
            parser.add_argument("named", nargs="?", metavar="ID", help="the browse")
        parser.parse_args(args.words, args)
    if own is not _open:
        # Taken in silence, `browse --read-only click` would seem to be safe.
        for flag in ("--host", "--intent", *_FOR_OPEN):
            if getattr(args, flag[2:].replace("-", "_")):
                raise SkillcellError(
                    Reason.BAD_USAGE,
                    f"{flag} can be set only when a browse opens",
                    "Pass it to `skillcell browse open`",
                )
    (own or _command)(args, context)


def _open(args: Namespace, context: Context) -> None:
    from skillcell.agents.known import known_skills

    with Reporter(context) as reporter:
        browse = context.agent().open_browse(
            reporter.event,
            hosts=args.host,
            read_only=args.read_only,
            confirm_each=args.confirm_each,
            profile=args.profile,
            slot=context.slot(args.slot),
            intent=args.intent,
            unattended=args.unattended,
            guard=context.guards(args.guard),
            locale=context.person.language,
            known_skills=known_skills(context.cwd, context.environ),
        )
    if args.json:
        context.console.json({"id": browse.id})
    else:
        context.console.print(browse.id)


def _close(args: Namespace, context: Context) -> None:
    closed = Browse(context.agent(), args.named or args.id, context.slot(args.slot)).close()
    context.console.note(f"Closed browse {closed}")


def _list(args: Namespace, context: Context) -> None:
    found = context.agent().stub(BrowseServiceStub).ListBrowses(ListBrowsesRequest()).browses
    if args.json:
        context.console.json([plain(browse) for browse in found])
    elif found:
        rows = (
            [b.id, b.slot, local_time(b.created_at), ", ".join(b.hosts) or "any", b.intent] for b in found
        )
        context.console.table(["ID", "SLOT", "OPENED", "HOSTS", "INTENT"], rows)
    else:
        context.console.note("No browse is open")


def _command(args: Namespace, context: Context) -> None:
    paths = [Path(word) for word in paths_read(args.command, args.words)]
    inputs = read_inputs(paths, transfer_limit(context.settings))
    if args.out:
        check_writable(args.out, "--out")
    browse = Browse(context.agent(), args.id, context.slot(args.slot))
    with Reporter(context) as reporter:
        result = browse.command(
            args.command, *args.words, inputs=inputs, bare=args.bare, on_event=reporter.event
        )
    saved = [str(_save(name, content, args)) for name, content in result.files.items()]
    for path in saved:
        context.console.note(f"Saved {path}")
    if args.json:
        context.console.json(
            {"id": result.browse_id, "text": result.text, "untrusted": result.untrusted, "files": saved}
        )
    else:
        context.console.text(f"{result.text}\n")


def _save(name: str, content: bytes, args: Namespace) -> Path:
    if asked := path_asked_for(name, args.command, args.words):
        return save_under(Path(asked.parent), asked.name, content)
    # A page may have chosen this name, so it must not land among the caller's own files.
    args.out = args.out or Path(tempfile.mkdtemp(prefix="skillcell-"))
    return save_under(args.out, name, content)
