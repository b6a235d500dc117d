"""Run the adapters that `recordings.yaml` names, as they were imported, and compare their output."""

import base64
import json
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any
from urllib.parse import urljoin

import yaml

from benchmarks.imports.reach import start_page
from skillcell.client import Client
from skillcell.importing.importer import ImportedSkill
from skillcell.rpc.files import as_files
from skillcell.v1.common_pb2 import TIER_DIRECTORY, File, SkillRef


def check_outputs(client: Client, skills: Iterable[ImportedSkill]) -> Iterator[tuple[str, str]]:
    """Each recorded adapter's name, and what is wrong with its output, if anything."""
    cases = yaml.safe_load(files(__package__).joinpath("recordings.yaml").read_bytes())
    for skill in skills:
        if case := cases.get(skill.draft.source.path):
            ref = SkillRef(name=skill.folder.name, tier=TIER_DIRECTORY, files=as_files(skill.folder.files))
            said: list[bytes] = []
            recording = _recording(case, start_page(skill))
            result = client.run(
                ref, args=case.get("args", {}), har=recording, on_stderr=said.append, check=False
            )
            if not result.ok:
                yield skill.draft.name, b"".join(said).decode() or result.run.failure.message
            else:
                yield skill.draft.name, "" if _holds(result.json(), case["gives"]) else result.output


def _holds(actual: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            k in actual and _holds(actual[k], v) for k, v in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(_holds, actual, wanted))
    return type(actual) is type(wanted) and bool(actual == wanted)


def _recording(case: dict[str, Any], start: str) -> File:
    answers = {urljoin(start, "/"): "<body>"} | case["answers"]
    charset = case.get("charset", "utf-8")
    headers = [("Set-Cookie", f"{cookie}; Path=/") for cookie in case.get("cookies", ())]
    origin = urljoin(start, "/").rstrip("/")
    headers += [("Access-Control-Allow-Origin", origin), ("Access-Control-Allow-Credentials", "true")]
    entries = []
    for request, answer in answers.items():
        method, _, url = request.rpartition(" ")
        kind, text = (
            ("text/html", answer) if isinstance(answer, str) else ("application/json", json.dumps(answer))
        )
        sent = [*headers, ("Content-Type", f"{kind}; charset={charset}")]
        response = {
            "status": 200,
            "headers": [{"name": name, "value": value} for name, value in sent],
            "content": {"text": base64.b64encode(text.encode(charset)).decode(), "encoding": "base64"},
        }
        entries.append({"request": {"method": method or "GET", "url": url}, "response": response})
    return File(path="made.har", content=json.dumps({"log": {"entries": entries}}).encode())
