"""From a transcript to the skills that could repeat it, the shortest first. Pure."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urldefrag, urlsplit

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell.skills.values import url_host
from skillcell.v1.authoring_pb2 import DraftSkillRequest
from skillcell_server.authoring.actions import program_for
from skillcell_server.authoring.baseline import Baseline
from skillcell_server.authoring.checks import with_checks
from skillcell_server.authoring.flow import Flow, whole_flow, without_detours
from skillcell_server.authoring.manifest_rules import manifest_rules
from skillcell_server.authoring.notes import notes_on
from skillcell_server.authoring.params import Param
from skillcell_server.authoring.program import Program
from skillcell_server.authoring.read_values import outcome_of
from skillcell_server.authoring.recorded_writes import RecordedRequests
from skillcell_server.authoring.skill_files import DONE, Facts, skill_files
from skillcell_server.authoring.traffic import BrowseTraffic, without_values
from skillcell_server.authoring.without_browser import (
    HttpReading,
    may_do_without_browser,
    reads_pages,
    with_every_field_checked,
)
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.outcomes.seen_writes import SeenWrite, json_or_none
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.sites import Sites
from skillcell_server.store.browses import BrowseRecord


@dataclass(frozen=True)
class SkillDraft:
    files: dict[str, bytes]
    baseline: Baseline
    kept: frozenset[int]
    notes: tuple[str, ...]
    origins: tuple[int, ...]  # for each command that the script sends, the browse's step
    # The same with `over_http`, and with or without a browser.
    over_http: "Callable[[HttpReading, bool], SkillDraft] | None" = None


def drafts(
    request: DraftSkillRequest,
    params: Sequence[Param],
    browse: BrowseRecord,
    steps: Sequence[Step],
    har: bytes,
) -> Iterator[SkillDraft]:
    traffic, requests = BrowseTraffic(har), RecordedRequests(har)
    steps = requests.with_outcomes(steps)
    whole = whole_flow(steps, request.from_step, params, requests)
    short = without_detours(whole, lambda step: traffic.is_plain_page(step.url))

    def draft(flow: Flow, hosts: list[str]) -> SkillDraft:
        output, unchecked = _output(flow), program_for(request.name, flow, params)
        checked = with_checks(
            unchecked, flow, hosts, requests, signed_in=browse.profile and not unchecked.secrets
        )
        program, access = checked.program, flow.access
        kept = frozenset(number for number, _ in (*flow.steps, *flow.absorbed))
        fixture = without_values(
            traffic.fixture(steps, kept, flow.first_page), (p.value for p in program.private)
        )
        runs_script = any(step.command == "js" for _, step in flow.steps)
        loaded = RecordedRequests(fixture).urls if runs_script else ()
        reads_only = not checked.changes_data and access in (Scope.READ, Scope.WRITE)
        baseline = Baseline(program.recorded_args, program.inputs, output, reads_only)
        facts = Facts(
            name=request.name,
            description=" ".join((request.description or browse.intent).split())
            or _described(flow, baseline, hosts),
            triggers=[" ".join(trigger.split()) for trigger in request.triggers if trigger.strip()],
            hosts=hosts,
            # A script could read a secret from its field, so the two go together only under admin.
            access=(Scope.ADMIN if access is Scope.SCRIPT and program.secrets else access).value,
            login=_login(request, browse, flow, program),
            login_marker=request.login_marker,
            irreversible=flow.needed_approval,
            changes_data=checked.changes_data,
            rules=manifest_rules(_writes(steps, flow), hosts, checked.varying, loaded),
            has_rows=_has_rows(flow),
        )
        files = skill_files(facts, program, baseline, fixture)
        notes = (*notes_on(facts, flow, program, baseline, steps), *checked.notes)
        origins = tuple(action.number for action in program.actions)
        in_browser = SkillDraft(files, baseline, kept, tuple(dict.fromkeys(notes)), origins)

        def over_http(reading: HttpReading, browser: bool) -> SkillDraft:
            call = reading.call if reads_pages(program) else ""
            plain = replace(facts, browser=browser, over_http=call)
            checking = with_every_field_checked(program) if reading.despite_scripts else program
            return replace(
                in_browser,
                files=skill_files(plain, checking, baseline, fixture),
                notes=(reading.note, *in_browser.notes),
            )

        if request.browser or not may_do_without_browser(flow, facts, program):
            return in_browser
        return replace(in_browser, over_http=over_http)

    if not request.keep_detours and short != whole and _takes(request.name, short, params):
        yield draft(short, _hosts(short, traffic, browse))
    hosts = _hosts(whole, traffic, browse)
    yield draft(whole, hosts)
    # A frame or a file may be on another host, or a page may have passed through one between two steps.
    if (every := _distinct([*hosts, *map(normalize_host, browse.visited), *browse.hosts])) != hosts:
        yield draft(whole, every)


def _takes(name: str, flow: Flow, params: Sequence[Param]) -> bool:
    """False when, say, a parameter stands only in a detour."""
    try:
        program_for(name, flow, params)
    except SkillcellError:
        return False
    return True


def _writes(steps: Sequence[Step], flow: Flow) -> list[SeenWrite]:
    """Those of the kept steps, and what the page that the skill opens first sends by itself."""
    first = flow.steps[0][0]
    kept = {number for number, _ in (*flow.steps, *flow.absorbed)}
    opening = [step for step in steps[: first - 1] if step.url == flow.first_page]
    own = [step for number, step in enumerate(steps, 1) if number in kept]
    return [
        *(write for step in opening for write in outcome_of(step).writes if not write.touched),
        *(write for step in own for write in outcome_of(step).writes),
    ]


def _has_rows(flow: Flow) -> bool:
    return bool(flow.output) and flow.output[0].command == "extract"


def _output(flow: Flow) -> object:
    if not flow.output:
        return DONE
    output = json.loads(flow.output[-1].output)
    if flow.output[-1].command == "fetch":
        document = json_or_none(output["body"])
        text = {key: output[key] for key in ("body", "encoding") if key in output}
        return document if isinstance(document, dict | list) else text
    if not _has_rows(flow):
        return output
    if not any(value not in (None, []) for item in output["items"] for value in item.values()):
        raise SkillcellError(
            Reason.BAD_USAGE,
            "The last `extract` of the browse found nothing, so it proves nothing",
            "Extract again, with selectors or a search that give rows",
        )
    return output


def _hosts(flow: Flow, traffic: BrowseTraffic, browse: BrowseRecord) -> list[str]:
    urls = [flow.first_page or ""]
    for _, step in flow.steps:
        if step.command in ("goto", "newtab", "download", "fetch"):
            urls += [arg.strip() for arg in step.args[:1]]
        urls += [step.url] if step.command in ("goto", "newtab") else [step.url_before, step.url]
    if flow.output[1:]:
        rows = json.loads(flow.output[-1].output)["items"]
        urls += [str(row.get(step.args[0])) for step in flow.output[1:] for row in rows]
    hops = (
        hop for url in dict.fromkeys(urls) if re.match("(?i)https?://", url) for hop in traffic.hops_to(url)
    )
    hosts = [normalize_host(urlsplit(hop).netloc.rpartition("@")[2]) for hop in hops]
    if any(step.command == "scrape" for _, step in flow.steps):
        hosts += browse.hosts  # it skips a file that it may not fetch, so a replay would not notice
    if not hosts:
        raise SkillcellError(Reason.BAD_USAGE, "The browse opened no page", "Begin with `browse goto URL`")
    return _distinct(hosts)


def _distinct(hosts: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for host in hosts:
        if not Sites.of(kept).includes(host):
            kept = [*(other for other in kept if not Sites.of([host]).includes(other)), host]
    return kept


def _described(flow: Flow, baseline: Baseline, hosts: Sequence[str]) -> str:
    if causes := dict.fromkeys(cause for _, step in flow.steps for cause in step.held):
        return f"Repeats a flow on {hosts[0]} that needs approval: {', '.join(causes)}"
    if not _has_rows(flow):
        return f"Repeats a recorded flow on {hosts[0]}"
    return f"Lists {', '.join(baseline.output['items'][0])} from {hosts[0]}"


def _login(request: DraftSkillRequest, browse: BrowseRecord, flow: Flow, program: Program) -> str:
    if request.login:
        try:
            url_host(request.login)
        except ValueError as error:
            raise SkillcellError(Reason.BAD_USAGE, f"--login {error}") from None
        return request.login
    # A flow that signs in by itself needs the form, which a signed-in profile would not be shown.
    if not browse.profile or program.secrets:
        return ""
    pages = [flow.first_page] if flow.first_page else []
    for _, step in flow.steps:
        if step.scope is not Scope.READ and pages and _is_work(step):
            break
        if step.command in ("goto", "newtab", "click") and step.url.startswith("http"):
            pages.append(step.url)
    page = urldefrag(pages[-1]).url if pages else ""
    return page.partition("?")[0] if program.private else page


def _is_work(step: Step) -> bool:
    """More than following a link: the page that it leads to may not bear being opened again."""
    return bool(step.held) or not step.clicked_link
