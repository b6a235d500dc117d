"""One view of all tiers: the caller's skills and the server's, in lookup order."""

from collections.abc import Iterable

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell.v1.common_pb2 import TIER_PROJECT
from skillcell.v1.library_pb2 import SkillMatch, SkillSummary
from skillcell_server.library.library import Library
from skillcell_server.library.ranking import names_host, rank
from skillcell_server.library.recall import RecallingSurvey
from skillcell_server.policy.caller import Caller

_LONGEST_TASK = 2000


class Listing:
    """Every method blocks on the disk. `own` is a request's `callers_skills`."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._survey = RecallingSurvey(library.limits)

    def everything(self, caller: Caller, own: Iterable[SkillSummary] = ()) -> list[SkillSummary]:
        return self._merged(caller, own, self._survey.of(self._library.paths()))

    def _merged(
        self, caller: Caller, own: Iterable[SkillSummary], held: Iterable[SkillSummary]
    ) -> list[SkillSummary]:
        skills = [SkillSummary.FromString(skill.SerializeToString()) for skill in own]
        for skill in skills:
            skill.held_by_server = False
        for skill in held:
            skill.held_by_server = True
            skills.append(skill)
        # The sort is stable, so the caller's two project folders keep their order.
        skills.sort(key=lambda s: (s.name, s.tier != TIER_PROJECT, s.tier, not s.held_by_server))
        for index, skill in enumerate(skills):
            skill.shadowed = index > 0 and skills[index - 1].name == skill.name
        return [skill for skill in skills if self._may_see(caller, skill)]

    def runnable(self, caller: Caller, own: Iterable[SkillSummary] = ()) -> list[SkillSummary]:
        return _runnable(self.everything(caller, own))

    def for_host(self, caller: Caller, host: str, own: Iterable[SkillSummary] = ()) -> list[SkillSummary]:
        """The skills made for a host or URL. Those that go to any site are not."""
        wanted = _checked_host(host)
        return [skill for skill in self.runnable(caller, own) if names_host(skill, wanted)]

    def match(
        self, caller: Caller, text: str, host: str = "", own: Iterable[SkillSummary] = ()
    ) -> list[SkillMatch]:
        if len(text) > _LONGEST_TASK:
            message = f"The task is over {_LONGEST_TASK:,} characters"
            raise SkillcellError(Reason.TOO_LARGE, message, "Say it in one sentence")
        host, own = host and _checked_host(host), list(own)
        if recalled := self._survey.recalled(self._library.paths()):
            matches = rank(text, host, _runnable(self._merged(caller, own, recalled)))
            if self._survey.are_sound(match.skill for match in matches if match.skill.held_by_server):
                return matches
        return rank(text, host, self.runnable(caller, own))

    def _may_see(self, caller: Caller, skill: SkillSummary) -> bool:
        if not skill.held_by_server or caller.allows_servers_skill(skill.name):
            return True
        if skill.shadowed or skill.HasField("broken") or not any(":" in pin for pin in caller.skills):
            return False
        digest = self._library.resolve(skill.name, (), 0).folder.digest
        return caller.allows_skill(skill.name, digest, held_by_server=True)


def _runnable(skills: Iterable[SkillSummary]) -> list[SkillSummary]:
    return [skill for skill in skills if not skill.shadowed and not skill.HasField("broken")]


def _checked_host(text: str) -> str:
    try:
        return normalize_host(text)
    except ValueError as error:
        raise SkillcellError(Reason.BAD_USAGE, f"The host: {error}", "Write it as in example.com") from None
