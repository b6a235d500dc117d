"""Takes some sites' cookies out of a Firefox profile folder. No other site's leave this machine."""

import json
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import lz4.block
from publicsuffixlist import PublicSuffixList

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import split_host

Cookie = dict[str, Any]

_DATABASE = "cookies.sqlite"
_MILLISECONDS_SINCE_VERSION = 16
# Cookies with no expiry are not in the database. The first file is there while Firefox runs.
_SESSION_FILES = ("sessionstore-backups/recovery.jsonlz4", "sessionstore.jsonlz4")
_SESSION_MAGIC = b"mozLz40\0"
_LARGEST_SESSION = 512 * 2**20
_SAME_SITE = {0: "None", 1: "Lax", 2: "Strict"}
_COPY_TRIES = 20


@dataclass(frozen=True)
class _FirefoxJar:
    container: str  # Its number, which is empty for ordinary tabs.
    first_party: str


@dataclass(frozen=True)
class FirefoxCookies:
    cookies: list[Cookie]  # As a cookie extension would export them.
    warnings: list[str]


def read_firefox(path: Path, sites: Sequence[str]) -> FirefoxCookies:
    """`path` is the profile folder, or its cookies.sqlite."""
    database, owner = _database_in(path), PublicSuffixList().privatesuffix

    def site_of(host: str) -> str:
        name = host.removeprefix(".").strip("[]").lower()
        return name if re.fullmatch(r"[0-9.]+|.*:.*", name) else owner(name) or name

    warnings: list[str] = []
    wanted = dict.fromkeys(site_of(name) for name in _names(sites))
    everything = [*_lasting_cookies(database), *_session_cookies(database.parent, warnings)]
    taken = []
    for site in wanted:
        # With first-party isolation, what the site set from within other sites has jars of its own.
        found = [
            (jar.container, cookie)
            for jar, cookie in everything
            if site_of(cookie["domain"]) == site == site_of(jar.first_party or site)
        ]
        taken += _of_one_container(site, found, warnings)
    return FirefoxCookies(taken, warnings)


def _names(sites: Sequence[str]) -> list[str]:
    hint = "Name the site that you are signed in to, such as --site example.com"
    if not sites:
        raise SkillcellError(Reason.BAD_USAGE, "Importing from Firefox needs --site", hint)
    try:
        return [split_host(site)[0] for site in sites]
    except ValueError as error:
        raise SkillcellError(Reason.BAD_USAGE, f"Bad --site: {error}", hint) from None


def _database_in(path: Path) -> Path:
    database = path / _DATABASE if path.is_dir() else path
    if database.is_file():
        return database
    inner = [
        str(one.parent) for depth in ("*", "Profiles/*") for one in sorted(path.glob(f"{depth}/{_DATABASE}"))
    ]
    raise SkillcellError(
        Reason.BAD_FILE,
        f"{path} is not a Firefox profile folder: it has no {_DATABASE}",
        f"Give one of: {', '.join(inner[:10])}"
        if inner
        else "In Firefox, about:profiles shows the folder as Root Directory",
    )


def _of_one_container(site: str, found: list[tuple[str, Cookie]], warnings: list[str]) -> list[Cookie]:
    """Container tabs are separate sign-ins, which must not be mixed."""
    containers = {container for container, _ in found}
    if not found:
        raise SkillcellError(
            Reason.BAD_FILE,
            f"That Firefox profile holds no cookies for {site}",
            "Sign in there in a window that is not private, wait 15 seconds, and try again",
        )
    if "" not in containers and len(containers) > 1:
        raise SkillcellError(
            Reason.BAD_FILE,
            f"The cookies for {site} are in {len(containers)} Firefox containers, each its own sign-in",
            "Sign in there in an ordinary tab, and try again",
        )
    chosen = min(containers)
    if len(containers) > 1:
        warnings.append(f"The cookies that container tabs hold for {site} are left out")
    return [cookie for container, cookie in found if container == chosen]


