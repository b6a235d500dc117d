"""From a command line to a verb and its arguments."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any, NoReturn

from skillcell import __version__
from skillcell.cli import verbs
from skillcell.errors import Reason, SkillcellError

GSTACK_VERBS = ("list", "show", "run", "test", "rm")
# What other tools call our verbs. Spelling alone would suggest the wrong one.
_USUAL_NAMES = {
    **{"ls": "list", "ps": "runs", "history": "runs", "search": "match", "find": "match", "cat": "show"},
    **{"remove": "rm", "delete": "rm", "uninstall": "rm", "install": "add", "init": "new", "create": "new"},
}
_GROUPS = ("Run", "Skills", "Browse", "Operator", "Server", "Agents", "More")

_INTRODUCTION = """\
skillcell runs browser skills in single-use, locked-down containers.

usage: skillcell VERB [ARGUMENT]...
try:   skillcell run hackernews-frontpage --replay"""
_CLOSING = """\
`skillcell VERB --help` explains a verb. Data goes to stdout, everything else to stderr.
Exit codes: 0 done, 1 the skill failed, 2 bad usage, 3 refused, 4 unavailable, 124 timed out."""


class HelpWanted(Exception):
    """The command line asks only for this text: help, or the version."""


class Parser(argparse.ArgumentParser):
    """Reports through exceptions, and takes no abbreviation that a later flag could break."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"allow_abbrev": False, "formatter_class": _formatter, **options})

    def error(self, message: str) -> NoReturn:
        raise SkillcellError(Reason.BAD_USAGE, message[:1].upper() + message[1:], f"See `{self.prog} --help`")

    def print_help(self, file: object = None) -> NoReturn:
        raise HelpWanted(self.format_help())


def parse(argv: Sequence[str]) -> tuple[ModuleType, argparse.Namespace]:
    name, *rest = _plain_form(argv)
    verb = load_verb(name)
    parser = Parser(prog=f"skillcell {name}", **_help_of(verb))
    verb.configure(parser)
    return verb, parser.parse_args(rest)


def _plain_form(argv: Sequence[str]) -> Sequence[str]:
    """Resolve the other spellings to a verb and its arguments."""
    for argument in argv:
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise SkillcellError(
                Reason.BAD_USAGE, f"The argument {argument!r} is not UTF-8", "Pass such bytes in a file"
            ) from None
    match argv:
        case [] | ["-h" | "--help", *_] | ["help"] | ["help", "skill"] | ["skill", "-h" | "--help" | "help"]:
            raise HelpWanted(overview())
        case ["--version" | "-V" | "version"]:
            raise HelpWanted(f"skillcell {__version__}")
        case ["help", *topic]:
            return [*topic, "--help"]
        case ["skill", name, *rest] if name in GSTACK_VERBS:
            return [name, *rest]
        case ["skill", *_]:
            hint = "Write any other verb without `skill`"
            raise SkillcellError(Reason.BAD_USAGE, f"`skill` takes one of: {', '.join(GSTACK_VERBS)}", hint)
    return argv


def load_verb(name: str) -> ModuleType:
    module = f"{verbs.__name__}.{name}"
    if name.isascii() and name.isalpha():
        try:
            return importlib.import_module(module)
        except ModuleNotFoundError as missing:
            if missing.name != module:
                raise
    if name.startswith("-"):
        raise SkillcellError(Reason.BAD_USAGE, f"{name} must come after a verb", "See `skillcell --help`")
    hint = (
        _suggestion(name, verb_names()) or f"To run a skill: `skillcell run {name}`; see `skillcell --help`"
    )
    raise SkillcellError(Reason.BAD_USAGE, f"There is no verb {name!r}", hint)


def verb_names() -> list[str]:
    import pkgutil

    return sorted(found.name for found in pkgutil.iter_modules(verbs.__path__) if found.name.isalpha())


def whole_parser() -> Parser:
    """Every verb in one parser, for shell completion."""
    parser = Parser(prog="skillcell")
    parser.add_argument("--version", action="store_true", help="print the version")
    choices = parser.add_subparsers()
    aliases = choices.add_parser("skill", help="five verbs under the names that gstack uses").add_subparsers()
    for name in verb_names():
        verb = load_verb(name)
        for parent in (choices, aliases) if name in GSTACK_VERBS else (choices,):
            verb.configure(parent.add_parser(name, help=_summary(verb)))
    return parser


def overview() -> str:
    groups: dict[str, list[str]] = {group: [] for group in _GROUPS}
    for name in sorted(verb_names(), key=lambda name: name != "run"):
        verb = load_verb(name)
        groups.setdefault(getattr(verb, "GROUP", "More"), []).append(f"  {name:<11} {_summary(verb)}")
    sections = ("\n".join([group, *lines]) for group, lines in groups.items() if lines)
    return "\n\n".join([_INTRODUCTION, *sections, _CLOSING])


def _summary(verb: ModuleType) -> str:
    return (verb.__doc__ or "").strip().partition("\n")[0].removesuffix(".")


def _help_of(verb: ModuleType) -> dict[str, str | None]:
    examples = "".join(f"\n  {line}" for line in getattr(verb, "EXAMPLES", "").strip().splitlines())
    return {"description": verb.__doc__, "epilog": f"examples:{examples}" if examples else None}


def _suggestion(word: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(
        _USUAL_NAMES.get(word.lower(), word.lower()), list(known), n=1, cutoff=0.65
    )
    return f"Did you mean `skillcell {close[0]}`?" if close else ""


def _formatter(prog: str) -> argparse.HelpFormatter:
    # With no width, argparse imports shutil, and with it three compressors, on every command.
    return argparse.RawDescriptionHelpFormatter(prog, max_help_position=28, width=100)
