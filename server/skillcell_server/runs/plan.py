"""Turns a request into a plan. All that can be refused is refused here, before a cell is spent."""

import asyncio
import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.arguments import CheckedArguments, check_arguments
from skillcell.skills.folder import TESTS, safe_relative_path
from skillcell.v1.common_pb2 import File, SkillRef
from skillcell.v1.run_pb2 import RunRequest
from skillcell_server.base.convert import checked_slot
from skillcell_server.base.settings import Settings
from skillcell_server.browser.engine import NetworkRules
from skillcell_server.library.guarded_digests import GuardedDigests
from skillcell_server.library.library import Library, Skill
from skillcell_server.library.porting import warnings_about_libraries
from skillcell_server.policy import trust
from skillcell_server.policy.caller import Caller
from skillcell_server.runs.uploads import Uploads
from skillcell_server.session.plan import SessionPlan
from skillcell_server.store import proposals
from skillcell_server.store import trust as approvals
from skillcell_server.store.database import Database


@dataclass(frozen=True)
class RunPlan:
    skill: Skill
    called: str  # how the caller names the skill, quoted for a shell
    caller: Caller
    mode: str
    timeout: float
    argv: Sequence[str]
    environment: Mapping[str, str]
    session: SessionPlan | None  # None for tests, which get no browser. `RunFiles` adds a replay's recording
    slot: str
    locale: str
    unattended: bool
    warnings: Sequence[str]
    trace: bool = False

    @property
    def shows_source(self) -> bool:
        return self.caller.may_read_source(held_by_server=self.skill.held_by_server)


