"""A run's arguments, checked against the manifest before a cell is spent."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.manifest import Argument, Manifest
from skillcell.skills.values import checked_value, url_host

# Linux starts no program with a single argument of 128 KiB.
MAX_ARGUMENT_BYTES = 120 * 1024
MAX_ARGUMENTS = 200


@dataclass(frozen=True)
class CheckedArguments:
    argv: list[str]
    url_hosts: tuple[str, ...]
    warnings: list[str]


def check_arguments(manifest: Manifest, args: Sequence[str]) -> CheckedArguments:
    """`args` are NAME=VALUE. Defaults follow them; the warnings include the manifest's own."""
    declared = {argument.name: argument for argument in manifest.args}
    pairs = [_pair(manifest, text) for text in _within_limits(args)]
    given = {name for name, _ in pairs}
    pairs += [(a.name, a.default) for a in manifest.args if a.name not in given and a.default is not None]
    missing = [a.name for a in manifest.args if a.required and a.name not in given and a.default is None]
    if missing:
        raise _bad(manifest, f"needs the argument {', '.join(missing)}")

    argv: list[str] = []
    hosts: list[str] = []
    for name, text in pairs:
        kind = declared.get(name, Argument(name)).type
        try:
            value = checked_value(kind, text)
        except ValueError as error:
            raise _bad(manifest, f"cannot take this {name[:64]}: it {error}") from None
        argv += ["--arg", f"{name}={value}"]
        if kind == "url":
            hosts.append(url_host(value))
    if manifest.hosts_from_args and not hosts:
        raise _bad(manifest, "takes its hosts from its URL arguments, and got none")

    undeclared = [
        f"The manifest declares no argument {name[:64]!r}; it is passed unchecked"
        for name in sorted(given - declared.keys())
    ]
    return CheckedArguments(argv, tuple(dict.fromkeys(hosts)), [*manifest.warnings, *undeclared])


def usage(manifest: Manifest) -> str:
    """The arguments as they are typed, such as `--arg url=URL [--arg limit=INTEGER]`."""
    flags = ((f"--arg {a.name}={a.type.upper()}", a.required and a.default is None) for a in manifest.args)
    return " ".join(flag if needed else f"[{flag}]" for flag, needed in flags)


def _within_limits(args: Sequence[str]) -> Sequence[str]:
    if (
        len(args) > MAX_ARGUMENTS
        or sum(len(text.encode(errors="replace")) for text in args) > MAX_ARGUMENT_BYTES
    ):
        message = f"The arguments are over the limit of {MAX_ARGUMENTS}, or of {MAX_ARGUMENT_BYTES:,} bytes"
        raise SkillcellError(Reason.TOO_LARGE, message, "Pass data as a file, with --input")
    return args


def _pair(manifest: Manifest, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals or "\0" in name:
        raise _bad(manifest, f"takes arguments as NAME=VALUE, but got {text[:60]!r}")
    return name, value


def _bad(manifest: Manifest, cause: str) -> SkillcellError:
    hint = f"It takes {usage(manifest)}" if manifest.args else "It declares no arguments"
    return SkillcellError(Reason.BAD_ARGUMENT, f"Skill {manifest.name} {cause}", hint)
