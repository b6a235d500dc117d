"""What a recording says of a browse's requests: their answers, and the writes of older steps. Pure."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import urldefrag, urljoin

from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.network.journal import JournalEntry
from skillcell_server.browser.outcomes.outcome import Outcome
from skillcell_server.browser.outcomes.seen_writes import SeenWrite, json_or_none, seen_write
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.fates import Fate
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.write import read_write

Entry = dict[str, Any]


class RecordedRequests:
    def __init__(self, har: bytes) -> None:
        self._entries: list[Entry] = json.loads(har)["log"]["entries"]

    @property
    def urls(self) -> list[str]:
        return [entry["request"]["url"] for entry in self._entries]

    def json_text(self, method: str, url: str, since: float) -> str:
        """The first answer to that request from then on, if it is JSON."""
        entry = self._first(method, url, since)
        content = entry["response"]["content"] if entry else {}
        text = (
            content.get("text", "") if content.get("mimeType", "").partition(";")[0].endswith("json") else ""
        )
        text = base64.b64decode(text).decode(errors="replace") if content.get("encoding") else text
        return text if json_or_none(text) is not None else ""

    def answer(self, method: str, url: str, since: float) -> object:
        """Parsed if it is JSON, whatever its type says, and otherwise as text. None if it was not kept."""
        entry = self._first(method, url, since)
        content = entry["response"]["content"] if entry else {}
        if not (text := content.get("text")):
            return "" if content.get("size") == 0 and "json" not in content.get("mimeType", "") else None
        text = base64.b64decode(text).decode(errors="replace") if content.get("encoding") else text
        return text if (document := json_or_none(text)) is None else document

    def writes(self, page: str, since: float = 0, until: float = float("inf")) -> Iterator[SeenWrite]:
        for entry in (one for one in self._entries if since <= _time(one) < until):
            request, response = entry["request"], entry["response"]
            sent, url = request.get("postData") or {}, request["url"]
            headers = {one["name"]: one["value"] for one in request.get("headers", ())}
            headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}
            body = sent.get("text", "").encode(errors="replace")
            write = read_write(
                request["method"], url, headers | {"content-type": sent.get("mimeType", "")}, body
            )
            if write:
                # A recording leaves out the content of files, which is no reason for doubt.
                noted = JournalEntry(replace(write, doubt=""), write.method, url, command="recorded")
                noted.fate, noted.status = Fate.UNGUARDED, response.get("status") or None
                noted.redirect = response["redirectURL"] and urljoin(url, response["redirectURL"])
                noted.own_site = registrable_domain(url) == registrable_domain(page)
                noted.is_navigation = bool(noted.redirect) or "html" in response["content"]["mimeType"]
                yield seen_write(noted, str)

    def with_outcomes(self, steps: Sequence[Step]) -> list[Step]:
        """The first release stored steps without them."""
        actions = [n for n, step in enumerate(steps) if not step.looks_only and step.command != "wait"]
        ends = dict(zip(actions, [*actions[1:], len(steps)], strict=False))
        done, passwords = [], 0
        for index, step in enumerate(steps):
            outcome = step.outcome or Outcome()
            if step.outcome is None and index in ends:
                until = steps[ends[index]].began_at if ends[index] < len(steps) else float("inf")
                outcome.url = steps[ends[index] - 1].url
                outcome.writes = [
                    replace(write, touched=step.scope is not Scope.READ)
                    for write in self.writes(step.url_before, step.began_at, until)
                ]
                page = self._first("GET", step.url, step.began_at)
                outcome.status = page["response"].get("status", 0) if page else 0
                outcome.passwords_before = passwords
                passwords = (passwords + (step.password_field is not None)) * (step.url == step.url_before)
            done.append(replace(step, outcome=outcome))
        return done

    def _first(self, method: str, url: str, since: float) -> Entry | None:
        wanted = (method == "GET", urldefrag(url).url)
        for entry in self._entries:
            request = entry["request"]
            is_it = (request["method"] == "GET", request["url"].partition("#")[0]) == wanted
            if is_it and request["method"] != "OPTIONS" and _time(entry) >= since:
                return entry
        return None


def _time(entry: Entry) -> float:
    # A HAR file's times are cut to the millisecond.
    return datetime.fromisoformat(entry["startedDateTime"]).timestamp() + 0.001
