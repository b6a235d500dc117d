"""A skill's requirements.txt, which may be a stranger's. uv gets only what is rewritten here."""

import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from skillcell.errors import Reason, SkillcellError

REQUIREMENTS = "requirements.txt"
MAX_REQUIREMENTS_BYTES = 1024 * 1024
_MAX_REQUIREMENT_LENGTH = 1000
_HASH = re.compile(r"--hash=sha(256|384|512):[0-9a-f]{64,128}")
# uv expands `$`, and could take an option from inside a marker's quotes.
_PLAIN = re.compile(r"""(?!.*--)[\w .,;()\[\]<>=!~*+"'-]+""", re.ASCII)
_FILE = re.compile(r"(?i).*\.(whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|zst|lz|lzma)")
_NAMES_ONLY = "Name packages of the index, as in lxml==6.0.0. Copy code of your own into the skill's folder"


def plain_requirements(text: str) -> list[str]:
    """Each is a name, with any extras, versions, markers and hashes. None is a URL, a path or an option."""
    return [_plain(number, line) for number, line in _logical_lines(text)]


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    for number, line in enumerate([*text.splitlines(), ""], 1):
        code = re.split(r"(?:^|\s)#", line, maxsplit=1)[0]
        parts.append(code.rstrip().removesuffix("\\"))
        if not code.rstrip().endswith("\\"):
            if joined := "".join(parts).strip():
                yield number - len(parts) + 1, joined
            parts = []


def _plain(number: int, line: str) -> str:
    def refused(cause: str, hint: str = _NAMES_ONLY) -> SkillcellError:
        return SkillcellError(Reason.BAD_SKILL, f"{REQUIREMENTS}, line {number}: {cause}", hint)

    words = line.split()
    hashes = [word for word in words if _HASH.fullmatch(word)]
    words = [word for word in words if not _HASH.fullmatch(word)]
    if option := next((word for word in words if word.startswith("-")), None):
        hint = "Only --hash may stand in the file. To use another index, set UV_DEFAULT_INDEX"
        raise refused(f"the option {option.partition('=')[0][:40]} is not allowed", hint)
    text = " ".join(words)
    if re.search(r"[@/\\]|^\.", text) or _FILE.fullmatch(text):
        raise refused("a URL, a path or a repository is not allowed")
    if len(text) > _MAX_REQUIREMENT_LENGTH or not _PLAIN.fullmatch(text):
        raise refused(f"{text[:80]!r} is not a requirement")
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError):
        raise refused(f"{text[:80]!r} is not a requirement") from None
    requirement.name = canonicalize_name(requirement.name)  # With no dots, it cannot name a file.
    if requirement.name == "playwright":
        hint = "`skillcell import FILE` makes a skill of a Playwright script"
        raise refused("Playwright cannot run in a cell, which has no browser of its own", hint)
    return " ".join([str(requirement), *hashes])
