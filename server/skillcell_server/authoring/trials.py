"""Runs a skill with nobody to ask, and says where it failed."""

import json
from dataclasses import dataclass
from typing import Any

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import EVENT_KIND_WARNING
from skillcell.v1.run_pb2 import FILE_KIND_RECORDING, OUTCOME_SUCCEEDED, RunRequest
from skillcell_server.library.library import Skill
from skillcell_server.policy.caller import Caller
from skillcell_server.runs.runs import Adapt, Runs
from skillcell_server.store import runs as stored
from skillcell_server.store.database import Database

_MOST_STEPS = 5000


@dataclass(frozen=True)
class Trial:
    run_id: str = ""
    output: Any = None
    failure: SkillcellError | None = None
    failed_command: str = ""  # as the audit log has it, when the run's last command failed
    failed_number: int = 0
    last_words: str = ""  # the last line of stderr
    recording: bytes = b""
    warnings: tuple[str, ...] = ()
    expectations: int = 0  # among a failed run's commands. Each belongs to the step before it

    @property
    def failed_step(self) -> str:
        number = max(self.failed_number - self.expectations, 1)
        return f"step {number}, {self.failed_command}" if self.failed_command else ""


class Trials:
    def __init__(self, runs: Runs, database: Database) -> None:
        self._runs = runs
        self._database = database

    async def run(
        self, caller: Caller, request: RunRequest, skill: Skill, adapt: Adapt | None = None
    ) -> Trial:
        """What is refused before the run begins is raised."""
        request.unattended = True
        collected = await self._runs.collect(caller, request, skill, adapt)
        run, recording = collected.result.run, collected.files.get((FILE_KIND_RECORDING, ""), b"")
        warnings = tuple(event.message for event in collected.events if event.kind == EVENT_KIND_WARNING)
        if run.outcome == OUTCOME_SUCCEEDED:
            return Trial(
                run.id, json.loads(collected.output or "null"), recording=recording, warnings=warnings
            )
        lines = await self._database.call(lambda db: stored.audit_of(db, run.id, _MOST_STEPS))
        failed = lines[-1] if lines and lines[-1].reason else None
        return Trial(
            run.id,
            failure=SkillcellError(Reason[run.failure.reason], run.failure.message, run.failure.hint),
            failed_command=failed.line if failed else "",
            failed_number=failed.position + 1 if failed else 0,
            last_words=collected.stderr.decode(errors="replace").strip().rpartition("\n")[2],
            recording=recording,
            warnings=warnings,
            expectations=sum(line.line.startswith("expect-") for line in lines),
        )
