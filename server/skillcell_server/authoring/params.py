"""Finding a parameter's value in what was typed, in a URL and in a selector. Pure."""

import json
import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntEnum

from skillcell.errors import Reason, SkillcellError

_MOST_PARAMS = 20
_LONGEST_VALUE = 2000
# What the generated script uses itself.
_TAKEN = frozenset(
    {"args", "browse", "emit", "escaped", "given", "input_path", "json", "quote", "quote_plus"}
    | {"files", "input_paths", "parse_qs", "result", "run", "secret", "str", "urlsplit"}
)
_NOT_MID_WORD = r"(?<![^\W_]){}(?![^\W_])"
# A record's number within a path segment: issue12, bug-12, 12.html.
_NUMBERED = re.compile(r"(?<=/)(?P<kind>[A-Za-z_-]*)(?P<number>[0-9]+)(?:\.[a-z]+)?(?![^/])")
# The quoted strings of a selector that stand for a page's words or data, not for its structure.
_WORDS_IN_SELECTOR = re.compile(
    r"""(?:role=\w+\[name=|text=|text\(|text-is\(|\[(?:value|title|alt|href|data-[\w-]+)[*^$]?=)"""
    r'''"((?:[^"\\]|\\.)*)"'''
)


@dataclass(frozen=True)
class Param:
    name: str
    value: str

    @property
    def variable(self) -> str:
        name = self.name.replace("-", "_")
        return f"{name}_" if keyword.iskeyword(name) or name in _TAKEN else name


class Spelling(Enum):
    """How a value is written into its place, as a Python expression."""

    PLAIN = "{}"
    QUERY = "quote_plus({})"
    SEGMENT = "quote({}, safe='')"
    PATH = "quote({})"
    SELECTOR = "escaped({})"


class Certainty(IntEnum):
    PART = 1
    NUMBER = 2  # the number of a segment such as `issue12`
    WHOLE = 3
    NAMED = 4  # the value of a query field that has the parameter's own name


@dataclass(frozen=True)
class Sighting:
    param: Param
    start: int
    end: int
    spelling: Spelling
    certainty: Certainty


def parse_params(texts: Sequence[str]) -> list[Param]:
    """No message quotes a value: it may be a password."""
    if len(texts) > _MOST_PARAMS:
        raise SkillcellError(Reason.TOO_LARGE, f"A skill takes at most {_MOST_PARAMS} parameters")
    params: list[Param] = []
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", name):
            hint = "A name is a letter, then up to 39 letters, digits, - and _"
            raise SkillcellError(Reason.BAD_USAGE, "A parameter is written NAME=VALUE", hint)
        if not value.strip() or len(value) > _LONGEST_VALUE or "\0" in value:
            message = f"The value of {name} must be text of 1 to {_LONGEST_VALUE:,} characters"
            raise SkillcellError(Reason.BAD_USAGE, message, "Give the value that the browse used")
        param = Param(name, value)
        for other in params:
            if other.variable == param.variable:
                raise SkillcellError(Reason.BAD_USAGE, f"The parameter {name} is given twice", "Keep one")
            if other.value == value:
                message = f"{other.name} and {name} have the same value, so they cannot be told apart"
                raise SkillcellError(Reason.BAD_USAGE, message, "Browse again with two different values")
        params.append(param)
    return params


def in_typed(param: Param, text: str) -> Iterator[Sighting]:
    for found in re.finditer(_NOT_MID_WORD.format(re.escape(param.value)), text):
        whole = found[0].strip() == text.strip()
        yield Sighting(param, *found.span(), Spelling.PLAIN, Certainty.WHOLE if whole else Certainty.PART)


def record_numbers(url: str) -> dict[tuple[int, int], str]:
    """The numbers that share a segment of the path with a word, by their places in the URL."""
    address = re.match(r"[^/]*//[^/?#]*([^?#]*)", url)
    start, end = address.span(1) if address else (0, 0)
    return {
        found.span("number"): found["number"]
        for found in _NUMBERED.finditer(url, start, end)
        if found[0] != found["number"] and found["kind"].lower() != "v"
        # One digit on the way to a page is part of a name, as in /oauth2/ and /s3/.
        if len(found["number"]) > 1 or not url[found.end() : end].strip("/")
    }


