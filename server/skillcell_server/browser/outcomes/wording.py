"""The wording of a site's message, apart from the data in it. Pure, and the same for any language.

In a wording `{}` is a text that was typed or chosen, `#` a number, and `*` any words.
"""

import re
import unicodedata
from collections.abc import Collection

TYPED, NUMBER, ANY_WORDS = "{}", "#", "*"

_WORD = re.compile(r"[^\W_]+")
_QUOTED = re.compile(r"[“„«「][^“„«「”»」]*[”“»」]|\"[^\"]*\"|(?<!\w)['‘][^'‘’]*['’](?!\w)")
_ADDRESS = re.compile(r"\S+(@|://)\S+")
_LONGEST = 300
_MOST_WORDS = 16
# A site may cut a long text short.
_ENOUGH_TYPED = 20
# Scripts with no spaces between their words.
_UNSPACED = re.compile(r"([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff])")
_MARKS = {TYPED: "\0", ANY_WORDS: "\1"}


def _words(text: str) -> list[str]:
    return _WORD.findall(_UNSPACED.sub(r" \1 ", unicodedata.normalize("NFKC", text[:_LONGEST])))


def _plain(text: str) -> str:
    return "".join(f" {word}" for word in _words(text)).casefold()


def _typed_pattern(typed: Collection[str]) -> str:
    lines = {_plain(line) for text in typed for line in text.splitlines()[:20]} - {""}
    ways = [re.escape(line) for line in sorted(lines, key=len, reverse=True)]
    cut = [re.escape(line[:_ENOUGH_TYPED]) for line in lines if len(line) > _ENOUGH_TYPED]
    return f"(?:{'|'.join(ways) or '(?!)'})(?= |$)|(?P<cut>{'|'.join(cut) or '(?!)'}).*"


def wording_of(text: str, typed: Collection[str], data: Collection[str] = ()) -> str:
    """`data` are other texts that will differ from run to run."""
    # Quotes and addresses hold data, whoever supplied it.
    parts = re.split("\1", _ADDRESS.sub("\1", _QUOTED.sub("\1", text[:_LONGEST])))
    line = " \1".join(map(_plain, parts))
    line = re.sub(_typed_pattern([one for one in typed if not one.strip().isdigit()]), " \0", line)
    line = re.sub(_typed_pattern([one for one in data if not one.isdigit()]), " \1", line)
    spelt = {word.casefold(): word for word in _words(text)} | {mark: key for key, mark in _MARKS.items()}
    words = [NUMBER if re.search(r"\d", one) else spelt.get(one, one) for one in line.split(" ") if one]
    numbers = [index for index, word in enumerate(words) if word == NUMBER]
    if len(numbers) > 1:  # A date, whose month may stand before its first number.
        words[max(numbers[0] - 1, 1) :] = [ANY_WORDS]
    elif len(words) > _MOST_WORDS:
        words[_MOST_WORDS:] = [ANY_WORDS]
    return re.sub(r"\*( \*)+", "*", " ".join(words))


def has_fixed_words(wording: str) -> bool:
    return bool(_WORD.search(wording))


def _word_ends(line: str, start: int) -> set[int]:
    return {end for end in range(start, len(line) + 1) if line[end : end + 1] in ("", " ")}


def has_wording(text: str, wording: str, typed: Collection[str]) -> bool:
    line, typed_text = _plain(text), re.compile(_typed_pattern(typed))
    # The places at which the rest of the wording may begin. One expression could take exponential time.
    starts, previous = {0}, ""
    for token in wording.split()[: 4 * _MOST_WORDS]:
        if token == ANY_WORDS:
            starts = _word_ends(line, min(starts))
        else:
            plain = _plain(token)
            if token == NUMBER:
                source = r" \S*\d\S*"
            elif previous == NUMBER and plain:  # It may be a plural next time.
                source = re.escape(plain[: max(4, len(plain) - 2)]) + r"\S*"
            else:
                source = re.escape(plain) + "(?= |$)"
            part = typed_text if token == TYPED else re.compile(source)
            matches = [found for start in starts if (found := part.match(line, start))]
            starts = {found.end() for found in matches}
            starts.update(*(_word_ends(line, found.end("cut")) for found in matches if found.lastgroup))
        if not starts:
            return False
        previous = token
    return len(line) in starts
