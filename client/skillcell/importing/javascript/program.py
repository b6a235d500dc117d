"""A source with its helpers: the code that it uses, and what may flow into an expression.

Files are joined by the names that they export, and a call is matched with a function by name. So where two
have one name, both count.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from skillcell.importing.javascript.declarations import Function, JsFile, Value, Variable

Flow = tuple[JsFile, Value]


class JsProgram:
    def __init__(self, source: JsFile, helpers: Sequence[JsFile] = ()) -> None:
        self._source, self._files = source, [source, *helpers]

    @cached_property
    def used(self) -> dict[JsFile, set[int]]:
        """The positions of all of the source, and of what it uses of its helpers."""
        used: dict[JsFile, set[int]] = defaultdict(set)
        waiting, seen = [(self._source, self._source.whole)], set()
        while waiting:
            file, span = waiting.pop()
            new = set(span) - used[file]
            used[file] |= new
            for at in filter(file.is_use, new):
                for home, variable in self.variables(file, at):
                    if variable not in seen:
                        seen.add(variable)
                        waiting += [(home, value.span) for value in variable.values]
        return dict(used)

    def positions(self) -> Iterator[tuple[JsFile, int]]:
        return ((file, at) for file, used in self.used.items() for at in sorted(used))

    def variables(self, file: JsFile, at: int) -> list[tuple[JsFile, Variable]]:
        """What the name at `at` stands for. An import stands for what it imports."""
        name = f".{file.code(at + 2)}" if file.code(at) == "this" else file.code(at)
        if not (variable := file.variable(name, at)):
            return []
        if not variable.imported:
            return [(file, variable)]
        names, found = [file.code(at + 2) if variable.imported == "*" else variable.imported], []
        for name in names:
            for home in self._files:
                for one in home.top_level(name) if home is not file else ():
                    if not one.imported:
                        found.append((home, one))
                    elif one.imported not in names:
                        names.append(one.imported)
        return found

    def flows_into(self, file: JsFile, variable: Variable) -> Iterator[Flow]:
        yield from ((file, value) for value in variable.values)
        if variable.parameter:
            function, position, key = variable.parameter
            for home, span in self.arguments(file, function, position):
                yield home, Value(span, key)
            if not function.name:
                yield from ((file, Value(span)) for span in _beside(file, function))

    def arguments(self, file: JsFile, function: Function, position: int) -> Iterator[tuple[JsFile, range]]:
        for home, used in self.used.items() if function.name else ():
            for name in home.names_for(function.name):
                for opener in home.calls.get(name, ()):
                    if opener in used and self._may_call(home, opener, file, function):
                        yield from (
                            (home, span) for span in list(home.items(opener))[position : position + 1]
                        )

    def _may_call(self, home: JsFile, opener: int, file: JsFile, function: Function) -> bool:
        """Not if it names another function that happens to have this one's name."""
        known = self.variables(home, opener - 1) if home.is_use(opener - 1) else []
        if not known or any(variable.parameter for _, variable in known):
            return True
        start = function.whole.start
        return any(where is file and start in value.span for where, one in known for value in one.values)

    def strings(self, starts: Sequence[Flow]) -> list[tuple[JsFile, int]]:
        """The positions of the strings that may become part of these values."""
        found, waiting = [], list(reversed(starts))
        seen: set[tuple[object, ...]] = set()
        while waiting:
            file, value = waiting.pop()
            for at, key in _parts(file, value):
                if (file, at, key) in seen:
                    continue
                seen.add((file, at, key))
                if file.at(at).kind == "string":
                    found.append((file, at))
                    continue
                taken = key
                if file.code(at + 1) == "." and file.code(at) != "this":
                    taken = file.code(at + 2) if file.code(at + 3) != "(" else ""
                for home, variable in self.variables(file, at):
                    taken = "" if variable.name == taken else taken  # It is `module.name`.
                    if (variable, taken) not in seen:
                        seen.add((variable, taken))
                        flows = self.flows_into(home, variable)
                        waiting += [(where, Value(one.span, one.key or taken)) for where, one in flows]
        return found


def _parts(file: JsFile, value: Value) -> Iterator[tuple[int, str]]:
    """The strings and names that a value is made of. Of a function, those are in what it returns."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        at = value.span.start
        while at < value.span.stop:
            token = file.at(at)
            if function := file.functions.get(at):
                waiting += [Value(span, value.key) for span in _returned(file, function)]
                at = max(function.whole.stop - 1, at)
            elif token.code == "fetch" and file.code(at + 1) == "(":  # An answer is not made of its URL.
                at = file.at(at + 1).closed_at
            elif token.code == "{" and value.key and not token.in_template:
                for item in file.items(at):
                    if file.code(item.start) in ("...", "["):
                        waiting.append(Value(item, value.key))
                    elif file.at(item.start).text == value.key:
                        waiting.append(Value(item))
                    elif file.code(item.start + 2) in ("{", "["):  # A table, of which any row may be taken.
                        waiting.append(Value(item[2:], value.key))
                at = token.closed_at
            elif token.kind == "string" or file.is_use(at):
                yield at, value.key
            at += 1


def _returned(file: JsFile, function: Function) -> list[range]:
    if file.code(function.body.start) != "{":
        return [function.body]
    return [file.expression(at + 1) for at in function.body if file.code(at) in ("return", "yield")]


def _beside(file: JsFile, function: Function) -> Iterator[range]:
    """What a function with no name may be given: `LIST.map(f)`, `evaluate(f, VALUE)` and `(f)(VALUE)`."""
    opener = file.parents[function.whole.start]
    if file.code(opener) != "(":
        return
    yield from (item for item in file.items(opener) if function.whole.start not in item)
    if file.code(after := file.at(opener).closed_at + 1) == "(":
        yield from file.items(after)
    start = end = opener - 2
    while file.code(start) in (".", "(", "["):
        start -= 1
        if file.code(start) in (")", "]"):
            start = file.parents[start]
        elif file.code(start - 1) == ".":
            start -= 1
        else:
            start += file.at(start).kind != "name"
            break
    if file.code(end) == ".":
        yield range(start, end)
