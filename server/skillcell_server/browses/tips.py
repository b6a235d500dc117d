"""Tells an exploring agent, once per host, that a skill exists there or that one could."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from skillcell.v1.browse_pb2 import KnownSkill
from skillcell.v1.common_pb2 import EVENT_KIND_TIP, Event
from skillcell.v1.library_pb2 import SkillSummary
from skillcell_server.policy.sites import Sites

_MOST_HOSTS = 200
_MOST_SKILLS = 20

Skill = KnownSkill | SkillSummary


class Tips:
    def __init__(
        self, callers: Sequence[KnownSkill], servers: Callable[[], Sequence[SkillSummary]], suggest_after: int
    ) -> None:
        self.visited: dict[str, list[Skill]] = {}
        self._callers = callers
        self._servers = servers
        self._suggest_after = suggest_after
        self._arrivals: dict[str, str] = {}
        self._host = ""
        self._commands: Counter[str] = Counter()

    def arrived(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https"):
            self._host = parts.netloc.rpartition("@")[2]
            if self._host not in self.visited and len(self.visited) + len(self._arrivals) < _MOST_HOSTS:
                self._arrivals[self._host] = url

    async def after_command(self) -> list[Event]:
        arrivals, self._arrivals, tips = self._arrivals, {}, []
        if arrivals:
            known: list[Skill] = [*await asyncio.to_thread(self._servers), *self._callers]
            by_name = {skill.name: skill for skill in known}
        for host, url in arrivals.items():
            skills = self.visited[host] = [skill for skill in by_name.values() if _covers(skill, url)][
                :_MOST_SKILLS
            ]
            if names := sorted(skill.name for skill in skills):
                message = f"{host} has skills: {', '.join(names)}. One may do the job: skillcell show NAME"
                tips.append(
                    Event(
                        kind=EVENT_KIND_TIP,
                        message=message,
                        details={"host": host, "skills": ",".join(names)},
                    )
                )
        if self.visited.get(self._host) == []:
            self._commands[self._host] += 1
            if self._commands[self._host] == self._suggest_after:
                message = f"{self._host} has no skill yet. When this works, save it: skillcell skillify NAME"
                tips.append(Event(kind=EVENT_KIND_TIP, message=message, details={"host": self._host}))
        return tips


def _covers(skill: Skill, url: str) -> bool:
    with suppress(ValueError):
        return bool(skill.hosts) and Sites.of(skill.hosts).covers(url)
    return False
