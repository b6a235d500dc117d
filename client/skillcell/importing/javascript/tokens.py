"""JavaScript and TypeScript as tokens: enough to tell code from strings, patterns and comments."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from skillcell.importing.draft import CannotWork

_TOKEN = re.compile(
    r"""(?P<gap>\s+|//[^\n]*|\A\#![^\n]*|/\*(?s:.*?)(?:\*/|\Z))
      | (?P<string>"(?:[^"\\\n]|\\(?s:.))*+"|'(?:[^'\\\n]|\\(?s:.))*+')
      | (?P<name>[\w$]+)
      | (?P<sign>\.\.\.|\?\.|=>|[=!]==?|[^"'])""",
    re.VERBOSE,
)
_PATTERN = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/[a-z]*")
_TEMPLATE_PART = re.compile(r"((?:[^`\\$]|\\.|\$(?!\{))*+)(`|\$\{)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_SHORT_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_BEFORE_A_VALUE = ("return", "typeof", "case", "await", "in", "of", "else")
_CLOSERS = {")": "(", "]": "[", "}": "{"}


@dataclass
class JsToken:
    kind: Literal["string", "name", "sign", "other"]
    text: str
    line: int
    closed_at: int = 0  # for an opening bracket, the position of its partner
    in_template: bool = False  # a text between a template's values, or the bracket that opens the template
    is_optional: bool = False  # `?.`, whose text is `.`
    code: str = field(init=False)

    def __post_init__(self) -> None:
        self.code = self.text if self.kind in ("name", "sign") else ""


_NOTHING = JsToken("other", "", 0)


class TokenList:
    """Positions beyond either end hold nothing."""

    def __init__(self, tokens: list[JsToken]) -> None:
        self.tokens = tokens
        self.parents: list[int] = []  # the bracket that each stands in or closes, or -1
        opened = [-1]
        for at, token in enumerate(tokens):
            self.parents.append(opened.pop() if token.code in _CLOSERS else opened[-1])
            opened += [at] * bool(token.closed_at)

    def at(self, position: int) -> JsToken:
        return self.tokens[position] if 0 <= position < len(self.tokens) else _NOTHING

    def code(self, position: int) -> str:
        return self.tokens[position].code if 0 <= position < len(self.tokens) else ""

    def items(self, opener: int) -> Iterator[range]:
        """What stands between the commas within a pair of brackets."""
        start = at = opener + 1
        while at <= (end := self.at(opener).closed_at):
            if at == end or self.code(at) == ",":
                if at > start:
                    yield range(start, at)
                start = at + 1
            at = (self.at(at).closed_at or at) + 1

    def constant_in(self, opener: int) -> str | None:
        """The text of `["a"]` or `["a" + "b"]`."""
        inner = self.tokens[opener + 1 : self.at(opener).closed_at]
        is_text = all(one.kind == "string" for one in inner[::2]) and all(s.code == "+" for s in inner[1::2])
        return "".join(one.text for one in inner[::2]) if inner and is_text else None


def tokens_of(text: str) -> list[JsToken]:
    return paired(_scan(text))


def paired(scanned: Iterable[JsToken]) -> list[JsToken]:
    tokens: list[JsToken] = []
    opened: list[JsToken] = []
    for token in scanned:
        if token.code in _CLOSERS:
            if not opened or opened[-1].text != _CLOSERS[token.text]:
                raise _invalid(token.line)
            opened.pop().closed_at = len(tokens)
        elif token.code in _CLOSERS.values():
            opened.append(token)
        tokens.append(token)
    if opened:
        raise _invalid(opened[-1].line)
    return tokens


def _scan(text: str) -> Iterator[JsToken]:
    """A template with values becomes its texts and its values, within one pair of brackets."""
    position, line, after_value = 0, 1, False
    in_template: list[bool] = []  # for each `{` that is open
    while position < len(text):
        sign = text[position]
        if sign == "`" or (sign == "}" and in_template and in_template.pop()):
            if not (found := _TEMPLATE_PART.match(text, position + 1)):
                raise _invalid(line)
            after_value = found[2] == "`"
            if sign == "`" and not after_value:
                yield JsToken("sign", "[", line, in_template=True)
            yield JsToken("string", _unescaped(found[1]), line, in_template=sign == "}" or not after_value)
            if not after_value:
                in_template.append(True)
            elif sign == "}":
                yield JsToken("sign", "]", line)
        elif sign == "/" and not after_value and not text.startswith(("//", "/*"), position):
            if not (found := _PATTERN.match(text, position)):
                raise _invalid(line)
            after_value = True
            yield JsToken("other", found[0], line)
        elif not (found := _TOKEN.match(text, position)):
            raise _invalid(line)
        elif found["string"]:
            after_value = True
            yield JsToken("string", _unescaped(found[0][1:-1]), line)
        elif found["name"]:
            after_value = found[0] not in _BEFORE_A_VALUE
            yield JsToken("name", found[0], line)
        elif found["sign"]:
            # `a++ / 2` divides, and so does TypeScript's `a! / 2`.
            after_value = sign in ")]}" or (after_value and found[0] in ("+", "-", "!"))
            in_template += [False] * (sign == "{")
            yield JsToken("sign", "." if found[0] == "?." else found[0], line, is_optional=found[0] == "?.")
        line += text.count("\n", position, found.end())
        position = found.end()


def _unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        number = found[1] or found[2] or found[3]
        return chr(int(number, 16)) if number else _SHORT_ESCAPES.get(found[4], found[4])

    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _invalid(line: int) -> CannotWork:
    return CannotWork(f"line {line} cannot be read as JavaScript")
