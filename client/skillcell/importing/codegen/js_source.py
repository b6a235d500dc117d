"""Reading a JavaScript or TypeScript source, which is never run here."""

from collections.abc import Iterator

from skillcell.importing.codegen.chains import (
    FIXTURES,
    LOCAL_ONLY,
    MODULE,
    CallChain,
    CannotWork,
    ChainCall,
    ChainLink,
    ReadSource,
)
from skillcell.importing.codegen.js_tokens import JsToken, tokens_of

API_MODULES = ("playwright", "playwright-core", "playwright/test", "@playwright/test")
_BUILT_IN = ("assert", "buffer", "crypto", "fs", "os", "path", "process", "timers", "url", "util")
_LOCAL_MODULES = ("child_process", "net", "http", "https", "readline")
_NOTHING = JsToken("other", "", 0)
_MAX_IMPORT_TOKENS = 200


def read_js(text: str) -> ReadSource:
    return _JsReader(tokens_of(text)).read()


class _JsReader:
    def __init__(self, tokens: list[JsToken]) -> None:
        self._tokens = tokens
        self._found = ReadSource(strings=[token.text for token in tokens if token.kind == "string"])
        self._test_names: set[str] = set()

    def read(self) -> ReadSource:
        for at, token in enumerate(self._tokens):
            if token.kind != "name" or self._at(at - 1).code == ".":
                continue
            if token.text in ("import", "require") and self._at(at + 1).code != ".":
                self._read_import(at)
            elif token.text == "fetch" and self._at(at + 1).code == "(":
                raise CannotWork.at(token.line, "fetch", LOCAL_ONLY)
            elif token.text != "await":
                if token.text in self._test_names and self._at(at + 1).code == "(":
                    self._read_test(at + 1)
                self._found.chains.append(CallChain(token.text, list(self._links(at + 1)), self._binds(at)))
        return self._found

    def _at(self, position: int) -> JsToken:
        return self._tokens[position] if 0 <= position < len(self._tokens) else _NOTHING

    def _binds(self, at: int) -> str:
        at -= self._at(at - 1).code == "await"
        if self._at(at - 1).code != "=" or self._at(at - 3).code == ".":
            return ""
        has_type = self._at(at - 3).code == ":" and self._at(at - 5).code in ("const", "let", "var")
        return self._at(at - 4 if has_type else at - 2).code

    def _links(self, at: int) -> Iterator[ChainLink]:
        while True:
            token = self._at(at)
            if token.code == "." and self._at(at + 1).kind == "name":
                name, at = self._at(at + 1).text, at + 2
            elif token.code == "(":
                name = "()"
            else:
                return
            if self._at(at).code == "(":
                yield ChainLink(name, token.line, self._call(at))
                at = self._at(at).closed_at + 1
            else:
                yield ChainLink(name, token.line)

    def _items(self, opener: int) -> Iterator[range]:
        """What stands between the commas within a pair of brackets."""
        start = at = opener + 1
        while at <= (end := self._at(opener).closed_at):
            if at == end or self._at(at).code == ",":
                if at > start:
                    yield range(start, at)
                start = at + 1
            at = (self._at(at).closed_at or at) + 1

    def _keys(self, opener: int) -> list[str]:
        return [self._at(item[0]).text for item in self._items(opener) if self._at(item[0]).code != "..."]

    def _call(self, opener: int) -> ChainCall:
        if not (items := list(self._items(opener))):
            return ChainCall()
        first = self._at(items[0][0])
        return ChainCall(
            first.text if first.kind == "string" and len(items[0]) == 1 else None,
            self._keys(items[-1][0]) if self._at(items[-1][0]).code == "{" else (),
            first.code == "[" and len(items[0]) == 2,
        )

    def _read_test(self, opener: int) -> None:
        title, line = self._call(opener).first, self._at(opener).line
        if title is None or title in self._found.tests:
            raise CannotWork.at(line, "a test whose title is computed or repeated")
        self._found.tests.append(title)
        body = list(self._items(opener))[-1]
        start = next((at for at in body[:4] if self._at(at).code == "("), None)
        if start is None:
            return
        parameters = list(self._items(start))
        if len(parameters) > 1:
            raise CannotWork.at(line, self._at(parameters[1][0]).text)
        for fixture in self._keys(start + 1) if self._at(start + 1).code == "{" else ():
            if fixture not in FIXTURES:
                raise CannotWork.at(line, f"the fixture {fixture}")

    def _read_import(self, at: int) -> None:
        line = self._at(at).line
        if self._at(at + 1).code == "(":
            if self._is_api(self._call(at + 1).first or "a computed name", line):
                links = list(self._links(self._at(at + 1).closed_at + 1))
                self._found.chains.append(CallChain(MODULE, links, self._binds(at)))
                at -= self._at(at - 1).code == "await"
                earlier = range(at - 3, max(at - _MAX_IMPORT_TOKENS, 0), -1)
                if opener := next((one for one in earlier if self._at(one).closed_at == at - 2), None):
                    self._read_names(opener)
            return
        words = range(at + 1, at + _MAX_IMPORT_TOKENS)
        end = next((one for one in words if self._at(one).kind == "string"), None)
        if end is None or self._at(at + 1).code in ("type", ":"):
            return
        if not self._is_api(self._at(end).text, line):
            return
        if opener := next((one for one in range(at, end) if self._at(one).code == "{"), None):
            self._read_names(opener)
        if self._at(at + 1).code == "*":
            self._found.chains.append(CallChain(MODULE, binds=self._at(at + 3).text))
        elif self._at(at + 1).kind == "name" and self._at(end).text.endswith("test"):
            self._bind("test", self._at(at + 1))
        elif self._at(at + 1).kind == "name":
            self._found.chains.append(CallChain(MODULE, binds=self._at(at + 1).text))

    def _read_names(self, opener: int) -> None:
        for item in self._items(opener):
            if self._at(item[0]).code != "type":
                self._bind(self._at(item[0]).text, self._at(item[-1]))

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
