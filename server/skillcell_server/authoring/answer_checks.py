"""What the answer to a write must hold, going by the one that a success had. Pure."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from skillcell_server.authoring.program import Option, Text
from skillcell_server.browser.outcomes.answers import OTHERS, VARIES, WHOLE, is_nothing
from skillcell_server.browser.outcomes.wording import has_fixed_words, has_wording, wording_of

_WRAPPINGS = 2
_MOST_MEMBERS = 6
_LONGEST_MESSAGE = 200
_VERDICT = re.compile(
    r"ok|success(ful)?|status|result|code|valid|saved|created|deleted|updated", re.IGNORECASE
)
_CODE = re.compile(r"(\w*(code|status|state|result|success)|ret\w*|rc|res|ok|flag)", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(\w+_)?(id|pk|uu?id|key|slug|number|ref|name|url|path)|\w+(Id|ID|Url|Name)")
_NAME = re.compile(r"(?<=\w )[A-ZÀ-Þ]\w+")
# Not markup, a path, a time, or a run of letters that was made up.
_PROSE = re.compile(r"(?!.*([</\\]|\d:\d\d))(?!\S*([a-z][A-Z]\S*){3}$)(?!\S*\d\S*$).+")


def answer_verdict(answer: object, *, is_query: bool = False) -> dict[str, Option]:
    """The usual signs of success. What a query finds may rightly be nothing, so only its wrapping counts."""
    return _verdict(answer, 0 if is_query else _WRAPPINGS)


def _verdict(answer: object, depth: int) -> dict[str, Option]:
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
    others = [
        key
        for key, value in members.items()
        if key not in ("message", "error", "errors", "__typename") and value not in (0, -1)
    ]
    # GraphQL and its like wrap the result, and send the wrapping with a refusal too.
    wrapped = [key for key in others if key != "extensions"]
    if not verdict and len(wrapped) == 1 and depth:
        if members[key := wrapped[0]] is True:
            return {key: True}
        if (key == "data" or depth < _WRAPPINGS) and (inner := _verdict(members[key], depth - 1)):
            return {f"{key}.{name}": value for name, value in inner.items()}
    return verdict or dict.fromkeys([key for key in others if key == "id"] or others[:1])


@dataclass(frozen=True)
class AnswerShape:
    """A short answer says how the write went, in whatever words, so all of it that is no data must recur."""

    typed: Collection[str]
    data: Collection[str]
    """What was sent, and the values that differ from run to run."""

    def expected(self, answer: object) -> dict[str, Option]:
        usual = answer_verdict(answer)
        if not isinstance(answer, dict):
            if isinstance(answer, list) and answer:
                return {}
            value = answer.strip() if isinstance(answer, str) else answer
            is_long = isinstance(value, str) and (len(value) > _LONGEST_MESSAGE or "<" in value)
            return {} if answer is None or is_long else {WHOLE: self._value(WHOLE, value)}
        if not self._is_envelope(answer):
            return usual
        # Beside a known verdict the message counts for less, so whatever may be a name in it is left open.
        has_verdict = any(value is not None for value in usual.values())
        names = _NAME.findall(json.dumps(answer, ensure_ascii=False)) if has_verdict else []
        members = replace(self, data=[*self.data, *names])._members(answer, _WRAPPINGS)
        return members | {k: v for k, v in usual.items() if v is not None or k not in members} | {OTHERS: ""}

    def _is_envelope(self, answer: dict[str, object]) -> bool:
        """As opposed to a record or a list of results, whose members are data."""
        values = answer.values()
        echoes = any(isinstance(value, str) and value in self.typed for value in values)
        is_record = echoes and any(
            _IDENTIFIER.fullmatch(k) and v not in self.typed for k, v in answer.items()
        )
        has_list = any(isinstance(value, list) and value for value in values)
        is_plain = all(key.isidentifier() for key in answer)
        return is_plain and len(answer) <= _MOST_MEMBERS and not (is_record or has_list)

    def _members(self, answer: dict[str, object], depth: int) -> dict[str, Option]:
        found: dict[str, Option] = {}
        for key, value in answer.items():
            # At the top, OTHERS sees to it that what is empty stays so.
            is_left_out = is_nothing(value) and (depth == _WRAPPINGS or value in (None, "", {}))
            if is_left_out or VARIES.search(key):
                continue
            is_wrapping = (
                isinstance(value, dict) and depth and (key in ("data", "result") or len(answer) == 1)
            )
            if isinstance(value, dict) and is_wrapping and self._is_envelope(value):
                inner = self._members(value, depth - 1)
                found |= {f"{key}.{name}": one for name, one in inner.items()} or {key: None}
            else:
                found[key] = self._value(key, value)
        return found

    def _value(self, key: str, value: object) -> Option:
        """None stands for any."""
        if isinstance(value, bool) or (isinstance(value, int) and (value in (0, -1) or _CODE.fullmatch(key))):
            return value
        if value in ("", []):
            return "" if value == "" else []
        if not isinstance(value, str) or _IDENTIFIER.fullmatch(key) or value in self.data:
            return None
        if len(value) > _LONGEST_MESSAGE or not _PROSE.fullmatch(value):
            return None
        wording = wording_of(value, self.typed, self.data)
        return Text(wording) if has_fixed_words(wording) and has_wording(value, wording, self.typed) else None
