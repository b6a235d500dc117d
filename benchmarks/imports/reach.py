"""Run imported skills on a replay that holds only blank pages.

Skills whose manifests give the same rights share a cell and a session, which costs a third of a run each.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from benchmarks.imports.guesses import INPUTS, guesses
from skillcell.client import Client
from skillcell.importing.importer import ImportedSkill
from skillcell.rpc.files import as_files
from skillcell.skills.folder import MANIFEST
from skillcell.v1.common_pb2 import TIER_DIRECTORY, File, SkillRef

_MOST_IN_A_CELL = 30
_COOKIE_NAME = re.compile(r"""(?:startsWith\(['"]|match\(/)(\w+)=""")


@dataclass(frozen=True)
class Reach:
    call: str = ""  # the source's first, if it got to one on a host of its own
    cause: str = ""


def with_same_rights(skills: Iterable[ImportedSkill]) -> list[list[ImportedSkill]]:
    groups = defaultdict(list)
    for skill in skills:
        groups[repr((skill.draft.hosts, skill.draft.access, skill.draft.fields))].append(skill)
    return [
        group[start : start + _MOST_IN_A_CELL]
        for group in groups.values()
        for start in range(0, len(group), _MOST_IN_A_CELL)
    ]


def reach(client: Client, skills: Sequence[ImportedSkill]) -> list[tuple[ImportedSkill, Reach]]:
    """`client` needs a token that names the scope `script`, with which a replay needs no approval."""
    jobs = [_job(skill) for skill in skills]
    sent = {f"{s.folder.name}/{path}": content for s in skills for path, content in s.folder.files.items()}
    sent[MANIFEST] = skills[0].folder.files[MANIFEST]
    sent["script.ts"] = files(__package__).joinpath("probe.ts").read_bytes()
    sent["jobs.json"] = json.dumps(jobs).encode()
    cookies = {name for skill in skills for name in _COOKIE_NAME.findall(skill.draft.source.text)}
    result = client.run(
        SkillRef(name=skills[0].folder.name, tier=TIER_DIRECTORY, files=as_files(sent)),
        args={name: jobs[0]["guesses"][name][0] for name in jobs[0]["required"]},
        har=_blank_pages({job["start"] for job in jobs}, cookies),
        inputs=INPUTS,
        timeout=600,
        unattended=True,
        check=False,
    )
    failed = [{"cause": result.run.failure.message}] * len(skills)
    verdicts = result.json() if result.ok else failed
    return [(skill, Reach(**verdict)) for skill, verdict in zip(skills, verdicts, strict=True)]


def start_page(skill: ImportedSkill) -> str:
    """The page that the adapter opens by itself, before the source's first call or for it."""
    script = skill.folder.files["script.ts"].decode()
    facts = json.loads(script[script.index("({") + 1 : script.rindex(")")])
    return str(facts["start"] or facts["home"])


def _job(skill: ImportedSkill) -> dict[str, Any]:
    start = start_page(skill)
    values = {argument.name: guesses(skill.draft, argument) for argument in skill.draft.args}
    return {
        "folder": skill.folder.name,
        "start": start,
        "inPage": "_adapter/bb-sites.ts" in skill.folder.files,
        "guesses": {a.name: [start] if a.type == "url" else values[a.name] for a in skill.draft.args},
        "required": [argument.name for argument in skill.draft.args if argument.required],
    }


def _blank_pages(urls: Iterable[str], cookies: Iterable[str]) -> File:
    """They set the cookies that the source looks for, as the site would for someone who is signed in."""
    response = {
        "status": 200,
        "headers": [{"name": "Set-Cookie", "value": f"{name}=1; Path=/"} for name in cookies],
        "content": {"mimeType": "text/html", "text": "<!doctype html><title></title><body>"},
    }
    entries = [{"request": {"method": "GET", "url": url}, "response": response} for url in urls]
    return File(path="blank.har", content=json.dumps({"log": {"entries": entries}}).encode())
