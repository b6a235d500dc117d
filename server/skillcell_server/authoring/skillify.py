"""Finds the browse, and offers only a draft that gives the browse's own answer on its recording."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.skills.names import require_skill_name
from skillcell.skills.shelf import Shelf
from skillcell.v1.authoring_pb2 import BrowseStep, DraftResult, DraftSkillRequest, ListStepsResponse
from skillcell.v1.browse_pb2 import BrowseRef
from skillcell.v1.common_pb2 import TIER_DIRECTORY, File
from skillcell.v1.run_pb2 import RunRequest
from skillcell_server.authoring.draft import SkillDraft, drafts
from skillcell_server.authoring.params import parse_params
from skillcell_server.authoring.replay_failures import replay_failure
from skillcell_server.authoring.trials import Trial, Trials
from skillcell_server.authoring.without_browser import HttpReading
from skillcell_server.base.convert import checked_slot
from skillcell_server.browser.commands.audit_lines import audit_line
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.outcomes.outcome import read_outcome
from skillcell_server.browses.browse import MOST_STEPS
from skillcell_server.browses.transcripts import Transcripts
from skillcell_server.library.library import Library
from skillcell_server.policy.browse import for_replay_of_own_browse
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.transcripts import require_may_read
from skillcell_server.store import browses as stored
from skillcell_server.store.browses import BrowseRecord
from skillcell_server.store.database import Database

# Brings an open browse's stored transcript up to date.
Save = Callable[[BrowseRecord], Awaitable[None]]

_RECENT_SECONDS = 24 * 3600
_LONGEST_PROSE = 2000
_MOST_TRIGGERS = 20
_EXPLORE_FIRST = (
    "Do the task once with `skillcell browse open`, `browse goto URL` … `browse extract`, then skillify"
)


class Skillifier:
    def __init__(
        self, database: Database, transcripts: Transcripts, library: Library, trials: Trials
    ) -> None:
        self._database = database
        self._transcripts = transcripts
        self._library = library
        self._trials = trials

    async def steps(self, caller: Caller, ref: BrowseRef, save: Save) -> ListStepsResponse:
        browse, steps, _ = await self._load(caller, ref, save)
        return ListStepsResponse(browse_id=browse.id, steps=_listed(steps, frozenset()))

    async def draft(
        self, caller: Caller, request: DraftSkillRequest, save: Save
    ) -> tuple[dict[str, bytes], DraftResult]:
        _check(request)
        if request.require_free_name:
            Shelf(self._library.global_dir).check_free(request.name)
        params = parse_params(request.params)
        browse, steps, har = await self._load(caller, request.browse, save)
        candidates, failures = drafts(request, params, browse, steps, har), []
        while draft := await asyncio.to_thread(next, candidates, None):
            if plain := await self._proved_over_http(caller, request.name, draft):
                draft = plain
            elif failure := replay_failure(draft, await self._replay(caller, request.name, draft), steps):
                failures.append(failure)
                continue
            listed = _listed(steps, draft.kept)
            return draft.files, DraftResult(browse_id=browse.id, steps=listed, notes=draft.notes)
        raise failures[-1]

    async def _proved_over_http(self, caller: Caller, name: str, draft: SkillDraft) -> SkillDraft | None:
        reading: HttpReading | None = HttpReading()
        browser = False
        while reading and draft.over_http:
            form = await asyncio.to_thread(draft.over_http, reading, browser)
            trial = await self._replay(caller, name, form)
            if trial.failure or trial.output != draft.baseline.output:
                reading = None if browser else reading.after(trial.last_words)
            elif reading.unproven and not browser:
                browser = True
            else:
                return form
        return None

    async def _replay(self, caller: Caller, name: str, draft: SkillDraft) -> Trial:
        skill = await asyncio.to_thread(
            self._library.resolve, name, list(draft.files.items()), TIER_DIRECTORY
        )
        caller = for_replay_of_own_browse(caller, skill.manifest.access)
        request = RunRequest(
            args=[f"{key}={value}" for key, value in draft.baseline.args.items()],
            inputs=[File(path=path) for path in draft.baseline.inputs],
            replay=True,
        )
        trial = await self._trials.run(caller, request, skill)
        if trial.failure and trial.failure.reason.exit_code is ExitCode.UNAVAILABLE:
            raise trial.failure
        return trial

    async def _load(
        self, caller: Caller, ref: BrowseRef, save: Save
    ) -> tuple[BrowseRecord, list[Step], bytes]:
        browse = await self._find(caller, ref)
        require_may_read(caller, browse.hosts)
        if browse.open:
            await save(browse)
        transcript = await self._transcripts.load(browse.id)
        if transcript is None:
            message = f"The browse {browse.id} has no successful step on record"
            raise SkillcellError(Reason.NOT_FOUND, message, _EXPLORE_FIRST)
        if len(transcript.steps) >= MOST_STEPS:
            message = f"The browse reached {MOST_STEPS:,} steps, so its end is not on record"
            raise SkillcellError(Reason.TOO_LARGE, message, "Do only the task, in a new browse")
        steps = [_stored_step(step) for step in transcript.steps]
        require_may_read(caller, browse.hosts, [step.scope for step in steps])
        return browse, steps, transcript.har

    async def _find(self, caller: Caller, ref: BrowseRef) -> BrowseRecord:
        if ref.id:
            browse = await self._database.call(lambda db: stored.find(db, ref.id))
            if browse is None or not caller.sees(browse.subject):
                raise SkillcellError(Reason.NOT_FOUND, f"You have no browse {ref.id[:64]!r}", _EXPLORE_FIRST)
            return browse
        slot = checked_slot(ref.slot)
        own = {} if caller.only_subject is None else {"subject": caller.only_subject, "exclusive": False}
        latest = await self._database.call(lambda db: stored.last_used(db, 1, slot=slot, **own))
        if not latest or latest[0].used_at < time.time() - _RECENT_SECONDS:
            message = f"There is no browse from the last 24 hours in the slot {slot}"
            raise SkillcellError(Reason.NOT_FOUND, message, _EXPLORE_FIRST)
        return latest[0]


def _stored_step(fields: dict[str, Any]) -> Step:
    step, outcome = Step(**fields), read_outcome(fields.get("outcome"))
    return replace(step, args=tuple(step.args), scope=Scope(step.scope), outcome=outcome)


def _check(request: DraftSkillRequest) -> None:
    require_skill_name(request.name)
    texts = (request.description, request.login, request.login_marker, *request.triggers)
    if len(request.triggers) > _MOST_TRIGGERS or max(map(len, texts)) > _LONGEST_PROSE:
        message = f"A skill takes up to {_MOST_TRIGGERS} triggers, and texts of {_LONGEST_PROSE:,} characters"
        raise SkillcellError(Reason.TOO_LARGE, message, "Say it more briefly")


def _listed(steps: Sequence[Step], kept: frozenset[int]) -> list[BrowseStep]:
    return [
        BrowseStep(
            number=number, line=audit_line(Command(step.command, tuple(step.args))), kept=number in kept
        )
        for number, step in enumerate(steps, 1)
    ]
