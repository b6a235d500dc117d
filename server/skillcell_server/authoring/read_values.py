"""Values that a browse took from a page, and that its skill must read anew on each run. Pure."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote, urlsplit

from skillcell_server.authoring.params import Param, record_numbers
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.commands.table import look_up
from skillcell_server.browser.outcomes.outcome import Outcome
from skillcell_server.browser.outcomes.page_patterns import page_query
from skillcell_server.browser.outcomes.seen_writes import json_or_none
from skillcell_server.policy.scopes import Scope

Numbered = tuple[int, Step]
Keys = tuple[str | int, ...]

_TAKES_A_URL = ("goto", "newtab", "fetch", "download")
_ID_NAME = re.compile(r"(.*[-_])?(id|number|no|key|slug|uuid|ref|reference|pk)|.*[a-z]Id")
_DEEPEST = 4


@dataclass(frozen=True)
class ReadStep(Step):
    """Not a step of the browse: it reads `output` into a variable. `keys` lead to it within the reply."""

    name: str = ""
    keys: Keys = ()


def outcome_of(step: Step) -> Outcome:
    return step.outcome or Outcome()


def with_reads(steps: Sequence[Numbered], params: Sequence[Param]) -> list[Numbered]:
    """The same steps, and a `ReadStep` wherever one of them later uses what a page said."""
    done: list[Numbered] = []
    known = {param.value for param in params}
    for number, given in steps:
        step = _clicking_the_first_row(given, done, params) if given.command == "click" else given
        urls = [step.args[0].strip()] if step.command in _TAKES_A_URL and step.args else []
        typed = " ".join(step.args[position] for position in step.typed) if step.command == "fill" else ""
        # An address that holds an argument was made from that argument.
        url = next((u for u in urls if u.startswith("http") and u not in known), "")
        for index, read in list(_reads(done, step, url, typed, params))[:1]:
            if read.output not in known:
                known.add(read.output)
                done.insert(
                    index, (done[index][0] if index < len(done) else number, _named(read, done, params))
                )
        done.append((number, step))
    return done


def _named(read: ReadStep, done: Sequence[Numbered], params: Sequence[Param]) -> ReadStep:
    taken = {step.name for _, step in done if isinstance(step, ReadStep)} | {one.variable for one in params}
    stem = re.sub(r"[^a-z0-9]+", "_", read.name.lower())[:30]
    return replace(
        read, name=next(n for n in (stem, *(f"{stem}_{i}" for i in range(2, 2030))) if n not in taken)
    )


def _read(at: str, command: str, args: Sequence[str], value: str, name: str, keys: Keys = ()) -> ReadStep:
    return ReadStep(command, tuple(args), Scope.READ, False, at, at, output=value, name=name, keys=keys)


def _parts(url: str) -> list[str]:
    segments = map(unquote, re.split("[/#]", url.partition("?")[0])[3:])
    return [*segments, *record_numbers(url).values(), *(v for _, v in page_query(url))]


def _reads(
    done: Sequence[Numbered], step: Step, url: str, typed: str, params: Sequence[Param]
) -> Iterator[tuple[int, ReadStep]]:
    """Each with its place among `done`. The surest comes first."""
    values = [param.value for param in params]
    parts = {part for part in _parts(url) if part not in values}
    outcome = outcome_of(step)
    # What tells this row from the others is an argument, so the address was made from it.
    is_argument = any(
        v in _parts("///" + one.rpartition("=")[2]) for v in values for one in outcome.row_parts
    )
    is_argument |= not outcome.row_parts and bool(set(values) & set(_parts(url)))
    for index, (_, earlier) in reversed(list(enumerate(done))):
        if isinstance(earlier, ReadStep):
            continue
        if earlier.command == "extract" and earlier.output:
            yield from (
                (index, one) for one in _from_rows(earlier, "" if is_argument else url, parts, typed, values)
            )
        elif earlier.command in ("json", "fetch") and earlier.output:
            yield from ((index + 1, one) for one in _from_json(earlier, url, parts))
        elif url and earlier.command not in _TAKES_A_URL:
            yield from ((index + 1, one) for one in _from_address(earlier, url, parts))
    if step.command == "goto" and url and not is_argument:
        if outcome.link_text in values:
            link = f"role=link[name={json.dumps(outcome.link_text, ensure_ascii=False)}]"
            yield len(done), _read(step.url_before, "first-value", (link, "@href"), url, "link_url")
        elif outcome.first_row and done and done[-1][1].looks_only and _was_sought(done):
            yield (
                len(done),
                _read(step.url_before, "first-value", (outcome.first_row, "@href"), url, "first_url"),
            )


def _from_rows(
    extract: Step, url: str, parts: set[str], typed: str, values: Sequence[str]
) -> Iterator[ReadStep]:
    args, items = look_up("extract").syntax.parse(extract.args), json.loads(extract.output)["items"]
    selectors = dict(field.partition("=")[::2] for field in args.all("FIELD=SELECTOR"))
    rows = args["ROW_SELECTOR"]
    for position, item in enumerate(items):
        chosen_by = next((value for value in values if value in item.values()), None)
        is_unique = sum(chosen_by in other.values() for other in items) == 1
        by_text = chosen_by and is_unique and not re.search(r">>|,|^\w+=|^[/(]", rows)
        if position and not by_text:
            continue
        row = f"{rows}:has(:text-is({json.dumps(chosen_by, ensure_ascii=False)}))" if by_text else rows
        for name, value in item.items():
            if not (isinstance(value, str) and value and name in selectors):
                continue
            is_copied = len(items) == 1 and len(value) > 2 and value == typed
            if (
                value == url
                or is_copied
                or (value in parts - set(_parts(extract.url)) and _is_id(name, value))
            ):
                variable = f"{'row' if by_text else 'first'}_{name}"
                yield _read(extract.url_before, "first-value", (row, selectors[name]), value, variable)


def _is_id(name: str, value: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or (len(value) > 3 and re.search(r"\d", value)))


def _from_json(source: Step, url: str, parts: set[str]) -> Iterator[ReadStep]:
    reply = (
        json.loads(source.output) if source.command == "fetch" else {"body": source.output, "url": source.url}
    )
    document, address = json_or_none(reply["body"]), reply["url"]
    for keys, value in _leaves(document, ()):
        name = next((key for key in reversed(keys) if isinstance(key, str)), "id")
        if (url and value == url) or (value in parts - set(_parts(address)) and _is_id(name, value)):
            command, args = ("json", ()) if source.command == "json" else ("expect-reply", (address,))
            yield _read(source.url, command, args, value, f"found_{name}", keys)


def _leaves(document: object, keys: Keys) -> Iterator[tuple[Keys, str]]:
    """Of each list, only the first item's."""
    if isinstance(document, str | int) and not isinstance(document, bool):
        yield keys, str(document)
    elif isinstance(document, dict | list) and len(keys) < _DEEPEST:
        for key, child in document.items() if isinstance(document, dict) else enumerate(document[:1]):
            yield from _leaves(child, (*keys, key))