def _lasting_cookies(database: Path) -> Iterator[tuple[_FirefoxJar, Cookie]]:
    try:
        with (
            tempfile.TemporaryDirectory(prefix="skillcell-") as folder,
            closing(sqlite3.connect(_copy(database, Path(folder)))) as copy,
        ):
            copy.row_factory, copy.text_factory = sqlite3.Row, lambda text: text.decode(errors="replace")
            version = copy.execute("PRAGMA user_version").fetchone()[0]
            rows = [dict(row) for row in copy.execute("SELECT * FROM moz_cookies")]
        for row in rows:
            expires = row["expiry"] / (1000 if version >= _MILLISECONDS_SINCE_VERSION else 1)
            if expires > time.time():
                flags = {"secure": row["isSecure"], "httponly": row["isHttpOnly"]}
                yield _cookie(row | flags, dict(parse_qsl(row["originAttributes"].lstrip("^"))), expires)
    except (OSError, sqlite3.Error, KeyError, TypeError) as error:
        raise SkillcellError(
            Reason.BAD_FILE,
            f"{database} cannot be read as Firefox's cookies: {error}",
            "Give a Firefox profile folder. From another browser, export a cookies.txt",
        ) from None


def _copy(database: Path, folder: Path) -> Path:
    """A running Firefox locks its database, and keeps the latest changes in a log beside it."""
    files = [database, database.with_name(f"{database.name}-wal")]

    def versions() -> dict[Path, tuple[int, int]]:
        return {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.exists()}

    for _ in range(_COPY_TRIES):
        with suppress(FileNotFoundError):  # Firefox removes the log as it quits.
            before = versions()
            for file in files:
                (folder / file.name).unlink(missing_ok=True)
                if file in before:
                    shutil.copyfile(file, folder / file.name)
            if versions() == before:
                return folder / database.name
    raise SkillcellError(
        Reason.IN_USE, f"Firefox kept changing {database} while it was read", "Close Firefox, and try again"
    )


def _session_cookies(folder: Path, warnings: list[str]) -> list[tuple[_FirefoxJar, Cookie]]:
    file = next((folder / name for name in _SESSION_FILES if (folder / name).is_file()), None)
    if file is None:
        warnings.append("Cookies with no expiry date are missing, since Firefox has saved no session")
        return []
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, lz4.block.LZ4BlockError):
        magic, packed = (data := file.read_bytes())[:8], data[8:]
        if magic == _SESSION_MAGIC and int.from_bytes(packed[:4], "little") <= _LARGEST_SESSION:
            cookies = json.loads(lz4.block.decompress(packed)).get("cookies", [])
            return [_cookie(one, one.get("originAttributes", {}), -1) for one in cookies]
    warnings.append(f"Cookies with no expiry date are missing, since {file} cannot be read")
    return []


def _cookie(
    stored: Mapping[str, Any], attributes: Mapping[str, Any], expires: float
) -> tuple[_FirefoxJar, Cookie]:
    cookie = {
        "domain": str(stored["host"]),
        "name": stored.get("name") or "",
        "value": stored.get("value") or "",
        "path": stored.get("path") or "/",
        "expires": expires,
        "secure": bool(stored.get("secure")),
        "httpOnly": bool(stored.get("httponly")),
        "sameSite": _SAME_SITE.get(stored.get("sameSite", 0), "unset"),
    }
    # As in (https,example.com), with a port or an `f` for "within another site's frame" after it.
    if partition := str(attributes.get("partitionKey") or ""):
        scheme, site, *rest = [*partition.strip("()").split(","), ""]
        cookie["partitionKey"] = {"topLevelSite": f"{scheme}://{site}", "hasCrossSiteAncestor": "f" in rest}
    container, first_party = (str(attributes.get(one) or "") for one in ("userContextId", "firstPartyDomain"))
    return _FirefoxJar(container, first_party), cookie
