"""`check`: the recording first, then the live site, and if asked a new recording."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell.rpc.files import as_files
from skillcell.skills.folder import REPLAY_HAR, folder_from_files, replay_har
from skillcell.skills.refresh import replace_files
from skillcell.skills.shelf import bundled_is_fixed
from skillcell.skills.writes import WriteRule
from skillcell.v1 import authoring_pb2 as pb
from skillcell.v1.authoring_pb2 import Check, CheckSkillRequest
from skillcell.v1.common_pb2 import TIER_BUNDLED, File
from skillcell.v1.run_pb2 import RunRequest
from skillcell_server.authoring import drift
from skillcell_server.authoring.baseline import BASELINE, Baseline, read_baseline
from skillcell_server.authoring.check_writes import offered_lines, same_writes, writes_for_reading
from skillcell_server.authoring.traffic import without_values
from skillcell_server.authoring.trials import Trial, Trials
from skillcell_server.browser.engine import parse_har
from skillcell_server.browser.recording.compact import compact_har
from skillcell_server.browser.recording.recording import REDACTED, Exchange
from skillcell_server.library.library import Library, Skill
from skillcell_server.policy import trust
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.operators import require_operator
from skillcell_server.policy.sites import Sites
from skillcell_server.runs.plan import Planner
from skillcell_server.runs.uploads import Uploads
from skillcell_server.store import checks as stored
from skillcell_server.store.database import Database


@dataclass
class _Case:
    """One check under way."""

    caller: Caller
    request: CheckSkillRequest
    skill: Skill
    inputs: dict[str, bytes]
    baseline: Baseline = field(default_factory=Baseline)
    run_ids: list[str] = field(default_factory=list)
    new_files: dict[str, bytes] = field(default_factory=dict)
    only_sends: tuple[WriteRule, ...] | None = None  # What its live run is held to, if it may only read.

    @property
    def live_args(self) -> dict[str, str]:
        given = (text.partition("=") for text in self.request.run.args)
        return {**self.baseline.args, **{name: value for name, _, value in given}}

    @property
    def har_path(self) -> str | None:
        has_one = any(path.lower().endswith(".har") for path in self.skill.folder.files)
        return replay_har(self.skill.folder)[0] if has_one else None

    @property
    def har(self) -> bytes:
        return self.skill.folder.files.get(self.har_path or "", b"")


class Checker:
    def __init__(
        self,
        planner: Planner,
        trials: Trials,
        library: Library,
        uploads: Uploads,
        database: Database,
        max_bytes: int,
    ) -> None:
        self._planner = planner
        self._trials = trials
        self._library = library
        self._uploads = uploads
        self._database = database
        self._max_bytes = max_bytes

    async def check(self, caller: Caller, request: CheckSkillRequest) -> tuple[dict[str, bytes], Check]:
        """The files that the caller should write into its own skill, and the result."""
        skill = await self._planner.resolve(caller, request.run.skill)
        if request.update:
            _check_may_update(caller, skill)
        inputs = await self._uploads.take(
            caller.subject, request.run.inputs, self._max_bytes, "The input files"
        )
        case = _Case(caller, request, skill, dict(inputs))
        try:
            check = await self._judge(case)
        except SkillcellError as error:
            ours = error.reason.exit_code in (ExitCode.UNAVAILABLE, ExitCode.CANCELLED)
            if ours or error.reason in (Reason.ENVIRONMENT_WANTED, Reason.BAD_TOKEN):
                raise
            check = drift.unjudged(error)
        check.skill, check.digest = skill.manifest.name, case.skill.folder.digest
        check.held_by_server = skill.held_by_server
        check.run_ids.extend(case.run_ids)
        check.checked_at.GetCurrentTime()
        await self._database.call(lambda db: stored.keep(db, check, caller.subject))
        return {} if skill.held_by_server else case.new_files, check

    async def latest(self, caller: Caller) -> list[Check]:
        """Of the server's skills as they are now, and the caller's own checks of any other."""
        rows = await self._database.call(stored.newest)

        def held_digest(name: str) -> str:
            try:
                return self._library.resolve(name, (), 0).folder.digest
            except SkillcellError:
                return ""

        def visible() -> list[Check]:
            held = {path.name for path, _ in self._library.paths()}
            digests = {name: held_digest(name) for name in held & {check.skill for check, _ in rows}}
            for check, subject in rows:
                if not caller.sees(subject):  # a finding may quote that subject's pages
                    check.ClearField("findings")
                check.held_by_server = digests.get(check.skill) == check.digest
            return [
                check
                for check, subject in rows
                if (check.held_by_server or caller.sees(subject))
                and caller.allows_skill(check.skill, check.digest, held_by_server=check.held_by_server)
            ]

        return await asyncio.to_thread(visible)

    async def _judge(self, case: _Case) -> Check:
        request, case.baseline = case.request, read_baseline(case.skill.folder)
        har_path, expected = case.har_path, case.baseline.output
        if har_path:
            replay = await self._replay_own(case)
            broken = drift.judge_replay(replay, expected)
            if broken and not request.update:
                return broken
            expected = expected if broken else replay.output
        if har_path and not request.allow_write:
            case.only_sends = await asyncio.to_thread(
                writes_for_reading, case.skill.manifest, case.baseline, case.har
            )
        if cause := _why_not_live(case):
            if request.update or not har_path:
                raise SkillcellError(Reason.BAD_USAGE, "It has to run live for this", cause)
            return drift.verdict(pb.VERDICT_REPLAY_ONLY, hint=cause)

        live = await self._run(case, case.live_args, RunRequest(record=True, inputs=as_files(case.inputs)))
        evidence = await asyncio.to_thread(_evidence, case, live)
        check = drift.judge_live(live, None if request.update and request.force else expected, evidence)
        if check.verdict == pb.VERDICT_SITE_CHANGED and not har_path:
            hint = "With no recording, a broken skill cannot be told from a changed site"
            check.verdict, check.hint = pb.VERDICT_UNCHECKED, hint
        elif check.verdict == pb.VERDICT_SITE_CHANGED and request.update and not live.failure:
            check.hint = "The recording was kept. If this output is right, add --force"
        elif check.verdict == pb.VERDICT_FINE and request.update:
            return await self._update(case, live)
        elif check.verdict == pb.VERDICT_FINE and not har_path:
            check.hint = "It has no recording to compare with. `skillcell check --update` makes one"
        return check

    async def _update(self, case: _Case, live: Trial) -> Check:
        before, limits = case.skill, self._library.limits
        # What was kept out of the old recording stays out of the new one.
        args = {
            k: REDACTED if case.baseline.args.get(k) == REDACTED else v for k, v in case.live_args.items()
        }
        reads_only = case.baseline.reads_only and (
            case.only_sends is not None
            or await asyncio.to_thread(same_writes, before.manifest, args.values(), case.har, live.recording)
        )
        baseline = Baseline(args, tuple(case.inputs), reads_only=reads_only)

        def with_files(files: dict[str, bytes]) -> Skill:
            merged = {**before.folder.files, **files}.items()
            return replace(before, folder=folder_from_files(before.folder.name, merged, limits))

        private = [case.live_args[name] for name, value in args.items() if value == REDACTED]
        recording = await asyncio.to_thread(
            lambda: compact_har(json.loads(without_values(live.recording, private))["log"])
        )
        files = {case.har_path or REPLAY_HAR: recording}
        # Its approval is the old bytes', and only a recording differs.
        replay = await self._replay(case, baseline, recording)
        if broken := drift.judge_replay(replay, live.output):
            broken.hint = "It works live, but not on a recording of that run, so the old one was kept"
            return broken
        # The replay's output, since the live one may hold what the recording has had removed.
        files[BASELINE] = replace(baseline, output=replay.output).encode()
        after = await asyncio.to_thread(with_files, files)
        if before.held_by_server:
            path = self._library.global_dir / before.folder.name
            await asyncio.to_thread(replace_files, path, before.folder, files, limits)
        case.skill, case.new_files = after, files
        check = drift.verdict(pb.VERDICT_FINE)
        check.updated = True
        lines = await asyncio.to_thread(offered_lines, before.manifest, args.values(), recording)
        check.findings.extend(pb.Finding(where="SKILL.md", problem=line) for line in lines)
        hints = ["To guard it, add these lines to the top part of SKILL.md"] if lines else []
        if (trust.requests(before.manifest) or case.request.run.profile) and await self._planner.is_approved(
            before
        ):
            hints.append("New bytes void its approval. The user must `skillcell trust` it again")
        check.hint = ". ".join(hints)
        return check

    async def _replay_own(self, case: _Case) -> Trial:
        """Without a baseline, the arguments that the recording was made with are a guess."""
        skill = case.skill
        if BASELINE in skill.folder.files:
            return await self._replay(case, case.baseline)
        pages = [each.url for each in await asyncio.to_thread(_exchanges, case.har)][:1]
        urls = [a.name for a in skill.manifest.args if a.type == "url" and a.required][:1]
        guess = {**case.live_args, **dict(zip(urls, pages, strict=False))}
        replay = await self._replay(case, Baseline(guess))
        missed = (
            replay.failure if replay.failure and replay.failure.reason is Reason.NOT_IN_RECORDING else None
        )
        if missed and case.live_args.keys() - urls and not case.request.update:
            hint = "Give the arguments that it was recorded with, or record again with --update"
            raise SkillcellError(Reason.BAD_ARGUMENT, missed.message, hint)
        return replay

    async def _replay(self, case: _Case, baseline: Baseline, har: bytes | None = None) -> Trial:
        inputs = as_files({**dict.fromkeys(baseline.inputs, b""), **case.inputs})
        request = RunRequest(replay=True, inputs=inputs)
        if har is not None:
            request.har.CopyFrom(File(path="the new recording", content=har))
        return await self._run(case, baseline.args, request)

    async def _run(self, case: _Case, args: Mapping[str, str], request: RunRequest) -> Trial:
        given = case.request.run
        request.args.extend(f"{name}={value}" for name, value in args.items())
        request.environment.update(given.environment)
        request.offer_environment, request.environment_digest = (
            given.offer_environment,
            given.environment_digest,
        )
        request.timeout_seconds, request.slot, request.profile = (
            given.timeout_seconds,
            given.slot,
            given.profile,
        )
        skill = case.skill
        if case.only_sends is not None and not request.replay:
            skill = replace(skill, manifest=replace(skill.manifest, writes=case.only_sends))
        trial = await self._trials.run(case.caller, request, skill)
        case.run_ids.append(trial.run_id)
        if trial.failure and trial.failure.reason.exit_code in (ExitCode.UNAVAILABLE, ExitCode.CANCELLED):
            raise trial.failure
        return trial


def _check_may_update(caller: Caller, skill: Skill) -> None:
    if skill.held_by_server and skill.tier == TIER_BUNDLED:
        raise bundled_is_fixed(skill.manifest.name)
    if skill.held_by_server:
        require_operator(caller, f"change the global skill {skill.manifest.name}")


def _why_not_live(case: _Case) -> str:
    if (access := case.skill.manifest.access) != "read" and not (
        case.request.allow_write or case.only_sends is not None
    ):
        return f"It has `access: {access}`, so it runs live only with --allow-write"
    needed = {a.name: REDACTED for a in case.skill.manifest.args if a.required and a.default is None}
    if lacking := [name for name, value in (needed | case.live_args).items() if value == REDACTED]:
        return f"To run it live, give --arg {lacking[0]}=VALUE"
    if lacking := [name for name in case.baseline.inputs if name not in case.inputs]:
        return f"To run it live, give --input {lacking[0]}"
    return ""


def _exchanges(har: bytes) -> tuple[Exchange, ...]:
    try:
        return parse_har(har, "the recording").exchanges
    except SkillcellError:  # there is none, or its replay says what is wrong with it
        return ()


def _evidence(case: _Case, live: Trial) -> drift.Evidence:
    manifest = case.skill.manifest
    now = _exchanges(live.recording)
    return drift.Evidence(
        recorded=_exchanges(case.har),
        live=now,
        sites=Sites.of(manifest.hosts or [normalize_host(each.url) for each in now[:1]]),
        signs_in=bool(manifest.login or manifest.secrets or case.request.run.profile),
    )
