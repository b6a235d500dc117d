"""Which browses went to a host that already had a skill. Pure."""

from collections.abc import Iterator, Sequence
from typing import Any

from skillcell.v1.authoring_pb2 import FIT_HOST, FIT_INTENT, FIT_NONE, Exploration
from skillcell.v1.browse_pb2 import KnownSkill
from skillcell.v1.library_pb2 import SkillSummary
from skillcell.v1.run_pb2 import Outcome
from skillcell_server.base.convert import timestamp
from skillcell_server.library.ranking import rank
from skillcell_server.store.browses import BrowseRecord
from skillcell_server.store.runs import RunRecord

_MOST_SKILLS = 5
_LONGEST_TEXT = 200
_TRIED_WITHIN_SECONDS = 3600


def explorations(browse: BrowseRecord, runs: Sequence[RunRecord]) -> list[Exploration]:
    """Best fit first, a skill once. `runs` are newest first."""
    found: dict[str, Exploration] = {}
    for each in sorted(_candidates(browse), key=lambda each: each.fit):
        found.setdefault(each.skill.name, each)
    best = list(found.values())[:_MOST_SKILLS]
    for each in best:
        each.tried = _tried(browse, each.skill.name, runs)
    return best


def _candidates(browse: BrowseRecord) -> Iterator[Exploration]:
    visited: dict[str, list[dict[str, Any]]] = browse.visited
    for host, known in visited.items():
        skills = {facts["name"]: SkillSummary(**{"access": "read", **facts}) for facts in known}
        stated = browse.intent.strip()
        matched = [match.skill.name for match in rank(stated, host, list(skills.values()))] if stated else []
        for name in dict.fromkeys([*matched, *skills]):
            skill = skills[name]
            yield Exploration(
                browse_id=browse.id,
                subject=browse.subject,
                created_at=timestamp(browse.created_at),
                intent=browse.intent[: 2 * _LONGEST_TEXT],
                commands=browse.commands,
                host=host,
                skill=KnownSkill(
                    name=name,
                    hosts=skill.hosts[:5],
                    description=skill.description[:_LONGEST_TEXT],
                    triggers=[trigger[:_LONGEST_TEXT] for trigger in skill.triggers[:10]],
                ),
                fit=FIT_INTENT if name in matched else FIT_NONE if stated else FIT_HOST,
            )


def _tried(browse: BrowseRecord, skill: str, runs: Sequence[RunRecord]) -> Outcome.ValueType:
    for run in runs:
        in_time = browse.created_at - _TRIED_WITHIN_SECONDS <= run.created_at <= browse.used_at
        if in_time and (run.skill, run.subject, run.mode) == (skill, browse.subject, "live") and run.outcome:
            return Outcome.Value(f"OUTCOME_{run.outcome}")
    return Outcome.Value("OUTCOME_UNSPECIFIED")
