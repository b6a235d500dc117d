"""The lines by which a skill knows that each step worked as it did in the browse. Pure."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urldefrag

from skillcell.errors import Reason, SkillcellError
from skillcell_server.authoring.flow import Flow
from skillcell_server.authoring.landings import Landings
from skillcell_server.authoring.manifest_rules import rule_naming
from skillcell_server.authoring.program import Action, Option, Program, SecretName, Text
from skillcell_server.authoring.read_values import ReadStep, outcome_of
from skillcell_server.authoring.recorded_writes import RecordedRequests
from skillcell_server.authoring.row_checks import row_check
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.outcomes.page_patterns import match_page, page_segments
from skillcell_server.browser.outcomes.seen_writes import SeenWrite, json_or_none, reports_failure
from skillcell_server.browser.recording.recording import REDACTED
from skillcell_server.policy.sign_in import is_sign_in_url
from skillcell_server.policy.sites import Sites, shown_url

_OPENS_A_PAGE = ("goto", "newtab", "back", "forward", "reload", "tab")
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
_VERDICT = re.compile(
    r"ok|success(ful)?|status|result|code|valid|saved|created|deleted|updated", re.IGNORECASE
)
_MOST_WRITES = 5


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
        self._unsent: list[tuple[int, Text]] = []  # typed, and not yet seen in a write
        self._has_password = self._changes_data = False
        self._signed_in = signed_in
        self._notes: list[str] = []
        self._background = self._background_rules()

    def program(self) -> CheckedProgram:
        actions: list[Action] = []
        for action, following in zip(self._program.actions, (*self._program.actions[1:], None), strict=True):
            self._note_typing(action)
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
                for number in dict.fromkeys(number for number, text in self._unsent if len(text.text) > 2)
            ]
        changes_data = self._changes_data or self._flow.needed_approval
        program = replace(self._program, actions=tuple(actions))
        return CheckedProgram(program, changes_data, tuple(self._landings.varying), tuple(self._notes))

    def _rule(self, write: SeenWrite) -> str:
        return str(rule_naming(write, self._sites, self._landings.varying) or "")

    def _background_rules(self) -> set[str]:
        """What pages send by themselves: as they load, or again and again between commands."""
        loading, idle = set(), Counter[str]()
        for _, step in self._flow.steps:
            writes = outcome_of(step).writes
            loading |= {self._rule(one) for one in writes if not one.touched and step.command != "fetch"}
            idle.update(self._rule(one) for one in writes if not one.during_command)
        return loading | {rule for rule, count in idle.items() if count > 1}

    def _note_typing(self, action: Action) -> None:
        word = action.words[-1] if action.words else None
        if action.command in ("fill", "type") and isinstance(word, Text) and word.text.strip():
            self._unsent.append((action.number, word))
        elif action.command == "upload":
            self._unsent += [(action.number, name) for name in self._program.file_names(action)]
        self._has_password |= isinstance(word, SecretName)

    def _after(self, action: Action, following: Action | None) -> Iterator[Action]:
        step = action.step
        if step is None:
            yield self._check(action, "expect-page", self._landings.pattern(action.recorded[0]))
        elif step.command == "extract" and step in self._flow.output:
            yield row_check(action, step, self._program)
        elif not isinstance(step, ReadStep) and step.command not in _HAS_NO_CHECK:
            yield from self._after_action(action, step, following)

    def _after_action(self, action: Action, step: Step, following: Action | None) -> Iterator[Action]:
        outcome, writes = outcome_of(step), self._telling_writes(step)
        if writes and self._was_turned_down(action, step, writes[-1]):
            return
        signs_in = bool(writes) and self._signs_in(step)
        self._landings.learn(action, step, after_write=bool(writes))
        yield from (self._write_check(action, step, write, signs_in) for write in writes)
        if writes:
            self._changes_data |= not signs_in and any(one.write.operations != {"query"} for one in writes)
            self._has_password, self._signed_in = False, self._signed_in or signs_in
        is_left = following and following.command == "goto" and not writes
        if step.command == "fetch":
            yield self._reply_check(action, step)
        elif outcome.url.startswith("http") and not (is_left and outcome.status >= 400):
            moved = urldefrag(step.url_before).url != urldefrag(outcome.url).url
            moved |= page_segments(step.url_before) != page_segments(outcome.url)
            if writes or step.held or moved or step.command in _OPENS_A_PAGE:
                yield self._page_check(action, step, writes, signs_in)
            if moved and not writes:  # as a search does, which sends its text in the address
                self._unsent.clear()

    def _signs_in(self, step: Step) -> bool:
        outcome = outcome_of(step)
        asked = outcome.passwords_before == 1 and not outcome.passwords and not self._changes_data
        # A form that sets a password has such a field too, but it comes after the sign-in.
        return self._has_password and (is_sign_in_url(step.url_before) or (asked and not self._signed_in))

    def _telling_writes(self, step: Step) -> list[SeenWrite]:
        """Those that the step was for, the last of each kind."""
        sent = [one for one in outcome_of(step).writes if one.went and one.status not in (0, 307, 308)]
        sent = [one for one in sent if (one.touched or step.command == "fetch") and self._rule(one)]
        own = [one for one in sent if one.own_site or self._sites.covers(one.url)]
        rare = [one for one in own if one.is_navigation or self._rule(one) not in self._background]
        with_text = [
            one for one in sent if any(len(t.text) > 3 and one.holds(t.text) for _, t in self._unsent)
        ]
        caused = [one for one in rare if (one.during_command and not one.is_beacon) or one in with_text]
        stayed = outcome_of(step).url == step.url_before and step.command not in ("fill", "type")
        # One endpoint may serve all of a site's calls, and a site's API may be on another domain.
        last_resort = [
            one for one in sent if one.during_command and not one.is_beacon and one.method == "POST"
        ]
        last_resort = [one for one in last_resort if one in own or self._answer(step, one)]
        late = [one for one in rare if not one.is_beacon]
        telling = caused or [one for one in with_text if not one.is_beacon] or late or (last_resort * stayed)
        return list({self._rule(one): one for one in telling}.values())[-_MOST_WRITES:]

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
        if self._rule(write) not in map(self._rule, later):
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
        for typed in [one for one in self._unsent if write.holds(one[1].text)]:
            self._unsent.remove(typed)
            text = typed[1]
            named = [one for one in write.write.fields if write.holds(text.text, one.name)]
            named = [one for one in named if one.value.strip() == text.text.strip()] or named
            # A field with a number in its name may have another next time.
            if len(named) == 1 and not re.search(r"[\d=]", named[0].name) and named[0].name not in fields:
                fields[named[0].name] = text
            elif len(text.text) > 2:
                texts.append(text)
        if self._has_password:
            hidden = (one.name for one in write.write.fields if REDACTED in one.value and "=" not in one.name)
            fields |= {name: None for name in hidden if _PASSWORD_FIELD.search(name) and not _is_nonce(name)}
        options: dict[str, Option] = {
            "status": write.status,
            "redirect": write.redirect and Text(self._landings.pattern(write.redirect, after_write=True)),
            "fields": fields,
            "texts": texts,
            "answer": _verdict(self._answer(step, write)),
            "sign_in": signs_in,
        }
        return self._check(action, "expect-write", self._rule(write), options)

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
            "signed_in": signs_in and not outcome.passwords,
        }
        if (writes or step.held) and not signs_in:
            is_clear = moved and redirected
            options["shows"] = outcome.notice and Text(outcome.notice)
            options["says"] = not is_clear and outcome.confirmation and Text(outcome.confirmation)
            stays = any(one.is_navigation for one in writes) or not moved
            options["gone"] = stays and not is_clear and outcome.gone and self._program.selector(outcome.gone)
        if writes:
            options["despite"] = [Text(text[:80]) for text in outcome.complaints]
        return self._check(action, "expect-page", pattern, options)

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


def _is_nonce(name: str) -> bool:
    return bool(re.search(r"[cx]srf|authenticity|verification|^_token$", name, re.IGNORECASE))


def _verdict(answer: object) -> dict[str, Option]:
    """The members of a JSON answer that say how it went, or else one that an error would lack."""
    if not isinstance(answer, dict):
        return {}
    members = {key: value for key, value in answer.items() if key.isidentifier() and value not in (None, "")}
    verdict: dict[str, Option] = {}
    for key, value in members.items():
        if _VERDICT.fullmatch(key) and (
            value is True or (key in ("code", "status") and value in (0, 200, 201))
        ):
            verdict[key] = value
        elif _VERDICT.fullmatch(key) and str(value).lower() in ("ok", "success", "created", "saved", "done"):
            verdict[key] = Text(value)
    others = [key for key in members if key not in ("message", "error", "errors")]
    return verdict or dict.fromkeys([key for key in others if key == "id"] or others[:1])
