"""Turns a ref into a selector that will find the same element on another day."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine.page_scripts import ask
from skillcell_server.browser.page.changing_text import lasting_pattern
from skillcell_server.browser.page.elements import Ref, select

_Traits = Mapping[str, Any]

_TEST_IDS = ("data-testid", "data-test-id", "data-test", "data-cy", "data-qa")
_NAMING_DATA = re.compile(r"data-[a-z-]*(name|field|path|action|command|role)")
# Ids and classes that a framework or a database made up.
_GENERATED = re.compile(r"\d{3}|^[:_«]|[0-9a-f]{8}|^(css|sc|jsx)-|\d[a-z]|^_?aria|auto[-_]?id", re.IGNORECASE)
# Classes that tell of the element's state or looks, and not of what it is.
_PASSING_CLASS = re.compile(
    r"(^|[-_])(active|selected|focus(ed)?|hover|open|visible|hidden|disabled|checked|expanded|current|odd|even"
    r"|empty|loading|error|mod)($|[-_])|^(is|has|tw|[mp][trblxy]?)-|^(notranslate|ui|clearfix)$",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_MAX_TEXT_LENGTH = 120
_MOST_TRIED = 80


async def stable_selector(frame: Frame, ref: Ref) -> str:
    """The first candidate that matches this element and no other. A position is the last resort."""
    traits = await ask(ref.locator, "traits")
    lasting = islice(dict.fromkeys(lasting_selectors(ref, traits)), _MOST_TRIED)
    for candidate in dict.fromkeys([*lasting, *_last_resorts(ref, traits)]):
        with suppress(PlaywrightError, SkillcellError):
            found = select(frame, candidate)
            if await found.count() == 1 and await found.and_(ref.locator).count() == 1:
                return candidate
    return str(traits["position"])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def lasting_selectors(ref: Ref, traits: _Traits) -> Iterator[str]:
    """By its own name, then by its kind and the text in it, then by either within what surrounds it."""
    if ref.role == "heading" and traits["tag"] == "h1":
        yield "role=heading[level=1]"  # Its words are often the title of the record that the page shows.
    named = list(_by_name(ref, traits))
    yield from named
    kinds = _kinds(ref, traits)
    texts = _lasting(traits["texts"])[:1]
    by_text = [_with_text(kind, text) for text in texts for kind in kinds]
    # What a combobox shows is its value, unless it is set as a caption.
    if not named and (ref.role != "combobox" or set(texts) <= set(traits["captions"])):
        yield from by_text
    for scope in _scopes(traits["holders"]):
        yield from (f"{scope} >> {inner}" for inner in (named or [*kinds[:2], *by_text[:1]])[:3])


def _last_resorts(ref: Ref, traits: _Traits) -> Iterator[str]:
    kinds = _kinds(ref, traits)
    yield from (_with_text(kind, text) for text in _lasting(traits["texts"])[:2] for kind in kinds)
    yield from kinds
    if href := traits["attributes"].get("href"):
        yield f"{traits['tag']}[href={_quoted(href)}]"
    if ref.role and 0 < len(ref.name) <= _MAX_TEXT_LENGTH:
        yield f"role={ref.role}[name={_quoted(ref.name)}]"


def _by_name(ref: Ref, traits: _Traits) -> Iterator[str]:
    def matcher(text: str, exact: str = "") -> str:
        return lasting_pattern(text, traits["badges"]) or _quoted(text) + exact

    href = traits["attributes"].get("href", "")
    if re.fullmatch(r"[\d.,]+[kKM]?", ref.name) and len(href) > 1 and not re.search(r"\d|^javascript:", href):
        yield f"{traits['tag']}[href={_quoted(href)}]"  # A count: a page's or record's link has its number.
    elif ref.role and 0 < len(ref.name) <= _MAX_TEXT_LENGTH:
        yield f"role={ref.role}[name={matcher(ref.name)}]"
    if label := traits["label"] or traits["attributes"].get("aria-label"):
        yield f"internal:label={matcher(label, 's')}"
    yield from by_attributes(traits["tag"], traits["attributes"])
    if not ref.role and 0 < len(traits["text"]) <= _MAX_TEXT_LENGTH and not traits["texts"]:
        yield f"text={matcher(traits['text'])}"


def _kinds(ref: Ref, traits: _Traits) -> list[str]:
    tag, attributes = traits["tag"], traits["attributes"]
    kinds = [f"role={ref.role}"] if ref.role else []
    if attributes.get("contenteditable") in ("", "true", "plaintext-only"):
        kinds.append(f"{tag}[contenteditable]")
    return [*kinds, *by_class(tag, attributes), tag]


def _with_text(kind: str, text: str) -> str:
    css = re.sub(r"^role=(\w+)$", r"[role=\1]", kind)
    return f"{css}:has(:text-is({_quoted(text)}))"


def _scopes(holders: list[_Traits]) -> Iterator[str]:
    for holder in holders:
        tag, attributes = holder["tag"], holder["attributes"]
        yield from by_attributes(tag, attributes)
        if holder["isRecord"] or holder["isRegion"]:
            yield from (_with_text(tag, text) for text in _lasting(holder["texts"])[:3])
        else:
            kinds = list(by_class(tag, attributes))[:2] or [tag]
            # Outside a record, a bare number is a count or a line's number.
            worded = [text for text in _lasting(holder["texts"]) if not text.isdigit()]
            yield from (_with_text(kind, text) for text in worded[:1] for kind in kinds)


def _lasting(texts: list[str]) -> list[str]:
    """A bare number may be a record's id or a count, so it comes last."""
    kept = [text for text in texts if re.search(r"\w", text) and not lasting_pattern(text)]
    return sorted(kept, key=lambda text: not re.search(r"[^\W\d]", text))


def by_attributes(tag: str, attributes: Mapping[str, str]) -> Iterator[str]:
    def test(key: str) -> str:
        return f"[{key}={_quoted(attributes[key])}]"

    def is_lasting(key: str) -> bool:
        return 0 < len(attributes.get(key, "")) <= _MAX_TEXT_LENGTH and not lasting_pattern(attributes[key])

    yield from (test(key) for key in _TEST_IDS if attributes.get(key))
    if (own_id := attributes.get("id")) and not _GENERATED.search(own_id):
        yield f"#{own_id}" if _IDENTIFIER.fullmatch(own_id) else test("id")
    yield from (tag + test(key) for key in ("name", "placeholder", "title", "alt") if is_lasting(key))
    if attributes.get("type") in ("radio", "checkbox") and attributes.keys() >= {"name", "value"}:
        yield tag + test("name") + test("value")
    for key, value in attributes.items():
        if _NAMING_DATA.fullmatch(key) and _IDENTIFIER.fullmatch(value) and not _GENERATED.search(value):
            yield tag + test(key)


def by_class(tag: str, attributes: Mapping[str, str]) -> Iterator[str]:
    names = [name for name in attributes.get("class", "").split() if _IDENTIFIER.fullmatch(name)]
    lasting = [name for name in names if not (_GENERATED.search(name) or _PASSING_CLASS.search(name))]
    yield from (f"{tag}.{name}" for name in lasting[:4])
