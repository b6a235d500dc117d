"""Reading a JavaScript or TypeScript source, which is never run here."""

from bisect import bisect_left
from collections.abc import Iterator

from skillcell.importing.codegen.chains import (
    FIXTURES,
    LOCAL_ONLY,
    MODULE,
    CallChain,
    ChainCall,
    ChainLink,
    ReadSource,
    SourceFunction,
)
from skillcell.importing.draft import CannotWork
from skillcell.importing.javascript.declarations import Function, JsFile
from skillcell.importing.javascript.tokens import JsToken, tokens_of

API_MODULES = ("playwright", "playwright-core", "playwright/test", "@playwright/test")
_BUILT_IN = ("assert", "buffer", "crypto", "fs", "os", "path", "process", "timers", "url", "util")
_LOCAL_MODULES = ("child_process", "net", "http", "https", "readline")
_MAX_IMPORT_TOKENS = 200


def read_js(text: str) -> ReadSource:
    return _JsReader(tokens_of(text)).read()


class _JsReader(JsFile):
    def __init__(self, tokens: list[JsToken]) -> None:
        super().__init__(tokens)
        self._found = ReadSource(strings=[token.text for token in tokens if token.kind == "string"])
        self._test_names: set[str] = set()
        self._starts: list[int] = []  # of the chains

    def read(self) -> ReadSource:
        taken_apart = {
            value.span.start + (self.code(value.span.start) == "await"): at for at, value in self.patterns
        }
        for at, token in enumerate(self.tokens):
            if token.kind != "name" or self.at(at - 1).code == ".":
                continue
            if token.text in ("import", "require") and self.at(at + 1).code != ".":
                self._read_import(at)
            elif token.text == "fetch" and self.is_use(at) and not self.variable("fetch", at):
                raise CannotWork.at(token.line, "fetch", LOCAL_ONLY)
            elif token.text != "await":
                if token.text in self._test_names and self.at(at + 1).code == "(":
                    self._read_test(at + 1)
                self._found.chains.append(
                    chain := CallChain(token.text, list(self._links(at + 1)), self._binds(at))
                )
                if at in taken_apart:
                    self._found.chains += self._parts_of(chain, taken_apart[at])
            self._starts += [at] * (len(self._found.chains) - len(self._starts))
        self._found.functions = {one.name: self._function(one) for one in self.functions.values() if one.name}
        return self._found

    def _parts_of(self, whole: CallChain, pattern: int) -> Iterator[CallChain]:
        """`const { mouse: m } = page` as `const m = page.mouse`."""
        for item in self.items(pattern):
            if (key := self.at(item.start)).kind != "sign":
                variable = self.code(item.start + 2) if self.code(item.start + 1) == ":" else key.text
                yield CallChain(whole.root, [*whole.links, ChainLink(key.text, key.line)], variable)

    def _function(self, function: Function) -> SourceFunction:
        names = [
            f"<{n}>" if self.code(at) == "{" else self.code(at)
            for n, (at, *_) in enumerate(function.parameters)
        ]
        parts = [
            chain
            for name, item in zip(names, function.parameters, strict=True)
            if self.code(item.start) == "{"
            for chain in self._parts_of(CallChain(name), item.start)
        ]
        first, last = (bisect_left(self._starts, at) for at in (function.body.start, function.body.stop))
        return SourceFunction(names, parts + self._found.chains[first:last])

    def _binds(self, at: int) -> str:
        at -= self.at(at - 1).code == "await"
        if self.at(at - 1).code != "=" or self.at(at - 3).code == ".":
            return ""
        has_type = self.at(at - 3).code == ":" and self.at(at - 5).code in ("const", "let", "var")
        return self.at(at - 4 if has_type else at - 2).code

    def _links(self, at: int, *, is_argument: bool = False) -> Iterator[ChainLink]:
        while True:
            token = self.at(at)
            if token.code == "." and self.at(at + 1).kind == "name":
                name, at = self.at(at + 1).text, at + 2
            elif token.code == "[" and not token.in_template and (key := self.constant_in(at)):
                name, at = key, token.closed_at + 1
            elif token.code == "(":
                name = "()"
            else:
                return
            if self.at(at).code == "(":
                yield ChainLink(name, token.line, self._call(at, with_arguments=not is_argument))
                at = self.at(at).closed_at + 1
            else:
                yield ChainLink(name, token.line)

    def _keys(self, opener: int) -> list[str]:
        return [self.at(item[0]).text for item in self.items(opener) if self.at(item[0]).code != "..."]

    def _call(self, opener: int, *, with_arguments: bool = False) -> ChainCall:
        if not (items := list(self.items(opener))):
            return ChainCall()
        first = self.at(items[0][0])
        return ChainCall(
            first.text if first.kind == "string" and len(items[0]) == 1 else None,
            self._keys(items[-1][0]) if self.at(items[-1][0]).code == "{" else (),
            first.code == "[" and len(items[0]) == 2,
            {
                position: CallChain(
                    self.code(item.start), list(self._links(item.start + 1, is_argument=True))
                )
                for position, item in enumerate(items)
                if with_arguments and self.is_use(item.start)
            },
        )

    def _read_test(self, opener: int) -> None:
        title, line = self._call(opener).first, self.at(opener).line
        if title is None or title in self._found.tests:
            raise CannotWork.at(line, "a test whose title is computed or repeated")
        self._found.tests.append(title)
        body = list(self.items(opener))[-1]
        start = next((at for at in body[:4] if self.at(at).code == "("), None)
        if start is None:
            return
        parameters = list(self.items(start))
        if len(parameters) > 1:
            raise CannotWork.at(line, self.at(parameters[1][0]).text)
        for fixture in self._keys(start + 1) if self.at(start + 1).code == "{" else ():
            if fixture not in FIXTURES:
                raise CannotWork.at(line, f"the fixture {fixture}")

    def _read_import(self, at: int) -> None:
        line = self.at(at).line
        if self.at(at + 1).code == "(":
            if self._is_api(self._call(at + 1).first or "a computed name", line):
                links = list(self._links(self.at(at + 1).closed_at + 1))
                self._found.chains.append(CallChain(MODULE, links, self._binds(at)))
                at -= self.at(at - 1).code == "await"
                earlier = range(at - 3, max(at - _MAX_IMPORT_TOKENS, 0), -1)
                if opener := next((one for one in earlier if self.at(one).closed_at == at - 2), None):
                    self._read_names(opener)
            return
        words = range(at + 1, at + _MAX_IMPORT_TOKENS)
        end = next((one for one in words if self.at(one).kind == "string"), None)
        if end is None or self.at(at + 1).code in ("type", ":"):
            return
        if not self._is_api(self.at(end).text, line):
            return
        if opener := next((one for one in range(at, end) if self.at(one).code == "{"), None):
            self._read_names(opener)
        if self.at(at + 1).code == "*":
            self._found.chains.append(CallChain(MODULE, binds=self.at(at + 3).text))
        elif self.at(at + 1).kind == "name" and self.at(end).text.endswith("test"):
            self._bind("test", self.at(at + 1))
        elif self.at(at + 1).kind == "name":
            self._found.chains.append(CallChain(MODULE, binds=self.at(at + 1).text))

    def _read_names(self, opener: int) -> None:
        for item in self.items(opener):
            if self.at(item[0]).code != "type":
                self._bind(self.at(item[0]).text, self.at(item[-1]))

    def _bind(self, name: str, variable: JsToken) -> None:
        self._found.chains.append(CallChain(MODULE, [ChainLink(name, variable.line)], variable.text))
        if name == "test":
            self._test_names.add(variable.text)

    @staticmethod
    def _is_api(module: str, line: int) -> bool:
        name = module.removeprefix("node:").partition("/")[0]
        if name in _LOCAL_MODULES:
            raise CannotWork.at(line, module, LOCAL_ONLY)
        if module not in API_MODULES and name not in _BUILT_IN:
            raise CannotWork.at(line, f"the module {module}", "which a cell does not have")
        return module in API_MODULES
