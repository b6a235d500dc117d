"""From a transcript to the skills that could repeat it, the shortest first. Pure."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urldefrag, urlsplit

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell.skills.values import url_host
from skillcell.v1.authoring_pb2 import DraftSkillRequest
from skillcell_server.authoring.actions import Program, program_for
from skillcell_server.authoring.baseline import Baseline
from skillcell_server.authoring.flow import Flow, whole_flow, without_detours
from skillcell_server.authoring.params import Param
from skillcell_server.authoring.skill_files import DONE, Facts, skill_files
from skillcell_server.authoring.traffic import BrowseTraffic, without_values
from skillcell_server.browser.commands.options import Step
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.sites import Sites
from skillcell_server.store.browses import BrowseRecord


@dataclass(frozen=True)
class SkillDraft:
    files: dict[str, bytes]
    baseline: Baseline
    kept: frozenset[int]
    notes: tuple[str, ...]


def drafts(
    request: DraftSkillRequest,
    params: Sequence[Param],
    browse: BrowseRecord,
    steps: Sequence[Step],
    har: bytes,
) -> Iterator[SkillDraft]:
    traffic, whole = BrowseTraffic(har), whole_flow(steps, request.from_step)
    short = without_detours(whole, lambda step: traffic.is_plain_page(step.url))

    def draft(flow: Flow, hosts: list[str]) -> SkillDraft:
        program = program_for(request.name, flow, params)
        baseline = Baseline(program.recorded_args, tuple(program.inputs), _output(flow))
        facts = Facts(
            name=request.name,
            description=" ".join((request.description or browse.intent).split())
            or _described(flow, baseline, hosts),
            triggers=[" ".join(trigger.split()) for trigger in request.triggers if trigger.strip()],
            hosts=hosts,
            access=flow.access.value,
            login=_login(request, browse, flow, program),
            login_marker=request.login_marker,
            irreversible=flow.needed_approval,
        )
        kept = frozenset(number for number, _ in flow.steps)
        fixture = without_values(
            traffic.fixture(steps, kept, flow.first_page), (p.value for p in program.private)
        )
        files = skill_files(facts, program, baseline, fixture)
        return SkillDraft(
            files, baseline, kept, (*_notes(facts, flow, program, baseline), *_paging(steps, flow))
        )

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


def _output(flow: Flow) -> object:
    if flow.extract is None:
        return DONE
    output = json.loads(flow.extract.output)
    if not any(value is not None for item in output["items"] for value in item.values()):
        raise SkillcellError(
            Reason.BAD_USAGE,
            "The last `extract` of the browse found nothing, so it proves nothing",
            "Extract again, with selectors or a search that give rows",
        )
    return output


def _hosts(flow: Flow, traffic: BrowseTraffic, browse: BrowseRecord) -> list[str]:
    urls = [flow.first_page or ""]
    for _, step in flow.steps:
        if step.command in ("goto", "newtab", "download"):
            urls += [arg.strip() for arg in step.args[:1]]
        urls += [step.url] if step.command in ("goto", "newtab") else [step.url_before, step.url]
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
    if baseline.output == DONE:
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


def _notes(facts: Facts, flow: Flow, program: Program, baseline: Baseline) -> Iterator[str]:
    pages = [step.url_before for _, step in flow.steps if step.password_field is not None]
    for name in program.secrets:
        if pages and name.startswith(f"{facts.name[:50]}-password"):
            command = f"skillcell secret set {name} --host {urlsplit(pages[0]).netloc}"
            yield f"The password is not kept. To store it, the user runs: {command}"
    if facts.login:
        yield f"Its sign-in is checked at {facts.login}. If strangers see that page too, give --login URL"
    for name in program.inputs:
        yield f"It uploads a file that each run must bring: --input {name}"
    for number, step in flow.steps:
        if step.command != "extract" and any(":nth-" in arg or "nth=" in arg for arg in step.args[:1]):
            yield f"Step {number} finds its element by position, so a change of layout may mislead it"
    if baseline.output == DONE:
        yield 'It prints only {"done": true}. An `extract` of the confirmation would prove that it worked'
    else:
        items = baseline.output["items"]
        for name in (name for name in items[0] if all(item[name] is None for item in items)):
            yield f"The field {name} was null in every row; its selector may be wrong"


def _paging(steps: Sequence[Step], flow: Flow) -> Iterator[str]:
    last = flow.extract
    pages = {step.url for step in steps if last and (step.command, step.args) == ("extract", last.args)}
    if len(pages) > 1:
        yield f"The browse extracted from {len(pages)} pages, and the skill prints only the last one's rows"
