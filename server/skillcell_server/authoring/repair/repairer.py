"""`repair`: a replay, a live run that mends, the proof of the edited code, and the proposal."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.rpc.files import as_files
from skillcell.skills.folder import folder_from_files, replay_har
from skillcell.skills.shelf import bundled_is_fixed
from skillcell.v1 import authoring_pb2 as pb
from skillcell.v1.authoring_pb2 import Finding, RepairSkillRequest, RepairSkillResponse
from skillcell.v1.common_pb2 import TIER_BUNDLED
from skillcell.v1.run_pb2 import RunRequest
from skillcell_server.authoring import drift
from skillcell_server.authoring.baseline import BASELINE, Baseline, read_baseline
from skillcell_server.authoring.installer import Installer
from skillcell_server.authoring.repair.expected_writes import ExpectedWrites, named
from skillcell_server.authoring.repair.literals import SkillCode
from skillcell_server.authoring.repair.mending import Mending, other_words
from skillcell_server.authoring.repair.recorded import RecordedRun, WatchedReplay
from skillcell_server.authoring.repair.rehearsal import Conduct, Rehearsal, Send
from skillcell_server.authoring.traffic import without_values
from skillcell_server.authoring.trials import Trial, Trials
from skillcell_server.base.settings import Settings
from skillcell_server.browser.commands.command import Command, Reply
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.engine import GuardedContext
from skillcell_server.browser.page.failures import failed
from skillcell_server.browser.recording.compact import compact_har
from skillcell_server.browser.recording.recording import REDACTED
from skillcell_server.library.library import Library, Skill
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.gate import GateRules
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.sites import Sites
from skillcell_server.profiles.profile_use import ProfileUse
from skillcell_server.runs.plan import Planner, RunPlan
from skillcell_server.runs.runs import Adapt
from skillcell_server.runs.uploads import Uploads
from skillcell_server.session.audit import Audit
from skillcell_server.session.browser_session import BrowserSession

_LOOKING_TIME = 3  # times the run's own limit, since each missing element is waited for
_MOST_LISTED = 50
_NEEDS_A_BROWSER = "It works only in a browser now. Remove `browser: false` from its SKILL.md"
_BY_HAND = "Edit the script and run `skillcell check --update`, or browse and skillify again"
_RECORD_AGAIN = (
    "Its recording is still of the old site. `skillcell check --update --allow-write` runs it for real, "
    "and records that"
)


@dataclass
class _Repair:
    """One repair under way."""

    caller: Caller
    request: RepairSkillRequest
    skill: Skill
    baseline: Baseline
    inputs: dict[str, bytes]
    result: RepairSkillResponse = field(default_factory=RepairSkillResponse)

    @property
    def live_args(self) -> dict[str, str]:
        given = (text.partition("=") for text in self.request.run.args)
        return {**self.baseline.args, **{name: value for name, _, value in given}}

    def not_mended(self, findings: list[Finding], hint: str = "") -> None:
        self.result.state, self.result.hint = pb.REPAIR_STATE_NOT_MENDED, hint or _BY_HAND
        self.result.findings.extend(findings)


class Repairer:
    def __init__(
        self,
        planner: Planner,
        trials: Trials,
        library: Library,
        uploads: Uploads,
        installer: Installer,
        settings: Settings,
        gate: GateRules,
    ) -> None:
        self._planner = planner
        self._trials = trials
        self._library = library
        self._uploads = uploads
        self._installer = installer
        self._settings = settings
        self._gate = gate

    async def repair(self, caller: Caller, request: RepairSkillRequest) -> RepairSkillResponse:
        skill = await self._planner.resolve(caller, request.run.skill)
        _require_a_place(skill, request.folder)
        limit = self._settings.max_transfer_bytes
        inputs = await self._uploads.take(caller.subject, request.run.inputs, limit, "The input files")
        case = _Repair(caller, request, skill, read_baseline(skill.folder), dict(inputs))
        case.result.skill = skill.manifest.name
        if not (skill.manifest.browser or _reads_fetched_pages(skill)):
            case.not_mended(
                [Finding(problem="It has `browser: false`, so the server sees none of its selectors")]
            )
        elif not any(path.lower().endswith(".har") for path in skill.folder.files):
            problem = "It has no recording, so there is no page to compare the live one with"
            case.not_mended(
                [Finding(problem=problem)], "While it works, record one with `skillcell check --update`"
            )
        else:
            _require_arguments(case)
            await (self._repair(case) if skill.manifest.browser else self._repair_without_browser(case))
        return case.result

    async def _repair_without_browser(self, case: _Repair) -> None:
        """Its selectors are mended in a browser, where `over_http` gives way to `browse`."""
        await self._repair(case)
        if case.result.state != pb.REPAIR_STATE_NOT_BROKEN:
            return
        if findings := await self._as_it_runs(case, case.skill, case.baseline.output):
            del case.result.proof[:]
            case.not_mended(findings, _NEEDS_A_BROWSER)

    async def _as_it_runs(self, case: _Repair, skill: Skill, output: object) -> list[Finding]:
        """What goes wrong live, with no browser. It declares no write, and may send none."""
        request = RunRequest(inputs=as_files(case.inputs))
        return drift.findings_of(
            await self._run(case, skill, case.live_args, request, _without_browser), output
        )

    async def _repair(self, case: _Repair) -> None:
        skill, result = case.skill, case.result
        recorded_args = case.baseline.args if BASELINE in skill.folder.files else case.live_args
        recorded = RecordedRun(_translation(recorded_args, case.live_args))
        replay = await self._replay(case, skill, recorded_args, _watching(recorded, self._gate))
        expected = await asyncio.to_thread(
            ExpectedWrites,
            recorded,
            replay_har(skill.folder)[1],
            Sites.of(skill.manifest.hosts) if skill.manifest.hosts else Sites.anywhere(),
            [*recorded_args.values(), *case.live_args.values()],
            replayed=not replay.failure,
            same_arguments=recorded_args == case.live_args,
        )
        output = case.baseline.output if replay.failure else replay.output
        code = await asyncio.to_thread(SkillCode, skill.folder.files)
        mending = Mending(recorded, code, case.live_args.values())
        rehearsal = Rehearsal(recorded, expected, mending.conduct, mending.acted_on)
        live = await self._live(case, skill, rehearsal, record=False)
        findings = _findings(live, rehearsal, output)
        # A script may go on without an element, as it does without a banner that is not always there.
        listed = [one for one in mending.broken if one.replacement or findings or mending.misreads]
        result.selectors.extend(listed[:_MOST_LISTED])
        if findings or mending.misreads:
            if replay.failure:
                findings.append(
                    Finding(where="its recording", problem=f"does not replay: {replay.failure.message}")
                )
            is_refusal = (
                live.failure and live.failure.reason.exit_code is ExitCode.REFUSED and not rehearsal.stop
            )
            case.not_mended(
                [] if mending.misreads else findings, live.failure.hint if live.failure and is_refusal else ""
            )
        elif mending.edits:
            await self._prove(
                case,
                code,
                mending,
                Rehearsal(recorded, expected, _as_selectors_only(mending), mending.acted_on),
                output,
            )
        else:
            result.state = pb.REPAIR_STATE_NOT_BROKEN
            _say_how_far(result, rehearsal)

    async def _prove(
        self, case: _Repair, code: SkillCode, mending: Mending, rehearsal: Rehearsal, output: object
    ) -> None:
        edited = await asyncio.to_thread(code.edited, mending.edits)
        mended = await asyncio.to_thread(self._with_files, case.skill, edited)
        live = await self._live(case, mended, rehearsal, record=True)
        if findings := _findings(live, rehearsal, output):
            return case.not_mended(findings)
        if not case.skill.manifest.browser and (findings := await self._as_it_runs(case, mended, output)):
            return case.not_mended(findings, _NEEDS_A_BROWSER)
        result = case.result
        _say_how_far(result, rehearsal)
        if rehearsal.stop:
            result.hint = _RECORD_AGAIN
        else:
            mended, replay = await self._with_new_recording(case, mended, live)
            if broken := drift.judge_replay(replay, live.output):
                del result.proof[:]
                return case.not_mended(
                    [Finding(problem="It works live, but not on a recording of that run"), *broken.findings]
                )
            result.proof.append("it replays on a new recording, which takes the place of the old one")
        folder = "" if case.skill.held_by_server else case.request.folder
        proof = [*result.proof, *(f"unproved: {line}" for line in result.unproved)]
        try:
            proposal = await self._installer.propose_repair(
                case.caller, case.skill, mended, folder, code.diff(edited), proof
            )
        except SkillcellError as error:
            if error.reason is not Reason.TESTS_FAILED:
                raise
            return case.not_mended([Finding(problem="The skill's own tests fail with the new selectors")])
        result.state, result.proposal_id = pb.REPAIR_STATE_MENDED, proposal.id
        result.review.CopyFrom(proposal.review)
        return None

    async def _with_new_recording(self, case: _Repair, mended: Skill, live: Trial) -> tuple[Skill, Trial]:
        # What was kept out of the old recording stays out of the new one.
        private = {name for name, value in case.baseline.args.items() if value == REDACTED}
        args = {name: REDACTED if name in private else value for name, value in case.live_args.items()}

        def with_recording() -> Skill:
            har = without_values(live.recording, [case.live_args[name] for name in private])
            return self._with_files(
                mended, {replay_har(mended.folder)[0]: compact_har(json.loads(har)["log"])}
            )

        recorded = await asyncio.to_thread(with_recording)
        replay = await self._replay(case, recorded, args, lambda plan: plan)
        baseline = replace(case.baseline, args=args, inputs=tuple(case.inputs), output=replay.output)
        return await asyncio.to_thread(self._with_files, recorded, {BASELINE: baseline.encode()}), replay

    def _with_files(self, skill: Skill, files: Mapping[str, bytes]) -> Skill:
        merged = {**skill.folder.files, **files}.items()
        return replace(skill, folder=folder_from_files(skill.folder.name, merged, self._library.limits))

    async def _replay(self, case: _Repair, skill: Skill, args: Mapping[str, str], adapt: Adapt) -> Trial:
        inputs = as_files({**dict.fromkeys(case.baseline.inputs, b""), **case.inputs})
        return await self._run(case, skill, args, RunRequest(replay=True, inputs=inputs), adapt)

    async def _live(self, case: _Repair, skill: Skill, rehearsal: Rehearsal, *, record: bool) -> Trial:
        request = RunRequest(record=record, inputs=as_files(case.inputs))
        return await self._run(case, skill, case.live_args, request, rehearsal.adapt)

    async def _run(
        self, case: _Repair, skill: Skill, args: Mapping[str, str], request: RunRequest, adapt: Adapt
    ) -> Trial:
        """`skill` runs with the rights of the original, from which only this server's edits set it apart."""
        given, settings = case.request.run, self._settings
        request.args.extend(f"{name}={value}" for name, value in args.items())
        request.environment.update(given.environment)
        request.offer_environment, request.environment_digest = (
            given.offer_environment,
            given.environment_digest,
        )
        request.slot, request.profile, request.guard = given.slot, given.profile, given.guard
        request.timeout_seconds = given.timeout_seconds or min(
            _LOOKING_TIME * settings.timeout, settings.max_timeout
        )
        trial = await self._trials.run(
            case.caller, request, case.skill, lambda plan: adapt(_with_browser(replace(plan, skill=skill)))
        )
        case.result.run_ids.append(trial.run_id)
        if trial.failure and trial.failure.reason.exit_code in (ExitCode.UNAVAILABLE, ExitCode.CANCELLED):
            raise trial.failure
        return trial


