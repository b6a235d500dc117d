"""A flow's steps as actions: with arguments, secrets and files in the place of what was recorded. Pure."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import unquote_plus

from skillcell.errors import Reason, SkillcellError
from skillcell_server.authoring import params as find
from skillcell_server.authoring.flow import Flow
from skillcell_server.authoring.params import Certainty, Param, Sighting
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.commands.table import look_up
from skillcell_server.browser.recording.recording import REDACTED, Exchange
from skillcell_server.browser.recording.redaction import CREDENTIAL_HEADER, HarRedactor
from skillcell_server.policy.gate import Cause
from skillcell_server.secrets.secret import MENTION

_TYPES_TEXT = frozenset({"fill", "type", "select", "dialog-accept"})
_MAKE_IT_AN_ARGUMENT = "Make it an argument with --param; its value is then kept out of the skill"
_CARD_NUMBER = re.compile(r"[2-6](?:[ -]?[0-9]){12,18}")
_CARD_CODE_FIELD = re.compile(r"cv[vc]|csc|security.?code|c[oó]digo de seguran", re.IGNORECASE)
# So short a value turns up by chance, so only its surest sightings count.
_SHORT_VALUE = 2


@dataclass(frozen=True)
class Text:
    text: str
    holes: tuple[Sighting, ...] = ()  # in order, and apart


@dataclass(frozen=True)
class SecretName:
    name: str


@dataclass(frozen=True)
class InputFile:
    name: str


Word = Text | SecretName | InputFile


@dataclass(frozen=True)
class Action:
    command: str
    words: tuple[Word, ...]


@dataclass(frozen=True)
class Program:
    actions: tuple[Action, ...]
    params: tuple[Param, ...]
    private: frozenset[Param] = field(default_factory=frozenset)  # credentials, whose values are not kept

    @property
    def secrets(self) -> list[str]:
        return list(dict.fromkeys(w.name for w in self.words() if isinstance(w, SecretName)))

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(w.name for w in self.words() if isinstance(w, InputFile)))

    @property
    def recorded_args(self) -> dict[str, str]:
        return {param.name: REDACTED if param in self.private else param.value for param in self.params}

    def words(self) -> Iterator[Word]:
        return (word for action in self.actions for word in action.words)


class _Kind(Enum):
    FIXED = auto()
    TYPED = auto()
    URL = auto()
    SELECTOR = auto()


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


_Draft = tuple[str, list[_Place | SecretName | InputFile]]


def program_for(name: str, flow: Flow, params: Sequence[Param]) -> Program:
    drafts: list[_Draft] = [("goto", [_Place(_Kind.URL, flow.first_page, "")])] if flow.first_page else []
    passwords: dict[str, SecretName] = {}
    for number, step in flow.steps:
        _refuse_unrepeatable(number, step)
        if step.password_field is None:
            drafts.append((step.command, list(_places(step))))
            continue
        suffix = f"-{len(passwords) + 1}" if passwords else ""
        secret = passwords.setdefault(step.password_field, SecretName(f"{name[:50]}-password{suffix}"))
        drafts += [draft for draft in _filling(step, secret) if [draft] != drafts[-1:]]

    places = [word for _, words in drafts for word in words if isinstance(word, _Place)]
    for param in params:
        _mark(param, places)
    actions = tuple(
        Action(command, tuple(w.word() if isinstance(w, _Place) else w for w in words))
        for command, words in drafts
    )
    used = {hole.param for place in places for hole in place.word().holes}
    for param in params:
        if param not in used:
            raise SkillcellError(
                Reason.BAD_USAGE,
                f"The value of {param.name} was not typed in the kept steps, nor is it in their URLs",
                "Give it exactly as the browse had it. A password needs no --param: it becomes a secret",
            )
    urls = (place.text for place in places if place.kind is _Kind.URL)
    return Program(actions, tuple(params), frozenset([*_credentials(urls, params), *_cards(flow, params)]))


def _refuse_unrepeatable(number: int, step: Step) -> None:
    hint = "Leave it out with --from, or write that part of the skill by hand"
    if step.command in ("eval", "load-html"):
        message = f"Step {number}, `{step.command}`, read a file that the recording does not have"
        raise SkillcellError(Reason.BAD_USAGE, message, hint)
    name = {"header": " ".join(step.args).partition(":")[0], "storage": "".join(step.args[1:2])}
    if step.command == "cookie" or CREDENTIAL_HEADER.search(name.get(step.command, "")):
        message = f"Step {number}, `{step.command}`, would put a credential into the script"
        raise SkillcellError(Reason.BAD_USAGE, message, "Browse with --profile instead")


def _filling(step: Step, secret: SecretName) -> Iterator[_Draft]:
    """A secret can only be filled in, however the password was typed."""
    target = step.args[0] if step.command == "fill" else ":focus"
    yield "fill", [_Place(_Kind.FIXED, target, ""), secret]
    if step.command == "type" and step.url != step.url_before:
        yield "press", [_Place(_Kind.FIXED, "Enter", "")]


def _places(step: Step) -> Iterator[_Place | SecretName | InputFile]:
    parsed, page = look_up(step.command).syntax.parse(step.args), step.url_before
    for slot, positions in sorted(parsed.positions.items(), key=lambda item: item[0].startswith("-")):
        text = parsed[slot]
        if slot.startswith("-"):
            yield _Place(_Kind.FIXED, slot, page)
        if slot in ("PATH", "--dir"):
            # The caller's folders mean nothing in a cell.
            names = [posixpath.basename(path.rstrip("/")) for path in parsed.all(slot)]
            for name in names:
                yield InputFile(name) if step.command == "upload" else _Place(_Kind.FIXED, name, page)
        elif step.command == "fill" and slot == "TEXT" and (mention := MENTION.fullmatch(text)):
            yield SecretName(mention[1])
        elif step.command in _TYPES_TEXT:
            yield _Place(_Kind.FIXED if slot == "SELECTOR" else _Kind.TYPED, text, page)
        elif slot.startswith("URL") and re.match(r"\s*https?://", text, re.IGNORECASE):
            yield _Place(_Kind.URL, text.strip(), page)
        elif slot in ("SELECTOR", "ROW_SELECTOR", "URL|SELECTOR"):
            yield _Place(_Kind.SELECTOR, text, page)
        else:
            yield from (_Place(_Kind.FIXED, step.args[position], page) for position in positions)


def _mark(param: Param, places: Sequence[_Place]) -> None:
    finders = {_Kind.TYPED: find.in_typed, _Kind.URL: find.in_url}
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


def _credentials(urls: Iterable[str], params: Sequence[Param]) -> Iterator[Param]:
    """The parameters that stand for what a recording leaves out of a URL. Any other such value is refused."""
    by_value = {param.value: param for param in params}
    for url in urls:
        if re.match(r"[^/]*//[^/?#]*@", url):
            message = "A URL of the browse has a user name or password in it"
            raise SkillcellError(Reason.BAD_USAGE, message, "Sign in through the site's form or a profile")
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
