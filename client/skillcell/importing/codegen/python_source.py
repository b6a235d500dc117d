"""Reading a Python source, which is parsed and never run."""

import ast
import sys
import warnings

from skillcell.importing.codegen.chains import (
    FIXTURES,
    LOCAL_ONLY,
    MODULE,
    PYTEST,
    CallChain,
    ChainCall,
    ChainLink,
    ReadSource,
    SourceFunction,
)
from skillcell.importing.draft import CannotWork

_API_MODULES = ("playwright.sync_api", "playwright.async_api")
_LOCAL_MODULES = ("subprocess", "socket", "webbrowser", "getpass", "smtplib", "urllib.request", "http.client")
_LOCAL_CALLS = ("input", "breakpoint", "os.system", "os.popen")
_OPTIONS_FIXTURE = "browser_context_args"


def read_python(content: bytes) -> ReadSource:
    reader = _PythonReader()
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(content)
        reader.visit(module)
    except SyntaxError as error:
        raise CannotWork(f"line {error.lineno} is not valid Python: {error.msg}") from None
    except (RecursionError, MemoryError, ValueError):
        raise CannotWork("it is nested too deeply, or is not text") from None
    if not any(link.name == "launch" for chain in reader.found.chains for link in chain.links):
        reader.read_tests(module)
    return reader.found


def _text(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _spelt_out(node: ast.expr) -> ast.expr:
    """`getattr(page, "pdf")` as `page.pdf`."""
    match node:
        case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(name)), *_]):
            return ast.copy_location(ast.Attribute(owner, name, ast.Load()), node)
    return node


class _PythonReader(ast.NodeVisitor):
    def __init__(self) -> None:
        self.found = ReadSource()

    def read_tests(self, module: ast.Module) -> None:
        for node in module.body:
            if isinstance(node, ast.ClassDef) and node.name.startswith("Test"):
                raise CannotWork.at(node.lineno, f"the test class {node.name}")
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                continue
            if node.name == _OPTIONS_FIXTURE:
                self._read_options(node)
            elif node.name.startswith("test"):
                if isinstance(node, ast.AsyncFunctionDef):
                    raise CannotWork.at(node.lineno, f"the async test {node.name}")
                for parameter in (*node.args.args, *node.args.kwonlyargs):
                    if parameter.arg not in (*FIXTURES, "playwright"):
                        raise CannotWork.at(node.lineno, f"the fixture {parameter.arg}")
                self.found.tests.append(node.name)
            elif node.decorator_list or node.name.startswith(("setup_", "teardown_")):
                raise CannotWork.at(node.lineno, f"the fixture {node.name}")

    def _read_options(self, fixture: ast.AST) -> None:
        for node in ast.walk(fixture):
            if isinstance(node, ast.Return) and isinstance(node.value, ast.Dict):
                options = [key for key in map(_text, node.value.keys) if key]
                link = ChainLink("new_page", node.lineno, ChainCall(options=options))
                self.found.chains.append(CallChain("browser", [link]))

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            if alias.name == "pytest" or (alias.name in _API_MODULES and alias.asname):
                root = PYTEST if alias.name == "pytest" else MODULE
                self.found.chains.append(CallChain(root, binds=alias.asname or alias.name))
            else:
                self._require_standard(alias.name, node.lineno)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            if module in (*_API_MODULES, "pytest"):
                root, link = PYTEST if module == "pytest" else MODULE, ChainLink(alias.name, node.lineno)
                self.found.chains.append(CallChain(root, [link], alias.asname or alias.name))
            else:
                self._require_standard(module, node.lineno)
                self._require_standard(f"{module}.{alias.name}", node.lineno)

    @staticmethod
    def _require_standard(module: str, line: int) -> None:
        if module in (*_LOCAL_MODULES, *_LOCAL_CALLS):
            raise CannotWork.at(line, module, LOCAL_ONLY)
        if module.partition(".")[0] not in sys.stdlib_module_names:
            raise CannotWork.at(line, f"the module {module}", "which is not in Python's standard library")

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        start = len(self.found.chains)
        self.generic_visit(node)
        names = [one.arg for one in (*node.args.posonlyargs, *node.args.args) if one.arg != "self"]
        self.found.functions[node.name] = SourceFunction(names, self.found.chains[start:])

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> None:
        self.visit_FunctionDef(node)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self.found.strings.append(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        target, value = node.targets[0], node.value
        if (
            isinstance(target, ast.Tuple)
            and isinstance(value, ast.Tuple)
            and len(target.elts) == len(value.elts)
        ):
            for one_target, one_value in zip(target.elts, value.elts, strict=True):
                self._read_chain(one_value, one_target)
        else:
            self._read_chain(value, target)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._read_chain(node.value, node.target)

    def visit_withitem(self, node: ast.withitem) -> None:
        self._read_chain(node.context_expr, node.optional_vars)

    def visit_Call(self, node: ast.Call) -> None:
        self._read_chain(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self._read_chain(node)

    def _read_chain(self, node: ast.expr, target: ast.expr | None = None) -> None:
        links: list[ChainLink] = []
        while isinstance(node := _spelt_out(node), ast.Call | ast.Attribute | ast.Await):
            if isinstance(node, ast.Call):
                call, line, node = self._read_call(node), node.lineno, _spelt_out(node.func)
                if isinstance(node, ast.Attribute):
                    links.append(ChainLink(node.attr, node.end_lineno or line, call))
                    node = node.value
                else:
                    links.append(ChainLink("()", line, call))
                continue
            if isinstance(node, ast.Attribute):
                links.append(ChainLink(node.attr, node.end_lineno or node.lineno))
            node = node.value
        links.reverse()
        root = node.id if isinstance(node, ast.Name) else ""
        if not root:
            self.visit(node)
        elif links and (called := f"{root}.{links[0].name}".removesuffix(".()")) in _LOCAL_CALLS:
            raise CannotWork.at(node.lineno, called, LOCAL_ONLY)
        if root in ("__import__", "importlib") and links and links[0].call and links[0].call.first:
            self._require_standard(links[0].call.first, node.lineno)
        self.found.chains.append(CallChain(root, links, target.id if isinstance(target, ast.Name) else ""))

    def _read_call(self, node: ast.Call) -> ChainCall:
        arguments: dict[int | str, CallChain] = {}
        given: list[tuple[int | str, ast.expr]] = [*enumerate(node.args)]
        for key, argument in given + [(keyword.arg or "", keyword.value) for keyword in node.keywords]:
            self._read_chain(argument)
            arguments[key] = self.found.chains[-1]
        named = (keyword.value for keyword in node.keywords if keyword.arg == "url")
        first = node.args[0] if node.args else next(named, None)
        options = [keyword.arg for keyword in node.keywords if keyword.arg]
        return ChainCall(_text(first), options, isinstance(first, ast.List) and not first.elts, arguments)