class Planner:
    def __init__(self, settings: Settings, library: Library, uploads: Uploads, database: Database) -> None:
        self._settings = settings
        self._library = library
        self._uploads = uploads
        self._database = database
        self.guarded_digests = GuardedDigests(database, shared=bool(settings.database_url))

    async def resolve(self, caller: Caller, ref: SkillRef) -> Skill:
        """The skill that `ref` means, if the caller's token is good for it."""
        files = await self._uploads.take(
            caller.subject, ref.files, self._settings.max_skill_bytes, "The skill"
        )
        return await self._resolve(caller, ref, files)

    async def _resolve(self, caller: Caller, ref: SkillRef, files: Sequence[tuple[str, bytes]]) -> Skill:
        try:
            skill = await asyncio.to_thread(self._library.resolve, ref.name, files, ref.tier)
        except SkillcellError as error:
            if error.reason is Reason.UNKNOWN_SKILL:
                error.hint = await self._hint_if_proposed(caller, ref.name) or error.hint
            raise
        caller.require_skill(skill.manifest.name, skill.folder.digest, held_by_server=skill.held_by_server)
        return skill

    async def is_approved(self, skill: Skill) -> bool:
        if trust.needs_no_approval(skill.tier, held_by_server=skill.held_by_server):
            return True
        return await self._database.call(lambda db: approvals.is_approved(db, skill.folder.digest))

    async def is_guard_imposed(self, skill: Skill) -> bool:
        """By the server's setting, or by `trust --guard`."""
        if self._settings.guard or skill.manifest.writes == ():
            return self._settings.guard  # with nothing declared, imposing it would change nothing
        return await self.guarded_digests.has(skill.folder.digest)

    async def plan(
        self,
        caller: Caller,
        request: RunRequest,
        skill: Skill | None = None,
        arguments: CheckedArguments | None = None,
    ) -> RunPlan:
        """`skill` and `arguments` stand in for the request's own, for callers inside the server."""
        if skill is None:
            ref, limit = request.skill, self._settings.max_skill_bytes
            files = await self._uploads.read(caller.subject, ref.files, limit, "The skill")
            skill = await self._resolve(caller, ref, files)
        mode, called = _mode(request), shlex.quote(request.skill.path[:500] or skill.manifest.name)
        self._check_inputs(caller, request.inputs)
        argv: Sequence[str] = ()
        warnings: list[str] = []
        session, whole_environment = None, False
        if mode == "test":
            if (tests := TESTS[skill.folder.language]) not in skill.folder.files:
                raise SkillcellError(
                    Reason.TESTS_FAILED, f"{skill.manifest.name} has no tests", f"Add {tests}"
                )
        else:
            arguments = arguments or check_arguments(skill.manifest, list(request.args))
            matters = request.profile or trust.requests(skill.manifest)
            rights = trust.decide(
                skill.manifest,
                caller,
                called=called,
                url_hosts=arguments.url_hosts,
                approved=bool(matters) and await self.is_approved(skill),
                profile=request.profile,
                replay=mode == "replay",
                guard=request.guard or await self.is_guard_imposed(skill),
            )
            whole_environment = rights.whole_environment and _environment_is_for(request, skill)
            argv, warnings = arguments.argv, [*arguments.warnings, *rights.warnings]
            session = self._plan_session(request, skill, rights)
        return RunPlan(
            skill=skill,
            called=called,
            caller=caller,
            mode=mode,
            timeout=self._timeout(request.timeout_seconds),
            argv=argv,
            environment=trust.cell_environment(request.environment, whole=whole_environment),
            session=session,
            slot=checked_slot(request.slot),
            locale=request.locale[:100],
            unattended=request.unattended,
            warnings=[*warnings, *warnings_about_libraries(skill)],
            trace=request.trace,
        )

    async def _hint_if_proposed(self, caller: Caller, name: str) -> str:
        for proposal in reversed(await self._database.call(proposals.waiting)):
            if proposal.review.skill.name == name and caller.sees(proposal.subject):
                return f"It is only proposed. Ask your user to run `skillcell approve {proposal.id}`"
        return ""

    def _plan_session(self, request: RunRequest, skill: Skill, rights: trust.Rights) -> SessionPlan:
        manifest = skill.manifest
        return SessionPlan(
            rules=NetworkRules(rights.sites, strict=manifest.strict_network, record=request.record),
            scopes=rights.scopes,
            guard=rights.guard,
            browser=manifest.browser,
            profile=rights.profile,
            login=manifest.login if rights.profile else None,
            login_marker=manifest.login_marker,
            secrets=rights.secrets,
        )

    def _timeout(self, seconds: float) -> float:
        longest = self._settings.max_timeout
        if math.isnan(seconds) or not 0 <= seconds <= longest:
            raise SkillcellError(
                Reason.BAD_USAGE,
                f"A timeout is between 0 and {longest:g} s, not {seconds:g} s",
                "Give a shorter one",
            )
        return seconds or self._settings.timeout

    def _check_inputs(self, caller: Caller, inputs: Sequence[File]) -> None:
        if len(inputs) > self._settings.max_skill_files:
            raise SkillcellError(
                Reason.TOO_LARGE, f"There are over {self._settings.max_skill_files:,} input files"
            )
        seen = set()
        for file in inputs:
            if safe_relative_path(file.path) in seen:
                raise SkillcellError(
                    Reason.BAD_USAGE, f"Two input files are named {file.path!r}", "Rename one"
                )
            seen.add(file.path)
        if clash := seen & {str(folder) for path in seen for folder in PurePosixPath(path).parents}:
            raise SkillcellError(Reason.BAD_USAGE, f"The input {min(clash)!r} is both a file and a folder")
        self._uploads.check(caller.subject, inputs, self._settings.max_transfer_bytes, "The input files")


def _mode(request: RunRequest) -> str:
    if request.replay or request.HasField("har"):
        return "replay"
    return "test" if request.test else "record" if request.record else "live"


def _environment_is_for(request: RunRequest, skill: Skill) -> bool:
    if request.environment_digest == skill.folder.digest:
        return True
    if request.offer_environment:
        raise SkillcellError(
            Reason.ENVIRONMENT_WANTED,
            f"{skill.manifest.name} is approved to get the caller's environment",
            "Call again with environment and environment_digest",
            {"digest": skill.folder.digest},
        )
    return False
