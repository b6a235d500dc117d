"""One file's variables and functions, and where each variable gets its values."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from skillcell.importing.javascript.tokens import JsToken, TokenList

_DECLARES = ("const", "let", "var")
_NO_FUNCTION = ("if", "for", "while", "switch", "catch", "with", "await")
_BEGINS_STATEMENT = (*_DECLARES, "return", "throw", "if", "for", "while", "export")


@dataclass(frozen=True)
class Value:
    span: range
    key: str = ""  # if only this property of it is taken


@dataclass(frozen=True)
class Function:
    name: str  # its own, or that of the variable or property that holds it
    whole: range
    parameters: tuple[range, ...]
    body: range


@dataclass(eq=False)
class Variable:
    name: str
    scope: range
    values: list[Value] = field(default_factory=list)
    imported: str = ""  # its name in the file that it comes from, or * for all of that file
    parameter: tuple[Function, int, str] | None = None  # with its position, and the property that it takes


class JsFile(TokenList):
    def __init__(self, tokens: list[JsToken]) -> None:
        super().__init__(tokens)
        self.whole = range(len(self.tokens))
        self.functions: dict[int, Function] = {}  # by where each starts
        self.calls: dict[str, list[int]] = defaultdict(list)  # the `(` of each, by the name that is called
        self.patterns: list[tuple[int, Value]] = []  # each `{` that takes a value apart
        self.aliases: dict[str, str] = {}  # of exports
        self._variables: dict[str, list[Variable]] = defaultdict(list)
        self._declarations: set[int] = set()
        self._renamed: dict[str, list[str]] = defaultdict(list)
        self._keyed: dict[str, list[str]] = defaultdict(list)
        for at, token in enumerate(self.tokens):
            if token.code in _DECLARES:
                self._read_declaration(at)
            elif token.code in ("(", "=>"):
                self._read_function(at)
            elif token.code in ("import", "export") and self.code(at + 1) not in ("(", "."):
                self._read_module_names(at)
            elif token.code == ":" and self.at(at + 1).kind == "name" and self.code(at + 2) in (",", "}"):
                self._keyed[self.code(at - 1)].append(self.code(at + 1))
            elif token.code == "class":
                self._declare(at + 1, self._block(at)).values.append(Value(self.expression(at + 2)))
        for at, token in enumerate(self.tokens):
            if self.is_use(at) or (token.kind == "name" and self.code(at - 2) == "this"):
                self._read_assignment(at)

    def variable(self, name: str, at: int) -> Variable | None:
        around = [one for one in self._variables.get(name, ()) if at in one.scope]
        return min(around, key=lambda one: len(one.scope), default=None)

    def top_level(self, name: str) -> list[Variable]:
        found = self._variables.get(self.aliases.get(name, name), ())
        return [one for one in found if one.scope == self.whole]

    def names_for(self, name: str) -> list[str]:
        """A function's own name, and those under which it is imported."""
        return [name, *self._renamed.get(name, ())]

    def values_of(self, key: str) -> list[str]:
        """The variables that are given as `key: variable`."""
        return self._keyed.get(key, [])

    def is_use(self, at: int) -> bool:
        """A variable's name that is read or assigned, and no property, key or declaration."""
        if self.at(at).kind != "name" or self.code(at - 1) == "." or at in self._declarations:
            return False
        return not (self.code(at + 1) == ":" and self.code(at - 1) in ("{", ","))

    def expression(self, start: int) -> range:
        at = start
        while at < len(self.tokens) and self.code(at) not in (",", ";", ")", "]", "}"):
            if at > start and self.code(at) in _BEGINS_STATEMENT and self.code(at - 1) != ".":
                break
            at = (self.at(at).closed_at or at) + 1
        return range(start, at)

    def _block(self, at: int) -> range:
        while (at := self.parents[at]) >= 0 and self.code(at) != "{":
            pass
        return self.whole if at < 0 else range(at, self.at(at).closed_at)

    def _declare(self, at: int, scope: range) -> Variable:
        self._declarations.add(at)
        name = self.at(at).text
        same = next((one for one in self._variables[name] if one.scope == scope), None)
        if not same:
            self._variables[name].append(same := Variable(name, scope))
        return same

    def _declare_pattern(self, at: int, scope: range, key: str = "") -> Iterator[tuple[Variable, str]]:
        """Each variable, with the property of the whole that it comes from."""
        at += self.code(at) == "..."
        if self.at(at).kind == "name":
            variable = self._declare(at, scope)
            if self.code(at + 1) == "=":
                variable.values.append(Value(self.expression(at + 2)))
            yield variable, key
        for item in self.items(at) if self.code(at) in ("{", "[") else ():
            is_keyed = self.code(at) == "{" and self.code(item.start) != "..."
            start = item.start + 2 * (is_keyed and self.code(item.start + 1) == ":")
            yield from self._declare_pattern(start, scope, key or self.at(item.start).text * is_keyed)

    def _read_declaration(self, keyword: int) -> None:
        at, scope = keyword + 1, self._block(keyword)
        if self.code(keyword - 1) == "(" and self.code(body := self.at(keyword - 1).closed_at + 1) == "{":
            scope = range(keyword, self.at(body).closed_at)
        while True:
            whole, after = self.expression(at), (self.at(at).closed_at or at) + 1
            if self.code(after) == ":":  # A type.
                after = next((one for one in whole[1:] if self.code(one) == "="), after)
            value = range(after + 1, whole.stop) if self.code(after) in ("=", "of", "in") else range(0)
            for variable, key in self._declare_pattern(at, scope):
                if Value(value, key) not in variable.values:
                    variable.values.append(Value(value, key))
            if self.code(at) == "{":
                self.patterns.append((at, Value(value)))
            if self.code(whole.stop) != ",":
                return
            at = whole.stop + 1

    def _read_function(self, at: int) -> None:
        """At a `(`, or at an arrow after a lone parameter."""
        if self.code(at) == "=>":
            if self.code(at - 1) != ")":
                self._add_function(at - 1, [range(at - 1, at)], at + 1)
            return
        after, name = self.at(at).closed_at + 1, self.at(at - 1)
        if self.code(after) == ":" and "function" in (name.code, self.code(at - 2)):  # A type.
            after = next((one for one in self.expression(after) if self.code(one) == "{"), after)
        if self.code(after) == "=>":
            self._add_function(at, list(self.items(at)), after + 1)
        elif name.kind != "name":
            return
        elif self.code(after) != "{" or self.at(after).in_template:
            self.calls[name.text].append(at)
        elif name.text == "function":
            self._add_function(at - 1, list(self.items(at)), after)
        elif name.text not in _NO_FUNCTION and self.code(at - 2) != ".":
            function = self._add_function(at - 1, list(self.items(at)), after, name.text)
            if self.code(at - 2) in ("function", "*"):
                self._declare(at - 1, self._block(at - 1)).values.append(Value(function.whole))

    def _add_function(self, start: int, parameters: list[range], body: int, name: str = "") -> Function:
        is_block = self.code(body) == "{"
        end = self.at(body).closed_at + 1 if is_block else self.expression(body).stop
        before = start - 1 - (self.code(start - 1) == "async")
        name = name or (self.at(before - 1).text if self.code(before) in ("=", ":") else "")
        function = self.functions[start] = Function(
            name, range(start, end), tuple(parameters), range(body, end)
        )
        for position, item in enumerate(parameters):
            for variable, key in self._declare_pattern(item.start, function.whole):
                variable.parameter = function, position, key
        return function

    def _read_module_names(self, at: int) -> None:
        if self.code(at) == "import" and self.code(at + 1) == "*":
            self._declare(at + 3, self.whole).imported = "*"
        elif self.code(at) == "import" and self.at(at + 1).kind == "name":
            self._declare(at + 1, self.whole).imported = "default"
        elif self.code(at + 1) == "default":
            self._declare(at + 1, self.whole).values.append(Value(self.expression(at + 2)))
        opener = at + 3 if self.code(at + 2) == "," else at + 1
        for item in self.items(opener) if self.code(opener) == "{" else ():
            self._declarations.update(item)
            if self.code(self.at(opener).closed_at + 1) == "from":
                self._declare(item[-1], self.whole).imported = self.at(item.start).text
                self._renamed[self.at(item.start).text] += [self.code(item[-1])] * (len(item) > 1)
            else:
                self.aliases[self.at(item[-1]).text] = self.at(item.start).text

    def _read_assignment(self, at: int) -> None:
        """Also what is put into it, as by `urls.push(…)` or `url.host = …`."""
        after = at + 1
        while self.code(after) in (".", "["):
            after = self.at(after).closed_at + 1 if self.code(after) == "[" else after + 2
        is_added = self.code(after) == "(" and self.code(after - 1) in ("push", "unshift", "add")
        while self.code(after) in ("+", "?", "|"):
            after += 1
        if not (is_added or self.code(after) == "="):
            return
        name = "." * (self.code(at - 1) == ".") + self.at(at).text
        if not (variable := self.variable(name, at)):
            self._variables[name].append(variable := Variable(name, self.whole))
        span = range(after + 1, self.at(after).closed_at) if is_added else self.expression(after + 1)
        variable.values.append(Value(span))
