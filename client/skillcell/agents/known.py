"""The caller's own skills, as a server needs them in order to match, list or mention them."""

from collections.abc import Mapping
from pathlib import Path

from skillcell.config import load_settings, user_home
from skillcell.rpc.files import folder_limits
from skillcell.skills.summary import callers_skills
from skillcell.v1.browse_pb2 import KnownSkill
from skillcell.v1.library_pb2 import SkillSummary

_MAX_KNOWN = 500


def skills_on_disk(cwd: Path, environ: Mapping[str, str]) -> list[SkillSummary]:
    settings = load_settings(environ)
    return callers_skills(cwd, user_home(environ), Path(settings["home"]), folder_limits(settings))


def known_skills(cwd: Path, environ: Mapping[str, str]) -> list[KnownSkill]:
    """Those that would run: the first of each name, unless it is broken."""
    first: dict[str, SkillSummary] = {}
    for skill in skills_on_disk(cwd, environ):
        first.setdefault(skill.name, skill)
    return [
        KnownSkill(name=skill.name, hosts=skill.hosts, description=skill.description, triggers=skill.triggers)
        for skill in first.values()
        if not skill.HasField("broken")
    ][:_MAX_KNOWN]
