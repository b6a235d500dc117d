"""What `check` learns from the writes in a skill's recording. Pure."""

import json
import re
from collections.abc import Collection, Sequence
from urllib.parse import urlsplit

from skillcell.errors import SkillcellError
from skillcell.skills.manifest import Manifest
from skillcell.skills.writes import WriteRule
from skillcell_server.authoring.baseline import Baseline
from skillcell_server.authoring.manifest_rules import rules_from_recording
from skillcell_server.browser.engine import parse_har
from skillcell_server.browser.recording.recording import REDACTED
from skillcell_server.policy.sign_in import is_sign_in_form
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write import Write, read_write
from skillcell_server.policy.write_narrowing import narrowest_rules
from skillcell_server.policy.write_rules import allows

_SIGN_IN_API = re.compile(r"/(sessions?|auth|authenticate|token|login[_-]?check)/?$", re.IGNORECASE)
_PASSWORD = re.compile(r"passw|pwd|senha", re.IGNORECASE)


def writes_for_reading(manifest: Manifest, baseline: Baseline, har: bytes) -> tuple[WriteRule, ...] | None:
    """The rules under which a skill with `access: write` changes nothing. None if its task is a change."""
    if manifest.access != "write" or not manifest.hosts:
        return None
    sites, sent = Sites.of(manifest.hosts), writes_in(har)
    own = [write for write in sent if sites.covers(write.url)]
    sign_ins = sign_ins_among(own)
    if baseline.reads_only and manifest.guarded:
        harmless = sent
    elif manifest.secrets and sign_ins and len(sign_ins) == len(own):
        harmless = sign_ins
    else:
        return None
    if manifest.writes is None:
        return narrowest_rules(harmless, sites, arguments=list(baseline.args.values()), private=[REDACTED])
    # A line that the recording never used was added for something else.
    unused = [
        rule
        for rule in manifest.writes
        if not rule.block and not any(allows([rule], write, sites) for write in harmless)
    ]
    return None if unused else manifest.writes


def same_writes(manifest: Manifest, arguments: Collection[str], before: bytes, after: bytes) -> bool:
    """Whether the later recording sends nothing of a kind that the earlier did not."""
    sites = Sites.of(manifest.hosts)
    rules = narrowest_rules(writes_in(before), sites, arguments=arguments, private=[REDACTED])
    return all(allows(rules, write, sites) for write in writes_in(after))


def offered_lines(manifest: Manifest, arguments: Collection[str], har: bytes) -> list[str]:
    """For a skill that is not guarded, the lines of SKILL.md that allow what it was recorded sending."""
    if manifest.guarded or not manifest.hosts:
        return []
    rules = rules_from_recording(har, manifest.hosts, arguments, script=manifest.access == "admin")
    lines = [f"writes: {json.dumps(rules.writes, ensure_ascii=False)}"]
    if rules.resources:
        lines.append(f"resources: {json.dumps(rules.resources)}")
    return lines + [f"# No line can allow {words}" for words in rules.undeclarable]


def sign_ins_among(writes: Sequence[Write]) -> list[Write]:
    return [write for index, write in enumerate(writes) if _signs_in(write, is_first=index == 0)]


def _signs_in(write: Write, *, is_first: bool) -> bool:
    passwords = sum(bool(_PASSWORD.search(field.name)) for field in write.fields)
    to_api = is_first and passwords == 1 and bool(_SIGN_IN_API.search(urlsplit(write.url).path))
    return write.method == "POST" and (is_sign_in_form(write.url) or to_api)


def writes_in(har: bytes) -> list[Write]:
    try:
        exchanges = parse_har(har, "the recording").exchanges
    except SkillcellError:  # Its replay says what is wrong with it.
        return []
    read = (
        read_write(one.method, one.url, {"content-type": one.sent_type}, one.sent or b"") for one in exchanges
    )
    return [write for write in read if write]
