"""The Agent Skills that teach a coding agent to use skillcell."""

import hashlib
import re
from importlib.resources import files
from pathlib import Path

_TOPICS = ("scrape", "automate", "skillify")
_SEAL = re.compile(r"\n<!-- Written by `skillcell agents install`, (\w+) -->\n\Z")


def agent_skills() -> dict[str, str]:
    """Each skill's SKILL.md, by the name of its folder."""
    folder = files("skillcell.agents") / "skills"
    order = (folder / "order.md").read_text("utf-8").strip()
    return {
        f"skillcell-{topic}": _with_checksum(
            (folder / topic / "SKILL.md").read_text("utf-8").replace("{order}", order)
        )
        for topic in _TOPICS
    }


def is_ours_to_replace(path: Path) -> bool:
    """True when the file is missing, or is just as some version of skillcell wrote it."""
    try:
        text = path.read_text("utf-8", "replace")
    except FileNotFoundError:
        return True
    return text == _with_checksum(_SEAL.sub("", text))


def _with_checksum(text: str) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"{text}\n<!-- Written by `skillcell agents install`, {digest} -->\n"
