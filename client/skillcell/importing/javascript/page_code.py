"""A file's tokens, with the code that it keeps in strings and templates as code, in a block of its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from skillcell.importing.draft import CannotWork
from skillcell.importing.javascript.declarations import JsFile
from skillcell.importing.javascript.tokens import JsToken, paired, tokens_of

_ASKS = re.compile(r"(?i)fetch\w*\(|\.open\(|\.src\s*=|\blocation(\.href)?\s*=|location\.(assign|replace)\(")
_HOLE = re.compile(r"\$hole(\d+)\$")
_PIPELINE_VALUE = re.compile(r"\$\{\{.*?\}\}")


def with_page_code(text: str) -> JsFile:
    """Raises CannotWork."""
    tokens = tokens_of(text)
    return JsFile(paired(_spliced(tokens, range(len(tokens)))))


def template_parts(tokens: Sequence[JsToken], opener: int) -> list[int]:
    """The positions of a template's texts. Its values stand between them."""
    parts, at = [], opener + 1
    while at < tokens[opener].closed_at:
        parts += [at] * (tokens[at].in_template and tokens[at].kind == "string")
        at = (tokens[at].closed_at or at) + 1
    return parts


def _spliced(tokens: Sequence[JsToken], span: range) -> Iterator[JsToken]:
    at = span.start
    while at < span.stop:
        token = tokens[at]
        is_template = token.code == "[" and token.in_template
        parts = template_parts(tokens, at) if is_template else [at] * (token.kind == "string")
        if (
            parts
            and (is_template or not token.in_template)
            and any(_ASKS.search(tokens[p].text) for p in parts)
        ):
            yield from _as_code(tokens, parts)
            at = token.closed_at or at
        else:
            yield token
        at += 1


def _as_code(tokens: Sequence[JsToken], parts: Sequence[int]) -> Iterator[JsToken]:
    line = tokens[parts[0]].line
    values = [list(_spliced(tokens, range(a + 1, b))) for a, b in pairwise(parts)]
    texts = [_HOLE.sub("", tokens[part].text) for part in parts]
    text = "".join(f"{one}$hole{n}$" for n, one in enumerate(texts[:-1])) + texts[-1]

    def sign(text: str, *, in_template: bool = False) -> JsToken:
        return JsToken("sign", text, line, in_template=in_template)

    try:
        inner = tokens_of(_PIPELINE_VALUE.sub("value", text))
    except CannotWork:  # Prose, or a piece of a script. Any URL in it may be asked.
        holes = " ".join(f"$hole{n}$" for n in range(len(values)))
        urls = [JsToken("string", url, line) for url in re.findall(r"""["'`](https?://[^"'`\s]+)""", text)]
        inner = [JsToken("name", "fetch", line), sign("("), *urls, JsToken("name", holes, line), sign(")")]
    yield sign("{", in_template=True)
    for token in inner:
        pieces = _HOLE.split(token.text)
        is_text = token.kind == "string"
        if len(pieces) == 1:
            yield replace(token, line=line + token.line - 1)
            continue
        opens = is_text and not token.in_template
        yield from [sign("[", in_template=True)] * opens
        for index, piece in enumerate(pieces):
            if index % 2 and int(piece) < len(values):
                yield from (sign("("), *map(replace, values[int(piece)]), sign(")"))
            elif is_text:
                yield JsToken("string", piece, line, in_template=True)
        yield from [sign("]")] * opens
    yield sign("}")
