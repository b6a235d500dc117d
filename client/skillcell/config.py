"""The one reader of `SKILLCELL_*` variables and `config.toml`, for the client and the server."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from skillcell.decoding import decode_text
from skillcell.errors import Reason, SkillcellError
from skillcell.units import parse_size

PREFIX = "SKILLCELL_"
CLIENT_ONLY = frozenset({"address", "token", "slot", "tls_ca", "judge_key"})
HIDDEN = "hidden:"
MAX_CONFIG_BYTES = 256 * 1024

_NOT_SETTINGS = frozenset({"in", "out"})  # a script's folders, set when it is started by hand
_PATH_SETTINGS = frozenset({"tls_ca", "tls_cert", "tls_key", "extra_ca"})
_PROGRAM_SETTINGS = frozenset({"browser", "bun"})  # a path, or else a bare name or an endpoint
_KEYWORD_SETTINGS = frozenset({"sandbox", "log_level"})
_MAX_SOCKET_BYTES = 100  # sockaddr_un holds 104 on macOS and 108 on Linux


def load_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """Merge the home's config.toml with the environment, which wins.

    Keys are lower-case and lack the prefix. An empty value means the default, except for
    `token`: a failed `$(skillcell token issue)` must not fall back to a stronger token.
    """
    given_home = environ.get(f"{PREFIX}HOME", "").strip() or "~/.skillcell"
    home = _absolute(given_home, None, environ)
    settings = _anchored(_read_file(home / "config.toml"), home, environ)
    variables = {
        name.removeprefix(PREFIX).lower(): value.strip()
        for name, value in environ.items()
        if name.startswith(PREFIX)
    }
    settings |= _anchored(variables, None, environ)
    settings |= {key: settings[key].lower() for key in _KEYWORD_SETTINGS & settings.keys()}
    settings["home"] = str(home)
    return {k: v for k, v in settings.items() if (v or k == "token") and k not in _NOT_SETTINGS}


def comparable(settings: Mapping[str, str]) -> dict[str, str]:
    """What a server notes of its settings, so that a caller can tell when its own differ."""
    shared = {key: value for key, value in settings.items() if key not in CLIENT_ONLY and key != "home"}
    for key, value in shared.items():
        may_sign_in = "://" in value or (key == "upstream_proxy" and value != "env")
        if may_sign_in or key.endswith(("_key", "_keys", "_secret", "_token", "_password")):
            import hashlib

            shared[key] = HIDDEN + hashlib.sha256(os.fsencode(value)).hexdigest()[:8]
    return shared


def is_on(settings: Mapping[str, str], key: str) -> bool:
    value = settings.get(key, "false").lower()
    if value not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise SkillcellError(
            Reason.BAD_SETTING, f"{PREFIX}{key.upper()} is {value!r}", "Set it to true or false"
        )
    return value in ("1", "true", "yes", "on")


def size_setting(settings: Mapping[str, str], key: str, default: int) -> int:
    try:
        return parse_size(settings[key]) if key in settings else default
    except ValueError as error:
        hint = f"Correct the variable, or `{key}` in config.toml"
        raise SkillcellError(Reason.BAD_SETTING, f"{PREFIX}{key.upper()} is wrong: {error}", hint) from None


def user_home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def socket_path(home: Path) -> Path:
    """Where this home's server listens: in the home, unless that is too long for a socket."""
    usual = home / "server.sock"
    if len(os.fsencode(usual)) <= _MAX_SOCKET_BYTES:
        return usual
    import hashlib

    # Not $TMPDIR: every caller must arrive at the same path, whatever its environment.
    folder = Path(f"/tmp/skillcell-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise SkillcellError(
            Reason.BAD_SETTING,
            f"{home} is too long a path for a socket, and {folder} is not a private folder of yours",
            f"Set {PREFIX}HOME to a shorter path",
        )
    return folder / f"{hashlib.sha256(os.fsencode(home.resolve())).hexdigest()[:24]}.sock"


def _absolute(text: str, base: Path | None, environ: Mapping[str, str]) -> Path:
    if text == "~" or text.startswith("~/"):
        return user_home(environ) / text[2:]
    return Path(os.path.normpath((base / text) if base else Path(text).absolute()))


def _anchored(values: dict[str, str], base: Path | None, environ: Mapping[str, str]) -> dict[str, str]:
    """Make paths absolute, since the server does not share its caller's working folder."""
    for key, value in values.items():
        is_program_path = key in _PROGRAM_SETTINGS and "/" in value and "://" not in value
        if value and (key in _PATH_SETTINGS or key.endswith(("_file", "_dir")) or is_program_path):
            values[key] = str(_absolute(value, base, environ))
    return values


def _read_file(path: Path) -> dict[str, str]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except FileNotFoundError:
        return {}
    except NotADirectoryError:
        raise SkillcellError(
            Reason.BAD_SETTING, f"{path.parent} is not a folder", f"Point {PREFIX}HOME at a folder"
        ) from None
    except OSError as error:
        raise _broken(path, f"cannot be read: {error.strerror}", "Check its owner and mode") from None
    if len(data) > MAX_CONFIG_BYTES:
        raise _broken(path, f"is over {MAX_CONFIG_BYTES} bytes", "Keep only settings in it")

    settings: dict[str, str] = {}
    for written, value in _parse(path, decode_text(data, "replace")).items():
        key = written.lower().replace("-", "_").removeprefix(PREFIX.lower())
        if key == "home":
            raise _broken(path, "cannot set the home that holds it", f"Use the variable {PREFIX}HOME")
        if key in settings:
            raise _broken(path, f"sets {key} twice", "Keep one of them")
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str | int | float) for item in items):
            hint = 'Settings stand at the top level, with no [section], such as sandbox = "docker"'
            raise _broken(path, f"gives {written} a value that is no text, number or list of them", hint)
        settings[key] = ",".join(str(i).lower() if isinstance(i, bool) else str(i).strip() for i in items)
    return settings


def _parse(path: Path, text: str) -> dict[str, object]:
    import re
    import tomllib

    lines = re.split(r"\r*\n|\r", text.lstrip("\ufeff").rstrip("\x1a\0"))
    # What a paste from a web page brings along: a code fence, and no-break spaces outside the quotes.
    unquoted_space = re.compile(r"""("(?:[^"\\]|\\.)*"?|'[^']*'?)|[\u00a0\u2007\u202f\u200b]""")
    lines = [
        "" if line.startswith("```") else unquoted_space.sub(lambda m: m[1] or " ", line) for line in lines
    ]
    try:
        return tomllib.loads("\n".join(lines) + "\n")
    except RecursionError:
        raise _broken(path, "is nested too deeply", "A setting is text, a number or a flat list") from None
    except ValueError as error:
        # The line itself is not quoted, as it may hold a token or a database password.
        hint = 'Write key = "value", with straight quotes around text'
        raise _broken(path, f"is not valid TOML: {error}", hint) from None


def _broken(path: Path, cause: str, hint: str) -> SkillcellError:
    return SkillcellError(Reason.BAD_SETTING, f"{path} {cause}", hint)
