"""What an OpenCLI command takes from its `page`, under whatever name and in whichever helper."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from skillcell.importing.javascript.declarations import Function, JsFile, Variable
from skillcell.importing.javascript.program import JsProgram


@dataclass
class PageUses:
    used: list[str] = field(default_factory=list)
    tested: list[str] = field(default_factory=list)  # It asks whether the page has these.


def page_uses_of(program: JsProgram) -> PageUses:
    pages, uses = _Pages(program), PageUses()
    for file, at in program.positions():
        if file.at(at).kind != "name":
            continue
        if file.code(at - 1) == "in" and file.at(at - 2).kind == "string" and pages.holds(file, at):
            uses.tested.append(file.at(at - 2).text)
        name, after = _member(file, at)
        if name and (pages.holds(file, at) or _looks_like_page(file, at, after)):
            is_kept = file.code(at - 1) == "=" and file.code(after) != "("
            is_test = _is_test(file, at, after) or (is_kept and _is_tested(file, at - 2))
            (uses.tested if is_test else uses.used).append(name)
    for file, key, variable in _taken_apart(program, pages):
        (uses.tested if _is_tested(file, variable) else uses.used).append(file.at(key).text)
    return PageUses(list(dict.fromkeys(uses.used)), list(dict.fromkeys(uses.tested)))


def _member(file: JsFile, at: int) -> tuple[str, int]:
    """Of `a.b` or `a["b"]`, with the position after it."""
    if not file.is_use(at):
        return "", at
    if file.code(at + 1) == "." and file.at(at + 2).kind == "name":
        return file.code(at + 2), at + 3
    opener = at + 1 + (file.code(at + 1) == ".")
    if file.code(opener) == "[" and (name := file.constant_in(opener)):
        return name, file.at(opener).closed_at + 1
    return "", at


def _looks_like_page(file: JsFile, at: int, after: int) -> bool:
    """For a function whose caller cannot be told. A `page` of results has the methods of a list or a text."""
    variable = file.variable("page", at) if file.code(at) == "page" else None
    is_awaited = file.code(at - 1) == "await" and file.code(after) == "("
    return bool(variable and variable.parameter and (is_awaited or _is_test(file, at, after)))


def _is_test(file: JsFile, start: int, after: int) -> bool:
    if file.code(after) in ("(", "."):
        return file.at(after).is_optional
    before = file.code(start - 1)
    in_condition = before == "(" and file.code(start - 2) in ("if", "Boolean")
    return in_condition or before in ("typeof", "!", "&") or file.code(after) in ("?", "&", "|")


def _is_tested(file: JsFile, at: int) -> bool:
    variable = file.variable(file.code(at), at)
    named = (one for one in (variable.scope if variable else ()) if file.code(one) == file.code(at))
    return any(file.is_use(one) and _is_test(file, one, one + 1) for one in named)


def _taken_apart(program: JsProgram, pages: "_Pages") -> Iterator[tuple[JsFile, int, int]]:
    """The key and the variable of each item of `{ key: variable } = page`, also as a parameter."""
    for file, used in program.used.items():
        openers = [at for at, value in file.patterns if at in used and pages.is_page(file, value.span)]
        for function in file.functions.values():
            for position, item in enumerate(function.parameters if function.whole.start in used else ()):
                if file.code(item.start) == "{" and pages.is_given(file, function, position):
                    openers.append(item.start)
        for item in (item for opener in openers for item in file.items(opener)):
            if file.code(item.start) not in ("...", "["):
                yield file, item.start, item.start + 2 * (file.code(item.start + 1) == ":")


class _Pages:
    def __init__(self, program: JsProgram) -> None:
        self._program = program
        self._known: dict[Variable, bool] = {}

    def holds(self, file: JsFile, at: int) -> bool:
        return any(self._is_page(home, one) for home, one in self._program.variables(file, at))

    def is_page(self, file: JsFile, span: range) -> bool:
        return len(span) == 1 and file.is_use(span.start) and self.holds(file, span.start)

    def is_given(self, file: JsFile, function: Function, position: int) -> bool:
        if position == 0 and _is_func(file, function):
            return True
        given = self._program.arguments(file, function, position)
        return any(self.is_page(home, span) for home, span in given)

    def _is_page(self, file: JsFile, variable: Variable) -> bool:
        if variable not in self._known:
            self._known[variable] = False  # A function may call itself.
            is_alias = any(not value.key and self.is_page(file, value.span) for value in variable.values)
            function, position, key = variable.parameter or (None, 0, "")
            is_whole = (
                function and not key and file.code(function.parameters[position].start) == variable.name
            )
            self._known[variable] = is_alias or bool(
                function
                and is_whole
                and "args" not in variable.name
                and self.is_given(file, function, position)
            )
        return self._known[variable]


def _is_func(file: JsFile, function: Function) -> bool:
    """A command's own function, which is given the page first."""
    return function.name == "func" or function.name in file.values_of("func")
