"""A flow's steps as actions: with arguments, secrets and files in the place of what was recorded. Pure."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from urllib.parse import unquote_plus

from skillcell.errors import Reason, SkillcellError
from skillcell_server.authoring import params as find
from skillcell_server.authoring.flow import Flow
from skillcell_server.authoring.params import Certainty, Param, Sighting
from skillcell_server.authoring.program import (
    FILE_NAME,
    OPENS_A_URL,
    Action,
    InputFile,
    Program,
    SecretName,
    Text,
)
from skillcell_server.authoring.read_values import ReadStep, outcome_of
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.commands.table import look_up
from skillcell_server.browser.recording.recording import REDACTED, Exchange
from skillcell_server.browser.recording.redaction import CREDENTIAL_HEADER, HarRedactor
from skillcell_server.policy.gate import Cause
from skillcell_server.policy.url_credentials import split_credentials
from skillcell_server.secrets.secret import MENTION

_TYPES_TEXT = frozenset({"fill", "type", "select", "dialog-accept"})
_MAKE_IT_AN_ARGUMENT = "Make it an argument with --param; its value is then kept out of the skill"
_CARD_NUMBER = re.compile(r"[2-6](?:[ -]?[0-9]){12,18}")
_CARD_CODE_FIELD = re.compile(r"cv[vc]|csc|security.?code|c[oó]digo de seguran", re.IGNORECASE)
# So short a value turns up by chance, so only its surest sightings count.
_SHORT_VALUE = 2


class _Kind(Enum):
    FIXED = auto()
    TYPED = auto()
    URL = auto()
    SELECTOR = auto()
    BODY = auto()


@dataclass
class _Place:
    """A word of the script in which a parameter may stand."""

    kind: _Kind
    text: str
    page: str
    sightings: list[Sighting] = field(default_factory=list)

    def word(self) -> Text:
        holes: list[Sighting] = []
        for sighting in sorted(self.sightings, key=lambda s: s.start - s.end):
            if all(sighting.end <= hole.start or hole.end <= sighting.start for hole in holes):
                holes.append(sighting)
        quoted = holes and self.kind is _Kind.SELECTOR
        text = find.double_quoted(self.text) if quoted else self.text
        return Text(text, tuple(sorted(holes, key=lambda hole: hole.start)))


_Slot = _Place | SecretName | InputFile


@dataclass
class _Call:
    command: str
    slots: list[_Slot]
    number: int = field(compare=False)
    step: Step | None = field(compare=False)


def program_for(name: str, flow: Flow, params: Sequence[Param]) -> Program:
    first = flow.steps[0][0]
    calls = [_Call("goto", [_Place(_Kind.URL, flow.first_page, "")], first, None)] if flow.first_page else []
    passwords: dict[str, SecretName] = {}
    inputs, files = _uploads(flow, params)
    for number, step in flow.steps:
        _refuse_unrepeatable(number, step)
        if step.password_field is None:
            slots = list(_places(_with_url_secret(step, f"{name[:50]}-http-password"), files))
            calls.append(_Call(step.command, slots, number, step))
            continue
        suffix = f"-{len(passwords) + 1}" if passwords else ""
        secret = passwords.setdefault(step.password_field, SecretName(f"{name[:50]}-password{suffix}"))
        filling = (_Call(command, slots, number, step) for command, slots in _filling(step, secret))
        calls += [call for call in filling if [call] != calls[-1:]]

    params = list(dict.fromkeys([*params, *files.values()]))
    places = _places_of(calls)
    for param in params:
        _mark(param, places)
    reads = []
    for index, call in enumerate(calls):
        if isinstance(call.step, ReadStep):
            reads.append(Param(call.step.name, call.step.output))
            _mark_read(reads[-1], _places_of(calls[index + 1 :]))
        elif InputFile() in call.slots:
            _mark(Param(FILE_NAME, min(inputs)), _places_of(calls[index + 1 :]))
    actions = tuple(
        Action(
            call.command,
            tuple(slot.word() if isinstance(slot, _Place) else slot for slot in call.slots),
            call.number,
            call.step,
            is_output=bool(flow.output) and call.step is flow.output[-1],
        )
        for call in calls
    )
    used = {hole.param for place in places for hole in place.word().holes} | set(files.values())
    for param in params:
        if param not in used:
            raise SkillcellError(
                Reason.BAD_USAGE,
                f"The value of {param.name} was not typed in the kept steps, nor is it in their URLs",
                "Give it exactly as the browse had it. A password needs no --param: it becomes a secret",
            )
    urls = (place.text for place in places if place.kind is _Kind.URL)
    private = frozenset([*_credentials(urls, params), *_cards(flow, params), *_in_requests(flow, params)])
    return Program(actions, tuple(params), private, tuple(reads), inputs)


def _places_of(calls: Sequence[_Call]) -> list[_Place]:
    return [slot for call in calls for slot in call.slots if isinstance(slot, _Place)]


def _file_name(path: str) -> str:
    """The caller's folders mean nothing in a cell."""
    return posixpath.basename(path.rstrip("/"))