def _reads_fetched_pages(skill: Skill) -> bool:
    scripts = b"".join(skill.folder.files.get(name, b"") for name in ("script.py", "script.ts"))
    return not skill.manifest.writes and (b"over_http(" in scripts or b"overHttp(" in scripts)


def _with_browser(plan: RunPlan) -> RunPlan:
    return replace(plan, session=plan.session and replace(plan.session, browser=True))


def _without_browser(plan: RunPlan) -> RunPlan:
    """Read-only, or a write that a person once granted would go."""
    return replace(
        plan,
        session=plan.session
        and replace(plan.session, browser=False, scopes=plan.session.scopes & {Scope.READ}),
    )


def _require_a_place(skill: Skill, folder: str) -> None:
    if skill.held_by_server and skill.tier == TIER_BUNDLED:
        raise bundled_is_fixed(skill.manifest.name)
    if not skill.held_by_server and not (
        folder.startswith("/") and len(folder) <= 4096 and folder.isprintable()
    ):
        raise SkillcellError(Reason.BAD_USAGE, "`folder` is not an absolute path", "Give the skill's folder")


def _require_arguments(case: _Repair) -> None:
    lacking = [f"--arg {name}=VALUE" for name, value in case.live_args.items() if value == REDACTED]
    lacking += [f"--input {name}" for name in case.baseline.inputs if not case.inputs]
    if lacking:
        message = f"The recording of {case.skill.manifest.name} does not hold all that a live run needs"
        raise SkillcellError(Reason.BAD_ARGUMENT, message, f"Give {' '.join(lacking)}")


