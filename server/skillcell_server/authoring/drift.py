"""What a skill's runs on its recording and on the live site say about it. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.v1 import authoring_pb2 as pb
from skillcell.v1.authoring_pb2 import Check, Finding
from skillcell_server.authoring.shape import losses
from skillcell_server.authoring.traffic import resolved
from skillcell_server.authoring.trials import Trial
from skillcell_server.browser.recording.recording import REDIRECTS, Exchange
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.policy.sites import Sites, shown_url

_MOST_FINDINGS = 20
_MOST_MISSING = 3
_LONGEST_PROBLEM = 300
_EXIT_CODES = {
    pb.VERDICT_SKILL_BROKEN: ExitCode.SKILL_FAILED,
    pb.VERDICT_SITE_CHANGED: ExitCode.SKILL_FAILED,
    pb.VERDICT_SIGNED_OUT: ExitCode.REFUSED,
    pb.VERDICT_UNREACHABLE: ExitCode.UNAVAILABLE,
}
# The operator's rules stopped the run, which says nothing about the skill or the site.
_HELD_BACK = frozenset(
    {Reason.APPROVAL_NEEDED, Reason.ADDRESS_NOT_ALLOWED, Reason.SECRET_NOT_ALLOWED, Reason.OUTSIDE_TOKEN}
)
_NO_ANSWER = (Reason.TIMED_OUT, Reason.COMMAND_FAILED)


@dataclass(frozen=True)
class Evidence:
    """What the site answered then and now."""

    recorded: Sequence[Exchange]
    live: Sequence[Exchange]
    sites: Sites
    signs_in: bool


def verdict(kind: pb.Verdict.ValueType, findings: Iterable[Finding] = (), hint: str = "") -> Check:
    found = islice(findings, _MOST_FINDINGS)
    return Check(verdict=kind, findings=found, hint=hint, exit_code=_EXIT_CODES.get(kind, ExitCode.DONE))


def unjudged(error: SkillcellError) -> Check:
    """A skill that could not be run as it should."""
    if error.reason is Reason.BAD_SKILL:
        return verdict(pb.VERDICT_SKILL_BROKEN, [Finding(problem=error.message)], error.hint)
    check = verdict(pb.VERDICT_UNCHECKED, [Finding(problem=error.message)], error.hint)
    check.exit_code = error.reason.exit_code
    return check


def judge_replay(replay: Trial, recorded_output: Any) -> Check | None:
    """None when the skill works on its recording."""
    if findings := findings_of(replay, recorded_output):
        hint = "Fix the script. If you changed it on purpose, record again with `skillcell check --update`"
        lacking = [Finding(problem=line[:_LONGEST_PROBLEM]) for line in replay.warnings if " has no " in line]
        return verdict(pb.VERDICT_SKILL_BROKEN, [*findings, *lacking[:_MOST_MISSING]], hint)
    return None


def judge_live(live: Trial, expected: Any, evidence: Evidence) -> Check:
    findings = findings_of(live, expected)
    if not findings:
        return verdict(pb.VERDICT_FINE)
    errors = _new_errors(evidence)
    down = [_answered(each) for each in errors if each.status >= 500 or each.status in (403, 408, 429)]
    if failure := live.failure:
        if failure.reason is Reason.SIGN_IN_NEEDED:
            return verdict(pb.VERDICT_SIGNED_OUT, findings, failure.hint)
        if failure.reason in _HELD_BACK or failure.reason is Reason.OUTPUT_TOO_LARGE:
            return unjudged(failure)
        opening = live.failed_command.startswith("goto ") and failure.reason in _NO_ANSWER
        if failure.reason is Reason.SITE_UNREACHABLE or opening:
            return verdict(pb.VERDICT_UNREACHABLE, down or findings, "Try again later")
    unknown_user = (401, 403) if evidence.signs_in else (401,)
    causes = [_answered(each) for each in errors if each.status in unknown_user]
    if len(now := _sign_in_pages(evidence.live)) > len(_sign_in_pages(evidence.recorded)):
        causes.append(Finding(where=shown_url(now[-1]), problem="asks for a sign-in"))
    if causes:
        hint = "Sign in with `skillcell login URL`, or store the current password with `skillcell secret set`"
        return verdict(
            pb.VERDICT_SIGNED_OUT, causes, hint if evidence.signs_in else "Add `login:` to its SKILL.md"
        )
    if down:
        return verdict(pb.VERDICT_UNREACHABLE, down, "Try again later")
    hint = "Try `skillcell repair`. Or fix the script and run `skillcell check --update`, or skillify again"
    return verdict(pb.VERDICT_SITE_CHANGED, [*findings, *map(_answered, errors)], hint)


def findings_of(trial: Trial, expected: Any) -> list[Finding]:
    if trial.failure is None:
        return list(islice(losses(expected, trial.output), _MOST_FINDINGS))
    problem = trial.failure.message
    if trial.failure.reason is Reason.SCRIPT_FAILED and trial.last_words:
        problem += f": {trial.last_words}"
    return [Finding(where=trial.failed_step, problem=problem[:_LONGEST_PROBLEM])]


def _new_errors(evidence: Evidence) -> list[Exchange]:
    """Of the skill's own sites. A missing icon or a failing tracker explains nothing."""
    before = {(shown_url(each.url), each.status) for each in evidence.recorded}
    errors = {
        (shown_url(each.url), each.status): each
        for each in evidence.live
        if each.status >= 400 and evidence.sites.covers(each.url) and not _is_decoration(each.url)
    }
    return [each for key, each in errors.items() if key not in before]


def _is_decoration(url: str) -> bool:
    extension = url.partition("?")[0].rpartition(".")[2].lower()
    return extension in ("ico", "png", "jpg", "jpeg", "gif", "svg", "webp", "woff", "woff2", "css", "map")


def _sign_in_pages(exchanges: Iterable[Exchange]) -> list[str]:
    """Each time that one was shown or pointed to. A skill that signs in itself always has some."""
    urls = []
    for each in exchanges:
        if each.status in REDIRECTS:
            urls.append(resolved(each.url, each.header("location")))
        elif "html" in each.header("content-type"):
            urls.append(each.url)
    return [url for url in urls if is_sign_in_url(url)]


def _answered(exchange: Exchange) -> Finding:
    return Finding(where=shown_url(exchange.url), problem=f"answers {exchange.status}")
