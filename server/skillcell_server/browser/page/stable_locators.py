"""Turns a ref into a selector that will find the same element on another day."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.elements import Ref, select

_TEST_IDS = ("data-testid", "data-test-id", "data-test", "data-cy", "data-qa")
# Ids and classes that a framework or a database made up.
_GENERATED = re.compile(r"\d{3}|^[:_«]|[0-9a-f]{8}|^(css|sc|jsx)-|\d[a-z]", re.IGNORECASE)
_MAX_TEXT_LENGTH = 120


async def stable_selector(frame: Frame, ref: Ref) -> str:
    """The first candidate that matches this element and no other. A position is the last resort."""
    traits = await ask(ref.locator, "traits")
    for candidate in dict.fromkeys(_candidates(ref, traits)):
        with suppress(PlaywrightError, SkillcellError):
            found = select(frame, candidate)
            if await found.count() == 1 and await found.and_(ref.locator).count() == 1:
                return candidate
    return str(traits["position"])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _candidates(ref: Ref, traits: Mapping[str, Any]) -> Iterator[str]:
    tag, attributes = traits["tag"], traits["attributes"]
    named = []
    if ref.role and 0 < len(ref.name) <= _MAX_TEXT_LENGTH:
        named.append(f"role={ref.role}[name={_quoted(ref.name)}]")
    if label := traits["label"] or attributes.get("aria-label"):
        named.append(f"internal:label={_quoted(label)}s")
    named += _by_attributes(tag, attributes)
    if not ref.name and 0 < len(traits["text"]) <= _MAX_TEXT_LENGTH and not ref.role:
        named.append(f"text={_quoted(traits['text'])}")
    yield from named
    plain = [*_by_class(tag, attributes), f"role={ref.role}" if ref.role else tag]
    if not named:
        yield from plain
    for holder in traits["landmarks"]:
        scopes = [
            *_by_attributes(holder["tag"], holder["attributes"]),
            *(f"{holder['tag']}:has(:text-is({_quoted(text)}))" for text in holder["texts"]),
        ]
        yield from (f"{scope} >> {inner}" for scope in scopes for inner in (named or plain)[:2])
    yield from plain
    if href := attributes.get("href"):
        yield f"{tag}[href={_quoted(href)}]"


def _by_attributes(tag: str, attributes: Mapping[str, str]) -> Iterator[str]:
    def test(key: str) -> str:
        return f"[{key}={_quoted(attributes[key])}]"

    yield from (test(key) for key in _TEST_IDS if attributes.get(key))
    if (own_id := attributes.get("id")) and not _GENERATED.search(own_id):
        yield f"#{own_id}" if re.fullmatch(r"[A-Za-z][\w-]*", own_id, re.ASCII) else test("id")
    yield from (tag + test(key) for key in ("name", "placeholder", "title", "alt") if attributes.get(key))
    if attributes.get("type") in ("radio", "checkbox") and attributes.keys() >= {"name", "value"}:
        yield tag + test("name") + test("value")


def _by_class(tag: str, attributes: Mapping[str, str]) -> Iterator[str]:
    for name in attributes.get("class", "").split()[:4]:
        if re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) and not _GENERATED.search(name):
            yield f"{tag}.{name}"
