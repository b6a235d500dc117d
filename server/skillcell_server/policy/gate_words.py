"""Finds whole words as a person would read them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

# Accents, and characters that draw nothing.
_UNSEEN_CATEGORIES = frozenset({"Mn", "Me", "Cf", "Cc"})
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
# Cyrillic and Greek letters that are drawn like Latin ones.
_LOOK_ALIKES = str.maketrans(
    "АВСЕНКМОРТХУЅІасеорхуѕіԁΑΒΕΗΙΚΜΝΟΡΤΥοı", "ABCEHKMOPTXYSIaceopxysidABEHIKMNOPTYoi"
)
_LETTER = r"[^\W\d_]"
# "Cancel my subscription" is "cancel subscription".
_BETWEEN_WORDS = "(?: (?:my|your|the|this|it|[ao]|minha|meu|sua|seu|est[ae])){0,2} ?"


def fold(text: str) -> str:
    """Lower case, with no accents or invisible characters, and one space for all else between words."""
    seen = "".join(
        character
        for character in unicodedata.normalize("NFKD", text).translate(_LOOK_ALIKES)
        if character.isspace()
        or not (unicodedata.category(character) in _UNSEEN_CATEGORIES or character in _BLANK_LETTERS)
    )
    return re.sub(r"[\W_]+", " ", seen.casefold()).strip()


class Phrases:
    def __init__(self, phrases: Iterable[str]) -> None:
        """Raises ValueError for a phrase with no letter or digit, which would match anything."""
        self._patterns = {phrase: _pattern(phrase) for phrase in phrases}

    def found_in(self, texts: Iterable[str]) -> list[str]:
        folded = [fold(text) for text in set(texts)]
        return [phrase for phrase, pattern in self._patterns.items() if any(map(pattern.search, folded))]

    def around(self, text: str) -> Iterator[tuple[str, list[str], list[str]]]:
        """Each phrase that is found, with the words before and after it."""
        folded = fold(text)
        for phrase, pattern in self._patterns.items():
            if found := pattern.search(folded):
                yield phrase, folded[: found.start()].split(), folded[found.end() :].split()


def _pattern(phrase: str) -> re.Pattern[str]:
    words = [" ?".join(map(re.escape, word)) for word in fold(phrase).split()]
    if not words:
        raise ValueError(f"{phrase!r} has no letters")
    return re.compile(f"(?<!{_LETTER}){_BETWEEN_WORDS.join(words)}(?!{_LETTER})")