def _uploads(flow: Flow, params: Sequence[Param]) -> tuple[tuple[str, ...], dict[str, Param]]:
    """The files' names. If a run must say which file goes where, also the argument that names each."""
    uploads = [step.args[1:] for _, step in flow.steps if step.command == "upload"]
    names = tuple(dict.fromkeys(_file_name(path) for paths in uploads for path in paths))
    given = {param.value: param for param in params if param.value in names}
    if len(set(uploads)) < 2 and not given:
        return names, {}
    free = (f"file{n}" for n in itertools.count(1) if f"file{n}" not in {param.name for param in params})
    return names, {name: given.get(name) or Param(next(free), name) for name in names}


def _refuse_unrepeatable(number: int, step: Step) -> None:
    hint = "Leave it out with --from, or write that part of the skill by hand"
    if step.command in ("eval", "load-html"):
        message = f"Step {number}, `{step.command}`, read a file that the recording does not have"
        raise SkillcellError(Reason.BAD_USAGE, message, hint)
    name = {"header": " ".join(step.args).partition(":")[0], "storage": "".join(step.args[1:2])}
    if step.command == "cookie" or CREDENTIAL_HEADER.search(name.get(step.command, "")):
        message = f"Step {number}, `{step.command}`, would put a credential into the script"
        raise SkillcellError(Reason.BAD_USAGE, message, "Browse with --profile instead")


def _with_url_secret(step: Step, name: str) -> Step:
    """A password in a URL was not kept, and becomes a secret like one that was typed."""
    credentials = split_credentials(step.args[0])[1] if step.command in OPENS_A_URL and step.args else None
    if not (credentials and credentials.password) or MENTION.fullmatch(credentials.password):
        return step
    url = step.args[0].replace(f":{credentials.password}@", f":{{{{secret:{name}}}}}@", 1)
    return replace(step, args=(url, *step.args[1:]))


def _filling(step: Step, secret: SecretName) -> Iterator[tuple[str, list[_Slot]]]:
    """A secret can only be filled in, however the password was typed."""
    target = step.args[0] if step.command == "fill" else ":focus"
    yield "fill", [_Place(_Kind.FIXED, target, ""), secret]
    if step.command == "type" and step.url != step.url_before:
        yield "press", [_Place(_Kind.FIXED, "Enter", "")]


def _places(step: Step, files: Mapping[str, Param]) -> Iterator[_Slot]:
    if isinstance(step, ReadStep):
        yield from (_Place(_Kind.FIXED if n else _Kind.SELECTOR, arg, "") for n, arg in enumerate(step.args))
        return
    parsed, page = look_up(step.command).syntax.parse(step.args), step.url_before
    for slot, positions in sorted(parsed.positions.items(), key=lambda item: item[0].startswith("-")):
        text = parsed[slot]
        if slot == "--header":
            for header in parsed.all(slot):
                yield from (_Place(_Kind.FIXED, slot, page), _Place(_Kind.TYPED, header, page))
            continue
        if slot.startswith("-"):
            yield _Place(_Kind.FIXED, slot, page)
            if not positions:
                continue
        if step.command == "upload" and slot == "PATH":
            yield from dict.fromkeys(InputFile(files.get(_file_name(path))) for path in parsed.all(slot))
        elif slot in ("PATH", "--dir"):
            yield from (_Place(_Kind.FIXED, _file_name(path), page) for path in parsed.all(slot))
        elif slot == "--body":
            yield _Place(_Kind.BODY, text, page)
        elif slot == "VALUE" and "--all" in parsed:
            yield from (_Place(_Kind.TYPED, value, page) for value in parsed.all(slot))
        elif step.command == "fill" and slot == "TEXT" and (mention := MENTION.fullmatch(text)):
            yield SecretName(mention[1])
        elif step.command in _TYPES_TEXT:
            yield _Place(_Kind.FIXED if slot == "SELECTOR" else _Kind.TYPED, text, page)
        elif slot.startswith("URL") and re.match(r"\s*https?://", text, re.IGNORECASE):
            yield _Place(_Kind.URL, text.strip(), page)
        elif slot in ("SELECTOR", "ROW_SELECTOR", "URL|SELECTOR", "FROM", "TO"):
            yield _Place(_Kind.SELECTOR, text, page)
        else:
            yield from (_Place(_Kind.FIXED, step.args[position], page) for position in positions)


