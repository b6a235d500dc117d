"""The `writes:` and `resources:` that let a skill send what its browse sent, and no more. Pure."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import urlsplit

from skillcell.hosts import normalize_host
from skillcell.skills.writes import WriteRule
from skillcell_server.authoring.recorded_writes import RecordedRequests
from skillcell_server.browser.outcomes.seen_writes import SeenWrite
from skillcell_server.browser.recording.recording import REDACTED
from skillcell_server.policy.sites import Sites, shown_url
from skillcell_server.policy.write_narrowing import block_rule, narrowest_rules


@dataclass(frozen=True)
class ManifestRules:
    writes: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    undeclarable: tuple[str, ...] = ()  # writes that no line can allow, in words


def rules_allowing(write: SeenWrite, hosts: Sites, arguments: Collection[str]) -> tuple[WriteRule, ...]:
    return narrowest_rules([write.write], hosts, arguments=arguments, private=[REDACTED])


def rule_naming(write: SeenWrite, hosts: Sites, arguments: Collection[str]) -> WriteRule | None:
    """A rule by which to know this write again, even if none may allow it."""
    if len(rules := rules_allowing(write, hosts, arguments)) == 1:
        return rules[0]
    endpoint = block_rule(write.write, hosts, private=[*arguments, REDACTED])
    return endpoint and replace(endpoint, block=False)


def _rules_for_unsent(
    writes: Sequence[SeenWrite], sites: Sites, arguments: Collection[str]
) -> Iterator[WriteRule]:
    """The browse did without these writes, so a run need not ask a person about them."""
    for write in (write for write in writes if write.blocked and not write.is_beacon):
        if rule := block_rule(write.write, sites, private=[*arguments, REDACTED]):
            yield rule
    # What a form's page began as it unloaded, and then gave up.
    after_forms = (write for form, write in pairwise(writes) if form.is_navigation and form.went)
    for write in (one for one in after_forms if one.abandoned and not (one.is_beacon or one.is_navigation)):
        yield from rules_allowing(write, sites, arguments)


def manifest_rules(
    writes: Sequence[SeenWrite], hosts: Sequence[str], arguments: Collection[str], loaded: Iterable[str] = ()
) -> ManifestRules:
    """`loaded` are the URLs that pages need, for a skill whose scripts would cut off other hosts.

    What a page sends as it loads is declared too: a run is quick, and may have acted by then.
    """
    sites = Sites.of(hosts)
    sent = [write for write in writes if write.went]
    lines: list[str] = []
    reached, undeclarable = list(loaded), []
    for write in sent:
        rules = rules_allowing(write, sites, arguments)
        lines += map(str, rules)
        reached += [write.url] if rules else []
        if not rules and write.touched:
            why = write.write.doubt or "its fields do not say clearly which action or GraphQL operation it is"
            undeclarable.append(f"{write.method} {shown_url(write.url)}, since {why}")
    for rule in _rules_for_unsent(writes, sites, arguments):
        if not any(other.fits(rule, sites) for other in sent):
            lines.append(str(replace(rule, block=True)))
    others = (url for url in reached if url.startswith("http") and not sites.covers(url))
    resources = {normalize_host(urlsplit(url).netloc.rpartition("@")[2]) for url in others}
    return ManifestRules(
        tuple(dict.fromkeys(lines)), tuple(sorted(resources)), tuple(dict.fromkeys(undeclarable))
    )


def rules_from_recording(
    har: bytes, hosts: Sequence[str], arguments: Collection[str], script: bool
) -> ManifestRules:
    requests = RecordedRequests(har)
    return manifest_rules(list(requests.writes("")), hosts, arguments, requests.urls if script else ())
