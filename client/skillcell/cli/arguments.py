"""Flags and value types that several verbs share."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from skillcell.units import parse_duration


def duration(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    if seconds <= 0:
        raise ArgumentTypeError("a duration must be more than zero")
    return seconds


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) == 0:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999999999")
    return int(text)


def name_and_value(text: str) -> str:
    if "=" not in text or text.startswith("="):
        raise ArgumentTypeError("write it as NAME=VALUE")
    return text


def takes_path(parser: ArgumentParser, *flags: str, folder: bool = False, **options: Any) -> None:
    """Add an argument that the shell completes with file or folder names."""
    action = parser.add_argument(*flags, **{"metavar": "DIR" if folder else "FILE", **options})
    vars(action)["completes"] = "folder" if folder else "file"


def add_skill(parser: ArgumentParser) -> None:
    takes_path(parser, "skill", folder=True, metavar="NAME|DIR", help="a skill's name, or its folder's path")


def add_inputs(parser: ArgumentParser) -> None:
    about = "a file for the script, which finds it in $SKILLCELL_IN"
    takes_path(parser, "--input", action="append", default=[], type=Path, help=about)


def add_profile(parser: ArgumentParser) -> None:
    about = "use the slot's sign-ins; needs `skillcell trust`"
    parser.add_argument("--profile", action="store_true", help=about)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_yes(parser: ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask for confirmation")


def add_slot(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--slot", help="the profile slot (default: SKILLCELL_SLOT, or chosen from the working folder's name)"
    )
