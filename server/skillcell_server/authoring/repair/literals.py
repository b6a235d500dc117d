"""Finds a selector's string literal in a skill's code, and writes another in its place. Nothing is run."""

import ast
import difflib
import io
import json
import re
import tokenize
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from skillcell_server.authoring.repair.uses import Purpose, SelectorUse
from skillcell_server.authoring.script import escape, literal

_LARGEST_SOURCE = 1024 * 1024
_NOT_ITS_OWN = re.compile(r"(^|/)(_lib|_vendor|node_modules|fixtures)/|(^|/)test_[^/]*$|\.test\.\w+$")
_TYPESCRIPT_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:\$\{[^{}]*+\}|[^`\\]|\\.)*+`)
    |(?P<word>[\w$]+)|(?P<mark>\S)""",
    re.DOTALL | re.VERBOSE,
)
_TYPESCRIPT_PATTERN = re.compile(r"/(?:\[(?:[^\]\\\n]|\\.)*+\]|[^/\\\n]|\\.)++/")
_TYPESCRIPT_ESCAPE = re.compile(
    r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL
)


@dataclass(frozen=True)
class SourceLiteral:
    path: str
    start: int  # in the file's bytes
    end: int
    parts: tuple[str, ...] = field(compare=False)  # the fixed texts around its holes
    call: str = field(compare=False)  # the function that it is an argument of
    key: str = field(compare=False)  # the key or keyword that it stands under
    write: Callable[[Sequence[str]], str] = field(compare=False)
    """The code for other parts and the same holes. Empty if there is none."""

    def holes_in(self, text: str) -> tuple[str, ...] | None:
        """What its holes must have held for it to give that text."""
        if len(self.parts) == 1:
            return () if self.parts[0] == text else None
        if not (text.startswith(self.parts[0]) and "".join(self.parts).strip(" =")):
            return None
        import re2  # Few runs need it, so an idle server does not hold it.

        found = re2.fullmatch("(?s)" + "(.+?)".join(map(re2.escape, self.parts)), text)
        return tuple(found.groups()) if found else None


@dataclass(frozen=True)
class SelectorSource:
    """Where one use's selector is written."""

    literal: SourceLiteral
    holes: tuple[str, ...]
    spell: Callable[[str], str]  # from a selector to the literal's value

    def parts_for(self, selector: str) -> tuple[str, ...] | None:
        """None unless each hole's value stands in the selector once, in order, and within quotes."""
        text, parts, end = self.spell(selector), [], 0
        quoted = [found.span() for found in re.finditer(r'"(?:[^"\\]|\\.)*"', text)]
        for value in self.holes:
            spans = [found.span() for found in re.finditer(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text)]
            if len(spans) != 1 or spans[0][0] < end or not any(a < spans[0][0] < b for a, b in quoted):
                return None
            parts.append(text[end : spans[0][0]])
            end = spans[0][1]
        parts.append(text[end:])
        return tuple(parts) if self.literal.write(parts) else None


class SkillCode:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._literals = [one for path, content in files.items() for one in _literals_in(path, content)]

    def source_of(self, use: SelectorUse, nth: int, count: int) -> SelectorSource | str:
        """For the nth of `count` such uses in a run, from 0. A text says why there is none."""
        found = [
            SelectorSource(one, holes, spell)
            for one in self._literals
            for spell in ([use.spelt, use.word] if use.field else [use.word])
            if not one.call.startswith("expect") and (holes := one.holes_in(spell(use.selector))) is not None
        ]
        calls = (use.command, "firstvalue") if use.command == "extract" else (use.command,)
        key = use.field.name if use.field else "next" if use.purpose is Purpose.NEXT else ""
        tests: list[Callable[[SelectorSource], bool]] = [
            lambda one: one.literal.call in calls,
            lambda one: one.literal.key == key,
            lambda one: not one.holes,
        ]
        for test in tests:
            found = list(filter(test, found)) or found
        if not found:
            return "the script builds it as it runs, and only a selector in a string literal can be edited"
        if len(found) > 1 and not nth < count == len(found):
            return f"the script has it in {len(found)} places, and which of them ran is not clear"
        return found[nth if len(found) > 1 else 0]

    def edited(self, edits: Mapping[SourceLiteral, Sequence[str]]) -> dict[str, bytes]:
        """The files that change."""
        files: dict[str, bytes] = {}
        for one in sorted(edits, key=lambda one: -one.start):
            content = files.get(one.path, self._files[one.path])
            files[one.path] = content[: one.start] + one.write(edits[one]).encode() + content[one.end :]
        return files

    def diff(self, edited: Mapping[str, bytes]) -> str:
        lines: list[str] = []
        for path in sorted(edited):
            before, after = (files[path].decode().split("\n") for files in (self._files, edited))
            lines += difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", n=1, lineterm="")
        return "".join(f"{line}\n" for line in lines)


