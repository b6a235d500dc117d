"""The cookies and tokens that a recorded session has used, which its pages may repeat."""

import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote, unquote

from skillcell.errors import Reason, SkillcellError
from skillcell_server.secrets.redaction import replace_spans

MOST_CREDENTIALS = 20_000
_MOST_CHARACTERS = 8 * 2**20
_MIN_LENGTH = 16  # Anything shorter could be an ordinary word of the page.
_FEW = 64
_STEP = _MIN_LENGTH // 2


class Credentials:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        self._characters = 0
        self._is_full = False
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        if len(value) >= _MIN_LENGTH and value not in self._values:
            self._characters += len(value)
            self._is_full |= len(self._values) >= MOST_CREDENTIALS or self._characters > _MOST_CHARACTERS
            if not self._is_full:
                self._values.add(value)

    def add_set_cookie(self, header: str) -> None:
        """Only an HttpOnly cookie counts. The others are the page's own data, which a replay may need."""
        for line in header.split("\n"):
            pair, _, attributes = line.partition(";")
            if re.search(r"(?i)(^|;)\s*httponly\s*(;|=|$)", attributes):
                self.add(pair.partition("=")[2].strip())

    def all(self) -> frozenset[str]:
        if self._is_full:
            raise SkillcellError(
                Reason.OUTPUT_TOO_LARGE,
                f"The recording is refused: the session used over {MOST_CREDENTIALS:,} cookie and token "
                f"values, or {_MOST_CHARACTERS // 2**20} MiB of them, and not all could be removed from it",
                "record fewer requests",
            )
        return frozenset(self._values)


class CredentialRemover:
    """Takes time in step with the text, however many values there are."""

    def __init__(self, values: Iterable[str]) -> None:
        forms = {form for value in values for form in (value, unquote(value), value.strip('"'))}
        spellings = {
            each for form in forms for each in (form, quote(form, safe=""), form.replace("/", "\\/"))
        }
        self._values = [value for value in spellings if len(value) >= _MIN_LENGTH]
        # Wherever a value stands, one of these pieces of it starts at a multiple of the step.
        self._by_piece: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for value in self._values:
            for offset in range(_STEP):
                self._by_piece[value[offset : offset + _STEP]][offset].add(len(value))
        self._known = frozenset(self._values)

    def remove(self, text: str) -> str:
        if len(self._values) <= _FEW and not any(value in text for value in self._values):
            return text
        spans = [
            (at - offset, at - offset + length)
            for at in range(0, len(text), _STEP)
            if (candidates := self._by_piece.get(text[at : at + _STEP]))
            for offset, lengths in candidates.items()
            for length in lengths
            if at >= offset and text[at - offset : at - offset + length] in self._known
        ]
        return replace_spans(text, sorted(spans))
