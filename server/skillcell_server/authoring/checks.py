"""The lines by which a skill knows that each step worked as it did in the browse. Pure."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from urllib.parse import unquote_plus, urldefrag

from skillcell.errors import Reason, SkillcellError
from skillcell_server.authoring.answer_checks import AnswerShape, answer_verdict
from skillcell_server.authoring.choice_checks import field_of
from skillcell_server.authoring.flow import Flow
from skillcell_server.authoring.landings import Landings
from skillcell_server.authoring.manifest_rules import rule_naming
from skillcell_server.authoring.message_checks import expected_words
from skillcell_server.authoring.program import Action, Option, Program, SecretName, Text
from skillcell_server.authoring.read_values import ReadStep, outcome_of
from skillcell_server.authoring.recorded_writes import RecordedRequests
from skillcell_server.authoring.row_checks import details_checks, row_check
from skillcell_server.authoring.telling_writes import TellingWrites
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.outcomes.answers import OTHERS
from skillcell_server.browser.outcomes.choices import UNCHECKED, ChosenValue, latest, sent_values
from skillcell_server.browser.outcomes.news import NOTHING_MISSING
from skillcell_server.browser.outcomes.page_patterns import match_page, page_segments
from skillcell_server.browser.outcomes.page_view import says_no_record
from skillcell_server.browser.outcomes.seen_writes import SeenWrite, json_or_none, reports_failure
from skillcell_server.browser.recording.recording import REDACTED
from skillcell_server.policy.sign_in import is_sign_in_form, is_sign_in_url
from skillcell_server.policy.sites import Sites, shown_url

_OPENS_A_PAGE = ("goto", "newtab", "back", "forward", "reload", "tab", "handoff")
_HAS_NO_CHECK = (
    "extract",
    "details",
    "json",
    "wait",
    "frame",
    "closetab",
    "download",
    "save-download",
    "scrape",
)
_PASSWORD_FIELD = re.compile(
    r"pass|senha|secret|token|(?<![a-z])(pwd?|pin|t?otp|key|code)(?![a-z])", re.IGNORECASE
)
_SEARCHES = re.compile(
    r"(?<![a-z])(search|query|filter|find|lookup|q|busca\w*|such\w*)(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True)
class CheckedProgram:
    program: Program
    changes_data: bool
    varying: tuple[str, ...]  # values that differ from run to run
    notes: tuple[str, ...]


def with_checks(
    program: Program, flow: Flow, hosts: Sequence[str], requests: RecordedRequests, *, signed_in: bool
) -> CheckedProgram:
    return _Checks(program, flow, hosts, requests, signed_in).program()


class _Checks:
    def __init__(
        self, program: Program, flow: Flow, hosts: Sequence[str], requests: RecordedRequests, signed_in: bool
    ) -> None:
        self._program, self._flow, self._requests = program, flow, requests
        self._sites = Sites.of(hosts)
        self._landings = Landings(program, several_hosts=len(hosts) > 1)
        self._typed: list[tuple[int, Text]] = []  # with its step's number
        self._has_password = self._changes_data = False
        self._signed_in = signed_in
        self._notes: list[str] = []
        self._arrived: list[tuple[int, Text]] = []
        self._entered: list[str] = []
        self._chosen: list[tuple[ChosenValue, Action]] = []  # and not yet seen in a write on an earlier page
        self._carried: list[ChosenValue] = []
        self._rows_check: Action | None = None
        self._telling = TellingWrites([step for _, step in flow.steps], self._sites, self._rule, self._answer)

    def program(self) -> CheckedProgram:
        actions: list[Action] = []
        for action, following in zip(self._program.actions, (*self._program.actions[1:], None), strict=True):
            self._note_typing(action)
            actions += _wait_for_timers(action, actions[-1:])
            ends_step = not following or following.step is not action.step
            checks = list(self._after(action, following)) if ends_step else []
            if action.command == "fetch" and action.is_output:
                actions += [
                    replace(action, is_output=False),
                    *checks[:-1],
                    replace(checks[-1], is_output=True),
                ]
            elif action.command == "expect-reply":
                actions.append(replace(action, words=(Text(self._landings.pattern(action.recorded[0])),)))
            else:
                actions += [action, *checks]
        if self._changes_data:
            self._notes += [
                f"What step {number} typed was in no write, so the skill cannot check that it arrives"
                for number in dict.fromkeys(
                    number
                    for number, text in self._typed
                    if len(text.text) > 2 and (number, text) not in self._arrived
                )
            ]
            self._notes += [
                f"What step {action.number} chose was not recognised in a write, so the skill cannot check it"
                for choice, action in self._chosen
                if choice not in self._carried and choice in latest(one for one, _ in self._chosen)
            ]
        changes_data = self._changes_data or self._flow.needed_approval
        program = replace(self._program, actions=tuple(actions))
        return CheckedProgram(program, changes_data, tuple(self._landings.varying), tuple(self._notes))

    def _rule(self, write: SeenWrite) -> str:
        return str(rule_naming(write, self._sites, self._landings.varying) or "")

    def _note_typing(self, action: Action) -> None:
        word = action.words[-1] if action.words else None
        if action.command in ("fill", "type") and isinstance(word, Text) and word.text.strip():
            self._typed.append((action.number, word))
        elif action.command == "upload":
            self._typed += [(action.number, name) for name in self._program.file_names(action)]
        self._has_password |= isinstance(word, SecretName)
        if action.command in ("fill", "type") and isinstance(word, Text):
            self._entered.append(word.text)
        if action.step and (choice := outcome_of(action.step).choice):
            # The step's selector lasts, where the one that the browse gave may have been a ref.
            self._chosen.append((replace(choice, selector=action.step.args[0]), action))
            self._entered += [label for _, label in choice.options if choice.kind == "select"]

    def _after(self, action: Action, following: Action | None) -> Iterator[Action]:
        step = action.step
        if step is None:
            yield self._check(action, "expect-page", self._landings.pattern(action.recorded[0]))
        elif step.command == "extract" and step in self._flow.output:
            self._rows_check = row_check(action, step, self._program)
            yield self._rows_check
        elif step.command == "details" and step in self._flow.output and self._rows_check:
            yield from details_checks(action, step, self._rows_check)
        elif not isinstance(step, ReadStep) and step.command not in _HAS_NO_CHECK:
            yield from self._after_action(action, step, following)

    def _after_action(self, action: Action, step: Step, following: Action | None) -> Iterator[Action]:
        outcome, writes = outcome_of(step), self._telling.of(step, [text.text for _, text in self._typed])
        if writes and self._was_turned_down(action, step, writes[-1]):
            return
        signs_in = bool(writes) and self._signs_in(step)
        self._landings.learn(action, step, after_write=bool(writes))
        yield from (self._write_check(action, step, write, signs_in) for write in writes)
        # A sign-in may ask for the user's name on one page, and for the password on the next.
        if not (signs_in or is_sign_in_form(step.url_before)):
            self._changes_data |= any(one.write.operations != {"query"} for one in writes)
            self._changes_data |= self._telling.others_may_change_data(step)
        if writes:
            self._has_password, self._signed_in = False, self._signed_in or signs_in
        is_left = following and following.command == "goto" and not writes
        if following and following.command == "handoff" and not writes:
            return  # A wall need not come each time, and the page after the handoff is checked.
        if step.command == "fetch":
            yield self._reply_check(action, step)
        elif outcome.url.startswith("http") and not (is_left and outcome.status >= 400):
            moved = urldefrag(step.url_before).url != urldefrag(outcome.url).url
            moved |= page_segments(step.url_before) != page_segments(outcome.url)
            if writes or step.held or moved or step.command in _OPENS_A_PAGE:
                yield self._page_check(action, step, writes, signs_in)
            if moved:
                # Until then a preview or a draft may have carried the text, and the save must too.
                address = unquote_plus(outcome.url)
                self._typed = [
                    one for one in self._typed if one not in self._arrived and one[1].text not in address
                ]
                self._chosen = [one for one in self._chosen if one[0] not in self._carried]

    def _signs_in(self, step: Step) -> bool:
        outcome = outcome_of(step)
        asked = outcome.passwords_before == 1 and not outcome.passwords and not self._changes_data
        # A form that sets a password has such a field too, but it comes after the sign-in.
        return self._has_password and (is_sign_in_url(step.url_before) or (asked and not self._signed_in))

    def _answer(self, step: Step, write: SeenWrite) -> object:
        return json_or_none(self._requests.json_text(write.method, write.url, step.began_at))

    def _was_turned_down(self, action: Action, step: Step, write: SeenWrite) -> bool:
        """Refuses the browse, unless a later step made it good: the skill would accept a failure."""
        outcome, answer = outcome_of(step), self._answer(step, write)
        stayed = page_segments(outcome.url) in map(page_segments, (step.url_before, write.url))
        is_praised = outcome.confirmation or "success" in outcome.notice
        said = outcome.complaints[0] if outcome.complaints and stayed and not is_praised else ""
        said = said or (json.dumps(answer) if reports_failure(answer) else "")
        if not said and (write.status or 0) < 400:
            return False
        later = (
            one for number, s in self._flow.steps if number > action.number for one in outcome_of(s).writes
        )
        if not any(
            one.touched and one.own_site and not one.is_beacon and one.during_command for one in later
        ):
            raise SkillcellError(
                Reason.BAD_USAGE,
                f"The site turned down step {action.number} of the browse:"
                f" {write.method} {shown_url(write.url)} was answered {write.status}"
                + (f", with {said[:200]!r}" if said else ""),
                "Do the task so that it succeeds, in a new browse, and save that",
            )
        self._notes.append(
            f"The site turned down step {action.number}, and the skill repeats that attempt too"
        )
        return True

    def _write_check(self, action: Action, step: Step, write: SeenWrite, signs_in: bool) -> Action:
        fields: dict[str, Option] = {}
        texts: list[Option] = []
        for typed in [one for one in self._typed if write.holds(one[1].text)]:
            self._arrived.append(typed)
            text = typed[1]
            named = [one for one in write.write.fields if write.holds(text.text, one.name)]
            named = [one for one in named if one.value.strip() == text.text.strip()] or named
            # A field with a number in its name may have another next time.
            if len(named) == 1 and not re.search(r"[\d=]", named[0].name) and named[0].name not in fields:
                fields[named[0].name] = text
            elif len(text.text) > 2 and text not in (*texts, *fields.values()):
                texts.append(text)
        fields |= self._chosen_fields(write, fields)
        if self._has_password:
            hidden = (one.name for one in write.write.fields if REDACTED in one.value and "=" not in one.name)
            fields |= {name: None for name in hidden if _PASSWORD_FIELD.search(name) and not _is_nonce(name)}
        options: dict[str, Option] = {
            "status": write.status,
            "redirect": write.redirect and Text(self._landings.pattern(write.redirect, after_write=True)),
            "fields": fields,
            "texts": texts,
            "answer": self._expected_answer(step, write, signs_in),
            "sign_in": signs_in,
        }
        return self._check(action, "expect-write", self._rule(write), options)

    def _chosen_fields(self, write: SeenWrite, taken: Collection[str]) -> dict[str, Option]:
        fields: dict[str, Option] = {}
        choices, sent = latest(one for one, _ in self._chosen), sent_values(write)
        for choice, action in self._chosen:
            if not (choice in choices and choice.words):
                continue
            name = field_of(choice, choices, sent, [*taken, *fields], is_form=write.is_navigation)
            if name and name not in taken:
                words = [one for one in action.words[1:] if isinstance(one, Text) and one.text != "--all"]
                if choice.kind == "select" and len(words) != len(choice.words):
                    continue
                # An unchecked box says less than a checked one of the same group.
                if not (name in fields and UNCHECKED in choice.words):
                    fields[name] = words[0] if choice.kind == "select" else Text(choice.words[0])
                self._carried.append(choice)
        return fields

    def _expected_answer(self, step: Step, write: SeenWrite, signs_in: bool) -> dict[str, Option]:
        is_query = write.write.operations == {"query"}
        if signs_in or is_query or write.is_navigation or write.redirect or self._is_search(step, write):
            usual = answer_verdict(self._answer(step, write), is_query=is_query)
            return {} if write.is_navigation else usual
        sent = [value for values in sent_values(write).values() for value in values]
        shape = AnswerShape(self._entered, [*sent, *self._landings.varying, REDACTED])
        return shape.expected(self._requests.answer(write.method, write.url, step.began_at))

    def _is_search(self, step: Step, write: SeenWrite) -> bool:
        """What a search by POST brings is data, and may rightly be nothing."""
        asked = [one.name for one in write.write.fields if one.value and one.value in self._entered]
        names = " ".join([*write.write.segments[-1:], *step.args[:1], *asked])
        return write.write.operations == {"query"} or bool(self._flow.output and _SEARCHES.search(names))

    def _expected_words(self, step: Step, writes: Sequence[SeenWrite], *, is_elsewhere: bool) -> str:
        outcome = outcome_of(step)
        if not (writes and outcome.news) or any(self._is_search(step, one) for one in writes):
            return ""
        answers = [self._expected_answer(step, one, signs_in=False) for one in writes]
        is_told = is_elsewhere or any(one.status in (201, 204) for one in writes)
        is_told |= any(
            key != OTHERS and (value not in (None, "") or key.endswith("id"))
            for answer in answers
            for key, value in answer.items()
        )
        reads = (one for one in self._flow.output if one.command == "extract" and one.url == outcome.url)
        items = (item for one in reads for item in json.loads(one.output)["items"])
        output = [value for item in items for value in item.values() if isinstance(value, str)]
        data = [*self._landings.varying, *outcome.named_before]
        return expected_words(outcome.news, self._entered, data, output, is_told=is_told)

    def _page_check(self, action: Action, step: Step, writes: Sequence[SeenWrite], signs_in: bool) -> Action:
        outcome, acted = outcome_of(step), step.command not in _OPENS_A_PAGE
        redirected = any(one.redirect for one in writes)
        pattern = self._landings.pattern(
            outcome.url, after_write=bool(writes), with_query=acted and not redirected
        )
        first, last = page_segments(step.url), page_segments(outcome.url)
        # An application may go on to the view that was open last time.
        if (signs_in and redirected) or (
            not acted and first and first != last and last[: len(first)] == first
        ):
            pattern = self._landings.pattern(step.url).partition("#")[0].rstrip("/") + "/**"
        moved = step.url_before.partition("?")[0] != outcome.url.partition("?")[0]
        options: dict[str, Option] = {
            "status": outcome.status if outcome.status >= 400 else None,
            "moved": acted and moved and not signs_in and match_page(pattern, step.url_before) is not None,
            "signed_in": signs_in and not (outcome.passwords or outcome.offers_sign_in),
        }
        if (writes or step.held) and not signs_in:
            is_clear = moved and redirected
            options["shows"] = outcome.notice and Text(outcome.notice)
            # A message that is marked as a success needs no words. Any other could hold a refusal.
            is_praised = re.search("success|positive", outcome.notice)
            says = "" if is_clear and not (outcome.news and outcome.news.alerts) else outcome.confirmation
            if not (says or is_praised):
                is_elsewhere = moved and (redirected or not any(one.is_navigation for one in writes))
                says = self._expected_words(step, writes, is_elsewhere=is_elsewhere)
            options["says"] = says and Text(says)
            stays = any(one.is_navigation for one in writes) or not moved
            options["gone"] = stays and not is_clear and outcome.gone and self._program.selector(outcome.gone)
        if writes:
            options["despite"] = [Text(text[:80]) for text in outcome.complaints]
        elif self._opens_record_to_change(action, step) and not any(map(says_no_record, outcome.complaints)):
            options["says"] = Text(NOTHING_MISSING)
        return self._check(action, "expect-page", pattern, options)

    def _opens_record_to_change(self, action: Action, step: Step) -> bool:
        """A site may draw the form for a record that it lacks, and then report the save as a success."""
        url = action.words[0] if step.command == "goto" else None
        later = (one for number, one in self._flow.steps if number > action.number)
        on_that_page = takewhile(lambda one: one.url_before == outcome_of(step).url, later)
        sent = ((one, write) for one in on_that_page for write in outcome_of(one).writes)
        return (isinstance(url, Text) and bool(url.holes)) and any(
            write.is_navigation and write.went and not self._is_search(one, write) for one, write in sent
        )

    def _reply_check(self, action: Action, step: Step) -> Action:
        reply = json.loads(step.output)
        is_json = isinstance(json_or_none(reply["body"]), dict | list)
        options: dict[str, Option] = {"status": reply["status"] * (reply["status"] >= 400), "json": is_json}
        return self._check(action, "expect-reply", self._landings.pattern(reply["url"]), options)

    @staticmethod
    def _check(
        action: Action, command: str, subject: str, options: dict[str, Option] | None = None
    ) -> Action:
        given = {name: value for name, value in (options or {}).items() if value}
        return Action(command, (Text(subject),), action.number, options=given)


def _wait_for_timers(action: Action, before: Sequence[Action]) -> list[Action]:
    """Before an `extract` whose rows a long timer brought. A delay may be drawn at random, hence twice it."""
    delay = outcome_of(action.step).timer_ms if action.step and action.command == "extract" else 0
    if not delay or any(one.command == "wait" and one.recorded[:1] == ["--timers"] for one in before):
        return []
    return [Action("wait", (Text("--timers"), Text(str(2 * delay))), action.number)]


def _is_nonce(name: str) -> bool:
    return bool(re.search(r"[cx]srf|authenticity|verification|^_token$", name, re.IGNORECASE))