def _literals_in(path: str, content: bytes) -> list[SourceLiteral]:
    if _NOT_ITS_OWN.search(path) or len(content) > _LARGEST_SOURCE:
        return []
    try:
        if path.endswith(".py"):
            return sorted(_python_literals(path, content), key=lambda one: one.start)
        return (
            list(_typescript_literals(path, content.decode()))
            if path.endswith((".ts", ".js", ".mjs"))
            else []
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _python_literals(path: str, content: bytes) -> Iterator[SourceLiteral]:
    text = content.decode("utf-8-sig")
    is_utf8 = tokenize.detect_encoding(io.BytesIO(content).readline)[0].startswith("utf-8")
    starts = [len(content) - len(text.encode())]
    for line in text.encode().splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    waiting: list[tuple[ast.AST, str, str]] = [(ast.parse(text), "", "")]
    while waiting:
        node, call, key = waiting.pop()
        match node:
            case ast.Constant(str()) | ast.JoinedStr():
                parts, holes = _parts_and_holes(node)
                start = starts[node.lineno - 1] + node.col_offset
                end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
                follows_word = content[start - 1 : start].isalnum()  # as in else'a' f'{b}'
                write = _python_writer(holes, " " * follows_word, is_utf8=is_utf8)
                yield SourceLiteral(path, start, end, parts, call, key, write)
            case ast.Call(function, arguments, keywords):
                name = getattr(function, "attr", "") or getattr(function, "id", "")
                waiting += [(one, name.replace("_", ""), "") for one in (*arguments, *keywords)]
                waiting.append((function, "", ""))
            case ast.keyword(keyword, value):
                waiting.append((value, call, keyword or ""))
            case ast.Dict(keys, values):
                waiting += [
                    (v, call, str(getattr(k, "value", ""))) for k, v in zip(keys, values, strict=True)
                ]
            case ast.Subscript(value, _):
                waiting.append((value, call, key))
            case ast.Expr(ast.Constant()):
                pass
            case _:
                waiting += [(child, call, key) for child in ast.iter_child_nodes(node)]


def _parts_and_holes(node: ast.expr) -> tuple[tuple[str, ...], list[ast.expr]]:
    parts, holes = [""], []
    for piece in node.values if isinstance(node, ast.JoinedStr) else [node]:
        if isinstance(piece, ast.Constant):
            parts[-1] += str(piece.value)
        else:
            parts.append("")
            holes.append(piece)
    return tuple(parts), holes


def _python_writer(holes: Sequence[ast.expr], lead: str, *, is_utf8: bool) -> Callable[[Sequence[str]], str]:
    def write(parts: Sequence[str]) -> str:
        with suppress(SyntaxError, ValueError, RecursionError):
            code = _f_string(parts, holes) if holes else literal(parts[0])
            read_parts, read_holes = _parts_and_holes(ast.parse(code, mode="eval").body)
            is_same = (read_parts, [*map(ast.dump, read_holes)]) == (tuple(parts), [*map(ast.dump, holes)])
            if is_same and (is_utf8 or code.isascii()):
                return lead + code
        return ""

    return write


def _f_string(parts: Sequence[str], holes: Sequence[ast.expr]) -> str:
    """For a cell's Python 3.11, where a hole can hold neither the string's own quote nor a backslash."""
    codes, fixed = [ast.unparse(hole) for hole in holes], "".join(parts)
    marks = ["'", '"'] if fixed.count('"') > fixed.count("'") else ['"', "'"]
    free = (mark for mark in [*marks, *(one * 3 for one in marks)] if mark not in "".join(codes))
    if not (mark := next(free, "")) or "\\" in "".join(codes):
        raise ValueError("No f-string can hold these holes")
    texts = [escape(part, mark[0]).replace("{", "{{").replace("}", "}}") for part in parts]
    return f"f{mark}{''.join(text + code for text, code in zip(texts, [*codes, ''], strict=True))}{mark}"


def _typescript_tokens(text: str) -> Iterator[re.Match[str]]:
    at, last = 0, ";"
    while token := _TYPESCRIPT_TOKEN.search(text, at):
        at = token.end()
        may_begin_pattern = token[0] == "/" and (last in "(,=:[!&|?{};>" or last == "return")
        if may_begin_pattern and (pattern := _TYPESCRIPT_PATTERN.match(text, token.start())):
            at, last = pattern.end(), "pattern"
        elif not token["comment"]:
            last = token[0]
            yield token


def _typescript_literals(path: str, text: str) -> Iterator[SourceLiteral]:
    tokens = list(_typescript_tokens(text))
    texts = ["", "", *(token[0] for token in tokens), ""]
    calls, at, offset = [""], 0, 0
    for index, token in enumerate(tokens):
        earlier, before, own, after = texts[index : index + 4]
        if own == "(":
            calls.append(before.lower())
        elif own == ")" and len(calls) > 1:
            calls.pop()
        is_key = after == ":" and before in "{,"
        is_index = (before, after) == ("[", "]") and earlier not in ("=", "(", ",", ":", "[")
        if token["string"] and not (is_key or is_index):
            pieces = re.split(r"(?<!\\)(\$\{[^{}]*\})", own[1:-1]) if own[0] == "`" else [own[1:-1]]
            parts = tuple(_TYPESCRIPT_ESCAPE.sub(_unescaped, piece) for piece in pieces[::2])
            offset, at = offset + len(text[at : token.start()].encode()), token.start()
            key = earlier.strip("\"'") if before == ":" else ""
            write = _typescript_writer(pieces[1::2])
            yield SourceLiteral(path, offset, offset + len(own.encode()), parts, calls[-1], key, write)


def _unescaped(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2] or escape[3]:
        return chr(int(digits, 16))
    return {"n": "\n", "t": "\t", "r": "\r", "\n": ""}.get(escape[4], escape[4])


def _typescript_writer(holes: Sequence[str]) -> Callable[[Sequence[str]], str]:
    def write(parts: Sequence[str]) -> str:
        fixed = "".join(parts)
        mark = "`" if holes else "'" if '"' in fixed and "'" not in fixed else '"'
        # A page's text can end no template or comment either, should this be one.
        unsafe = re.compile(rf"[\\`{mark}]|(?<=\$)\{{|(?<=\*)/")
        escaped = [
            "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in unsafe.sub(r"\\\g<0>", part))
            for part in parts
        ]
        return mark + "".join(part + hole for part, hole in zip(escaped, [*holes, ""], strict=True)) + mark

    return write