def in_url(param: Param, url: str) -> Iterator[Sighting]:
    """Never within the host, which the manifest fixes, and never a query field's name."""
    if url == param.value:
        yield Sighting(param, 0, len(url), Spelling.PLAIN, Certainty.WHOLE)
        return
    origin = re.match(r"[^/]*//[^/?#]*", url)
    spelt = "".join(map(_in_any_encoding, param.value))
    starts_word = r"(?:(?<![^\W_])(?<!%)|(?<=%[0-7][0-9A-Fa-f]))"
    pattern = re.compile(rf"{starts_word}{spelt}(?![^\W_])")
    numbers = [span for span, number in record_numbers(url).items() if number == param.value]
    yield from (Sighting(param, *span, Spelling.SEGMENT, Certainty.NUMBER) for span in numbers)
    for found in pattern.finditer(url, origin.end()) if origin else ():
        if found.span() in numbers:
            continue
        before, after = url[: found.start()], url[found.end() :]
        field = re.search(r"[?&]([^?&=#]*)=[^&#]*\Z", before) if "?" in before else None
        if "?" in before and not field and re.match(r"[^&#=]*=", after):
            continue
        if field:
            whole = before.endswith("=") and after[:1] in "&#"
            spelling = Spelling.SEGMENT if "%20" in found[0] else Spelling.QUERY
        else:
            whole = before[-1] in "/#=?" and after[:1] in "/?#&"
            spelling = Spelling.PATH if "/" in found[0] else Spelling.SEGMENT
        named = whole and field and field[1] == param.name
        certainty = Certainty.NAMED if named else Certainty.WHOLE if whole else Certainty.PART
        yield Sighting(param, *found.span(), spelling, certainty)


def in_selector(param: Param, selector: str) -> Iterator[Sighting]:
    """`selector` is as `double_quoted` gives it."""
    pattern = re.compile(_NOT_MID_WORD.format(re.escape(json.dumps(param.value, ensure_ascii=False)[1:-1])))
    for words in _WORDS_IN_SELECTOR.finditer(selector):
        for found in pattern.finditer(selector, *words.span(1)):
            certainty = Certainty.WHOLE if found[0] == words[1] else Certainty.PART
            yield Sighting(param, *found.span(), Spelling.SELECTOR, certainty)


def in_body(param: Param, body: str) -> Iterator[Sighting]:
    """In the JSON or the form that a `fetch` sends, and never in a key."""
    if not body.lstrip().startswith(("{", "[")):
        lead = "//?"
        for one in in_url(param, lead + body):
            yield replace(one, start=one.start - len(lead), end=one.end - len(lead))
        return
    spelt = {re.escape(json.dumps(param.value, ensure_ascii=plain)[1:-1]) for plain in (True, False)}
    for found in re.finditer(_NOT_MID_WORD.format(f"(?:{'|'.join(spelt)})") + r'(?!"\s*:)', body):
        is_whole = body[found.start() - 1] in '":[, ' and body[found.end() : found.end() + 1] in '",]}'
        yield Sighting(
            param, *found.span(), Spelling.SELECTOR, Certainty.WHOLE if is_whole else Certainty.PART
        )


def double_quoted(selector: str) -> str:
    """The same selector with its text in double quotes, from which an escaped value cannot break out."""
    if bare := re.fullmatch(r"""text=([^"'/](?:(?!>>).)*)""", selector):
        return f"internal:text={json.dumps(bare[1].strip(), ensure_ascii=False)}i"
    return selector if '"' in selector or "\\" in selector else selector.replace("'", '"')


def _in_any_encoding(character: str) -> str:
    encoded = "".join(f"%{byte:02x}" for byte in character.encode())
    return f"(?:(?i:{encoded})|{re.escape(character)}{'|[+]' if character == ' ' else ''})"