def _translation(recorded: Mapping[str, str], live: Mapping[str, str]) -> Callable[[str], str]:
    changed = {
        old: live[name] for name, old in recorded.items() if old and old != live[name] and old != REDACTED
    }
    if not changed:
        return str
    anyone = "|".join(map(re.escape, sorted(changed, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{anyone})(?![^\W_])")
    return lambda text: pattern.sub(lambda found: changed[found[0]], text)


def _watching(recorded: RecordedRun, gate: GateRules) -> Adapt:
    def session(
        guarded: GuardedContext, options: SessionOptions, audit: Audit, profile: ProfileUse | None
    ) -> BrowserSession:
        watched = WatchedReplay(
            guarded, replace(options, gate=gate, approve=recorded.note_gated), audit, profile
        )
        watched.recorded = recorded
        return watched

    def adapt(plan: RunPlan) -> RunPlan:
        return replace(plan, session=plan.session and replace(plan.session, browser_session=session))

    return adapt


def _as_selectors_only(mending: Mending) -> Conduct:
    """An edited literal holds a page's words, so the script must use it for nothing but a selector."""
    written = {one.replacement for one in mending.broken if one.replacement}

    async def conduct(_session: BrowserSession, command: Command, send: Send) -> Reply:
        for word in set(other_words(command)) - mending.other_words:
            if any(selector in word for selector in written):
                raise failed(
                    f"The script gives a mended literal to `{command.name[:40]}`, and not as a selector"
                )
        return await send(command)

    return conduct


def _findings(live: Trial, rehearsal: Rehearsal, recorded_output: object) -> list[Finding]:
    if rehearsal.stop:
        return (
            [Finding(where=f"step {rehearsal.steps}", problem=rehearsal.problem)] if rehearsal.problem else []
        )
    found = drift.findings_of(live, recorded_output)
    if (first := rehearsal.expected.first) and not live.failure:
        found.append(Finding(where=f"step {first.step}", problem=f"did not send {named(first.write)}"))
    dropped = [Finding(where=name, problem=f"was held, and {how}") for name, how in rehearsal.dropped.items()]
    return found + dropped if found else []


def _say_how_far(result: RepairSkillResponse, rehearsal: Rehearsal) -> None:
    if rehearsal.stop:
        result.proof.append(
            f"it ran live up to step {rehearsal.steps}, where {rehearsal.stop}. Nothing was sent"
        )
        first = rehearsal.expected.first
        done = (
            (first.step if first else rehearsal.steps) if rehearsal.held_as_recorded else rehearsal.steps - 1
        )
        result.unproved.extend([f"the site's answer to step {done}"] * rehearsal.held_as_recorded)
        later = rehearsal.recorded.steps[done:]
        result.unproved.extend(f"step {one.number}, {one.line}" for one in later[:_MOST_LISTED])
        result.unproved.extend([f"{len(later) - _MOST_LISTED} more steps"] * (len(later) > _MOST_LISTED))
    else:
        result.proof.append("it ran live to its end, passed its checks, and its output has lost nothing")
    result.proof.extend(f"the page's own {name} was not sent" for name in list(rehearsal.dropped)[:5])
