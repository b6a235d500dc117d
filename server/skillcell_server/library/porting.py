"""A script written for a shared browser fails here in its own words. This adds what to change."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import SCRIPTS
from skillcell.v1.common_pb2 import TIER_BUNDLED
from skillcell_server.library.library import Skill
from skillcell_server.policy.sign_in import is_sign_in_url

_VARIABLE = re.compile(
    rb"""(?:\benv\.|\b(?:env|environ)\[["']|\b(?:environ\.get|getenv)\(["'])([A-Z][A-Z0-9_]{1,63})\b"""
)
_DESTRUCTURED = re.compile(rb"\{([^{}]{1,500})\}\s*=\s*(?:process|Bun)\.env\b")
_SET_BY_THE_CELL = re.compile(r"(GSTACK|SKILLCELL)_.*|PATH|HOME|TMPDIR")
_SKILLS_OWN_FAULTS = (Reason.SCRIPT_FAILED, Reason.COMMAND_FAILED, Reason.SITE_NOT_ALLOWED)
# What Python and Bun say when they meet one of the cell's walls.
_WALLS = {
    "Network is unreachable|name resolution|Connection refused|ConnectionRefused|able to access the url"
    "|FailedToOpenSocket|ENOTFOUND": "A cell has no network: use the commands `fetch` and `download`",
    "BdbQuit|\\(Pdb\\)": "A cell has no debugger: start the script by hand, as docs/sdk.md shows",
    "No space left on device|ENOSPC": "The cell's scratch space is full: see SKILLCELL_CELL_SCRATCH_BYTES",
    "Permission denied|Read-only file system|EACCES|EROFS": "Only $SKILLCELL_OUT and /tmp are writable",
}


_MISSING_MODULE = re.compile(r"(?:No module named|Cannot find (?:package|module)) ['\"]([^'\"]{1,100})")
# A line with a marker may be meant for another Python than the cell's.
_REQUIREMENT = re.compile(r"(?m)^([A-Za-z0-9][\w.-]{0,99}+)(?![^#\n]*;)", re.ASCII)
_VENDORED = re.compile(r"_vendor/([^/-]+)-[^/]*\.dist-info/")
_INSTEAD_OF = {
    "playwright playwright-core @playwright": "A cell has no Playwright: `skillcell import FILE` makes a "
    "skill of a Playwright script. Or use the SDK's `browse`",
    "puppeteer selenium": "A cell has no browser: use the SDK's `browse`",
    "requests httpx aiohttp urllib3 axios": "A cell has no network: use the SDK's `browse.fetch`",
}


@dataclass(frozen=True)
class Circumstances:
    called: str  # how the caller names the skill, quoted for a shell
    variables: Collection[str]  # those that the script got
    last_url: str | None  # None for a run that had a profile
    stderr: str
    is_live: bool = True


def with_porting_hint(error: SkillcellError, skill: Skill, run: Circumstances) -> SkillcellError:
    if error.reason not in _SKILLS_OWN_FAULTS:
        return error
    hints = [
        _about_hosts(skill, error) or error.hint,
        _about_sign_in(skill, error, run),
        _about_repair(skill, error, run),
    ]
    if error.reason is Reason.SCRIPT_FAILED:
        hints += [hint for words, hint in _WALLS.items() if re.search(words, run.stderr[-2000:])]
        hints += [_about_imports(skill, run), _about_variables(skill, run)]
    return SkillcellError(error.reason, error.message, ". ".join(filter(None, hints)), error.details)


def warnings_about_libraries(skill: Skill) -> list[str]:
    """A run installs nothing, which an author would otherwise learn only when an import fails."""
    files = skill.folder.files
    if skill.folder.language != "python" or "requirements.txt" not in files:
        return []
    wanted = _REQUIREMENT.findall(files["requirements.txt"][:100_000].decode("utf-8-sig", errors="replace"))
    present = {_package(found[1]) for found in map(_VENDORED.match, files) if found} | {"selectolax"}
    is_by_hand = any(path.startswith("_vendor/") for path in files) and "_vendor/vendored.json" not in files
    if is_by_hand or not (missing := [name for name in wanted if _package(name) not in present]):
        return []
    return [
        f"requirements.txt names {', '.join(missing[:5])}{' and more' * (len(missing) > 5)}, and a run "
        "installs nothing. Run `skillcell vendor DIR` on the skill's folder"
    ]


def _package(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _about_repair(skill: Skill, error: SkillcellError, run: Circumstances) -> str:
    has_recording = any(path.lower().endswith(".har") for path in skill.folder.files)
    is_mendable = has_recording and skill.manifest.browser and skill.tier != TIER_BUNDLED
    if not (is_mendable and run.is_live and error.reason is Reason.COMMAND_FAILED):
        return ""
    return f"If the site has changed, try `skillcell repair {run.called}`"


def _about_hosts(skill: Skill, error: SkillcellError) -> str:
    if error.reason is not Reason.SITE_NOT_ALLOWED or "host" not in error.details:
        return ""
    if skill.manifest.hosts_from_args:
        return "This skill stays on the hosts of its arguments: pass the URL that it was led to"
    return f"Add {error.details['host']} to `host` in SKILL.md"


def _about_imports(skill: Skill, run: Circumstances) -> str:
    if not (missing := _MISSING_MODULE.search(run.stderr[-2000:])):
        return ""
    name = missing[1].removeprefix("./").partition("/")[0].partition(".")[0]
    if name == "_lib":
        return f"The skill has no copy of the SDK. Add one with `skillcell upgrade {run.called}`"
    if instead := next((hint for names, hint in _INSTEAD_OF.items() if name in names.split()), ""):
        return instead
    if skill.folder.language != "python":
        return f"A cell has no {name}: put a copy of it in the skill's folder"
    parser = ". A cell has selectolax, which also parses HTML" if name in ("bs4", "lxml") else ""
    return (
        f"A cell has no {name}: name its package in requirements.txt, and run `skillcell vendor DIR`"
        f" on the skill's folder{parser}"
    )


def _about_sign_in(skill: Skill, error: SkillcellError, run: Circumstances) -> str:
    # A sign-in page on another site is refused, so the browser never arrives there.
    refused = error.message.split()[:1] if error.reason is Reason.SITE_NOT_ALLOWED else []
    if (
        run.last_url is None
        or skill.manifest.hosts_from_args
        or not any(map(_is_sign_in, [run.last_url, *refused]))
    ):
        return ""
    return (
        "It came to a sign-in page, and a run starts signed out: put `login: URL` (a private page) in"
        f" SKILL.md, and have your user run `skillcell trust {run.called}` and `skillcell login URL`"
    )


def _is_sign_in(url: str) -> bool:
    try:
        return url.startswith("http") and is_sign_in_url(url)
    except ValueError:
        return False


def _about_variables(skill: Skill, run: Circumstances) -> str:
    script = skill.folder.files[SCRIPTS[skill.folder.language]][:200_000]
    names = _VARIABLE.findall(script) + re.findall(
        rb"\b[A-Z][A-Z0-9_]{1,63}\b", b" ".join(_DESTRUCTURED.findall(script))
    )
    read = dict.fromkeys(name.decode() for name in names)
    missing = ", ".join(
        [name for name in read if name not in run.variables and not _SET_BY_THE_CELL.fullmatch(name)][:5]
    )
    if not missing:
        return ""
    change = (
        "set it, and"
        if skill.manifest.trusted
        else "pass it with --arg, or put `trusted: true` in SKILL.md and"
    )
    return (
        f"The script reads {missing}, which its environment lacks:"
        f" {change} have your user approve the skill with `skillcell trust {run.called}`"
    )