def _mark(param: Param, places: Sequence[_Place]) -> None:
    finders = {_Kind.TYPED: find.in_typed, _Kind.URL: find.in_url, _Kind.BODY: find.in_body}
    found = [(p, s) for p in places if p.kind in finders for s in finders[p.kind](param, p.text)]
    first = found[0][0] if found else None
    # Before a value was given, a page can show it only by chance; so can the button of its own form.
    start = next((index for index, place in enumerate(places) if place is first), 0)
    for place in places[start:]:
        own_button = first and place.page == first.page and "role=button" in place.text
        if place.kind is _Kind.SELECTOR and not (own_button and not param.value[0].isdigit()):
            found += [(place, s) for s in find.in_selector(param, find.double_quoted(place.text))]
    if len(param.value) <= _SHORT_VALUE and found:
        whole = min(max(sighting.certainty for _, sighting in found), Certainty.WHOLE)
        named = {id(place) for place, sighting in found if sighting.certainty is Certainty.NAMED}
        found = [(p, s) for p, s in found if s.certainty >= (Certainty.NAMED if id(p) in named else whole)]
    for place, sighting in found:
        place.sightings.append(sighting)


def _mark_read(read: Param, places: Sequence[_Place]) -> None:
    """A value that the page gave counts only whole, and once in an address."""
    for place in places:
        finders = {_Kind.URL: find.in_url, _Kind.TYPED: find.in_typed, _Kind.SELECTOR: find.in_selector}
        if place.kind is _Kind.URL or (place.kind in finders and len(read.value) > _SHORT_VALUE):
            text = find.double_quoted(place.text) if place.kind is _Kind.SELECTOR else place.text
            whole = [one for one in finders[place.kind](read, text) if one.certainty > Certainty.PART]
            place.sightings += sorted(whole, key=lambda one: one.certainty >= Certainty.WHOLE)[-1:]


def _in_requests(flow: Flow, params: Sequence[Param]) -> Iterator[Param]:
    """The parameters that stand for a credential in a `fetch`. Any other credential there is refused."""
    for number, step in ((n, s) for n, s in flow.steps if s.command == "fetch"):
        args = look_up("fetch").syntax.parse(step.args)
        headers = [one for one in args.all("--header") if CREDENTIAL_HEADER.search(one.partition(":")[0])]
        sent = [
            one.name
            for write in outcome_of(step).writes
            for one in write.write.fields
            if one.value == REDACTED
        ]
        bodies = [re.search(rf'{re.escape(name)}"?\s*[:=]\s*"?[^"&]*', args["--body"]) for name in sent]
        for text in (*headers, *(unquote_plus(found[0]) for found in bodies if found)):
            if not (param := next((one for one in params if text.endswith(one.value)), None)):
                message = f"Step {number}, `fetch`, would put a credential into the script"
                raise SkillcellError(
                    Reason.BAD_USAGE, message, f"{_MAKE_IT_AN_ARGUMENT}. Or use the site's form"
                )
            yield param


def _credentials(urls: Iterable[str], params: Sequence[Param]) -> Iterator[Param]:
    """The parameters that stand for what a recording leaves out of a URL. Any other such value is refused."""
    by_value = {param.value: param for param in params}
    for url, credentials in map(split_credentials, urls):
        if credentials and not MENTION.fullmatch(credentials.password):
            message = "A URL of the browse has a credential before its host"
            raise SkillcellError(
                Reason.BAD_USAGE, message, "Give it to `goto` as the password, after a colon"
            )
        cleaned = HarRedactor(str, ()).clean(Exchange("GET", url, 200, "", (), b"")).url
        for pair in set(re.split("[?&#]", url)) - set(re.split("[?&#]", cleaned)):
            name, _, value = map(unquote_plus, pair.partition("="))
            if value in by_value:
                yield by_value[value]
            elif value:
                raise SkillcellError(
                    Reason.BAD_USAGE,
                    f"A URL of the browse has {name[:40]!r}, which looks like a credential",
                    _MAKE_IT_AN_ARGUMENT,
                )


def _cards(flow: Flow, params: Sequence[Param]) -> Iterator[Param]:
    """Likewise for a card's number and code."""
    if not any(Cause.CARD_FORM in step.held for _, step in flow.steps):
        return
    by_value = {param.value: param for param in params}
    for number, step in flow.steps:
        typed = " ".join(step.args[position] for position in step.typed)
        is_code = typed.isdigit() and _CARD_CODE_FIELD.search(step.args[0])
        if not (is_code or _CARD_NUMBER.fullmatch(typed)):
            continue
        if typed not in by_value:
            message = f"Step {number} typed a card's number or code, which would stand in the script"
            raise SkillcellError(Reason.BAD_USAGE, message, _MAKE_IT_AN_ARGUMENT)
        yield by_value[typed]
