"""Hands the operator a link to the web console."""

import os
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlencode

from skillcell.cli.context import Context
from skillcell.errors import Reason, SkillcellError
from skillcell.v1.console_pb2 import IssueConsoleTicketRequest
from skillcell.v1.console_pb2_grpc import ConsoleServiceStub


def add_console_options(parser: ArgumentParser) -> None:
    parser.add_argument("--no-open", action="store_true", help="only print the console's link")
    parser.add_argument(
        "--port", type=_port, help="if you forward the console to a local port with another number, that port"
    )


def open_console(context: Context, args: Namespace, approval_id: str = "") -> None:
    """Print a link and, where there is a desktop, open another: each is good only once."""
    link, seconds = new_link(context, args.port, approval_id)
    context.console.print(link)
    words, minutes = context.person.words, seconds // 60
    opener = None if args.no_open else _opener(context.environ)
    if opener and _start(opener, new_link(context, args.port, approval_id)[0], context.environ):
        lead = words(
            "Opening your browser. If nothing shows, use this link",
            "Abrindo o navegador. Se nada aparecer, use este link",
        )
    else:
        lead = words("Open this link in your browser", "Abra este link no navegador")
    context.console.note(
        words(
            f"{lead}: it works once, within {minutes} minutes", f"{lead}: vale uma vez, por {minutes} minutos"
        )
    )


def new_link(context: Context, port: int | None, approval_id: str) -> tuple[str, int]:
    """A one-time link, and the seconds for which it is good."""
    service = context.operator("open the console").stub(ConsoleServiceStub)
    issued = service.IssueConsoleTicket(IssueConsoleTicketRequest())
    host = "127.0.0.1" if port else issued.host
    if not _is_loopback(host):
        raise SkillcellError(
            Reason.SERVER_UNAVAILABLE, "The server gave a console address that is not on loopback"
        )
    # After the "#", so that it is in no request line, log or Referer.
    fragment = urlencode({"ticket": issued.ticket} | ({"request": approval_id} if approval_id else {}))
    return f"http://{host}:{port or issued.port}/#{fragment}", issued.seconds


def _is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    with suppress(ValueError):
        return ip_address(host.strip("[]")).is_loopback
    return False


def _opener(environ: Mapping[str, str]) -> list[str] | None:
    """Not `webbrowser`, which takes over the terminal with a text browser when there is no desktop."""
    if chosen := environ.get("BROWSER"):
        with suppress(ValueError):
            return shlex.split(chosen.split(os.pathsep)[0]) or None
    if sys.platform == "darwin":
        names = ["open"]
    else:
        names = [
            "wslview",
            *(["xdg-open"] if environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY") else []),
        ]
    return next(([path] for name in names if (path := shutil.which(name, path=environ.get("PATH")))), None)


def _start(opener: list[str], link: str, environ: Mapping[str, str]) -> bool:
    command = [word.replace("%s", link) for word in opener]
    try:
        subprocess.Popen(
            command if command != opener else [*opener, link],
            # The browser outlives this command, and has no use for its token.
            env={name: value for name, value in environ.items() if not name.startswith("SKILLCELL_")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        return False
    return True


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 5 and 0 < int(text) <= 65535):
        raise ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)