def _from_address(action: Step, url: str, parts: set[str]) -> Iterator[ReadStep]:
    """An id in the address that an action led to, which a later address has under the same name."""
    landed = outcome_of(action).url
    if not landed.startswith("http"):
        return
    new = {part for part in parts - set(_parts(action.url_before)) if re.search(r"\d", part)}
    segments = urlsplit(landed).path.split("/")
    for index, segment in enumerate(segments):
        if segment in new and re.search(rf"/{re.escape(segments[index - 1])}/{re.escape(segment)}\b", url):
            yield _read(landed, "url", (), segment, "new_id", (index - len(segments),))
    for name, value in page_query(landed.partition("#")[0]):
        if value in new and _is_id(name, value):
            yield _read(landed, "url", (), value, "new_id", (name,))


def _was_sought(done: Sequence[Numbered]) -> bool:
    """Whether the browse went to this list. A sign-in or a save may land on one that nobody asked for."""
    arrivals = [step for _, step in done if step.url != step.url_before or step.command == "goto"]
    return bool(arrivals) and not any(one.touched and one.redirect for one in outcome_of(arrivals[-1]).writes)


def _clicking_the_first_row(click: Step, done: Sequence[Numbered], params: Sequence[Param]) -> Step:
    outcome = outcome_of(click)
    by_id = all(re.search(r"\d", part) for part in outcome.row_parts)
    if not outcome.first_row or not (by_id or _was_sought(done)):
        return click
    for param in params:
        # An argument that names the row chooses it, unless it was a search that found the row.
        was_used = any(param.value in unquote(arg.replace("+", " ")) for _, step in done for arg in step.args)
        quoted = json.dumps(param.value, ensure_ascii=False)
        if quoted in click.args[0] or (quoted[1:-1] in click.args[0] and not was_used):
            return click
    return replace(click, args=(f"{outcome.first_row} >> nth=0", *click.args[1:]))
