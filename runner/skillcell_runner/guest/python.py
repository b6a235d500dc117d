"""Running a Python skill in a fork of the guest, as `python script.py` would run it."""

import atexit
import builtins
import gc
import importlib.machinery
import io
import json
import marshal
import os
import signal
import socket
import sys
import time
from _frozen_importlib_external import MAGIC_NUMBER, cache_from_source
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType, ModuleType
from typing import Any

from .files import LIBRARY, SCRATCH, SKILL, place
from .libraries import add_vendored

Modules = list[tuple[str, bytes, bytes]]  # The path, source and byte code of each.

# What the SDK and nearly every skill import. The server names more, from what recent skills imported.
PRELOADED = ("__future__", "json", "pathlib", "re", "socket", "typing", "urllib.parse")
# A skill's own email.py or random.py must not break these, whether or not they were imported ahead.
SHIELDED = [
    "base64",
    "datetime",
    "encodings.idna",
    "http.client",
    "selectolax.lexbor",
    "threading",
    "traceback",
]
# http.client and urllib import these, which load OpenSSL and are of little use without a network.
PUT_OFF = ("ssl", "hashlib")
UNCHECKED_BYTE_CODE = (1).to_bytes(4, "little") + bytes(8)  # A .pyc header's flags and hash.
# The first use of each part of the compiler reads it from the image, which a run should not wait for.
USUAL_SYNTAX = b"""
from typing import Any
class A:
    def a(self, b: dict[str, Any] | None = None) -> None:
        for c in [d.e("f")["g"] for d in b if not d]:
            try:
                print({"h": len(c) + 1.5}, f"{c}", i=(c, True))
            except ValueError as j:
                raise SystemExit(1) from j
"""
COMPILED: dict[tuple[bytes, str], CodeType] = {}  # By source and path.


def provide(code_fits: bool, expected: Modules, library: Modules) -> None:
    """The library goes in files, so that a Python which a script starts can import it too."""
    for path, source, code in library:
        place(f"lib/{path}", memoryview(source))
        if code_fits:
            cached = cache_from_source(f"lib/{path}")
            place(cached, memoryview(MAGIC_NUMBER + UNCHECKED_BYTE_CODE + code))
    sys.path += [LIBRARY] if library else []
    if code_fits:
        COMPILED.update({(source, f"{SKILL}/{path}"): marshal.loads(code) for path, source, code in expected})
    else:
        compile_ahead({f"{SKILL}/{path}": source for path, source, _ in expected})
    loader: Any = importlib.machinery.SourceFileLoader
    compile_now = loader.source_to_code

    def source_to_code(self: object, data: object, path: str, *more: object, **options: object) -> object:
        ahead = COMPILED.pop((data, path), None) if isinstance(data, bytes) else None
        return ahead or compile_now(self, data, path, *more, **options)

    loader.source_to_code = source_to_code


def preload(wanted: list[str]) -> None:
    stand_ins = {name: ModuleType(name) for name in PUT_OFF if name not in (*wanted, *sys.modules)}
    sys.modules.update(stand_ins)
    for name in (*PRELOADED, *wanted):
        with suppress(ImportError):  # A skill that needs the module gets the error from its own import.
            __import__(name)
    for name, stand_in in stand_ins.items():
        del sys.modules[name]
        vars(stand_in)["__getattr__"] = partial(_from_real_module, name)


def _from_real_module(module: str, name: str) -> object:
    return getattr(__import__(module), name)


def compile_ahead(expected: dict[str, bytes]) -> None:
    """Compile modules that a skill is likely to carry. One is used only for the very same path and bytes."""
    for path, source in expected.items():
        if (source, path) not in COMPILED:
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):  # The script hears of it.
                COMPILED[source, path] = compile(source, path, "exec", dont_inherit=True)


def warm_up() -> None:
    """Do once what most scripts do. A fork pays for each page of memory that it is the first to touch."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\n{}")
        body = json.dumps({"a": ["b"]}).encode()
        if client := sys.modules.get("http.client"):
            connection = client.HTTPConnection(*socket.getaddrinfo("127.0.0.1", 80)[0][4][:2])
            connection.sock = ours
            connection.request("POST", "/", body, {"Content-Type": "text/plain"})
            body = connection.getresponse().read()
        else:
            ours.makefile("rb").readline()
        json.dumps([json.loads(body)], ensure_ascii=False, indent=2)
    if request := sys.modules.get("urllib.request"):
        request.Request("http://127.0.0.1:80/", body, {"Content-Type": "text/plain"})
        request.OpenerDirector().add_handler(request.HTTPHandler())
    importlib.machinery.PathFinder.find_spec("nothing", [SCRATCH])
    sys.path_importer_cache.pop(SCRATCH, None)
    exec(compile(USUAL_SYNTAX, "warm-up", "exec", dont_inherit=True), {})
    time.tzset()
    gc.freeze()


def run(test: bool, argv: list[str], environment: dict[str, str], out_of_memory: Callable[[], None]) -> int:
    """Return the exit status."""
    path = f"{SKILL}/{'test_script' if test else 'script'}.py"
    _reset_interpreter([path, *argv], environment)
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=path, __builtins__=builtins)
    status = 0
    try:
        add_vendored()
        if test:
            status = _run_tests()
        else:
            with open(path, "rb") as file:
                source = file.read()
            code = COMPILED.get((source, path)) or compile(source, path, "exec", dont_inherit=True)
            exec(code, vars(main))
    except SystemExit as leaving:
        if isinstance(leaving.code, int | None):
            status = (leaving.code or 0) & 0xFF
        else:
            status = 1
            print(leaving.code, file=sys.stderr)
    except BaseException as error:
        status = 1
        if isinstance(error, MemoryError):
            out_of_memory()
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # Hide this frame.
        sys.excepthook(type(error), error, error.__traceback__)
    _finish(main)
    return status


def _reset_interpreter(argv: list[str], environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = argv
    # What the skill carries comes before what the guest happens to have imported.
    carried = {name.removesuffix(".py") for name in os.listdir(SKILL) if _is_importable(f"{SKILL}/{name}")}
    carried -= set(sys.builtin_module_names)
    if carried & sys.stdlib_module_names:
        preload(SHIELDED)
    sys.path.insert(0, SKILL)
    for name in [name for name in sys.modules if name.partition(".")[0] in carried]:
        del sys.modules[name]


def _is_importable(path: str) -> bool:
    return path.endswith(".py") or os.path.exists(f"{path}/__init__.py")


def _finish(main: ModuleType) -> None:
    """What a script can notice of Python's shutdown, without the cost of taking the interpreter apart."""
    if wait_for_threads := getattr(sys.modules.get("threading"), "_shutdown", None):
        wait_for_threads()
    atexit._run_exitfuncs()
    for name in reversed([name for name in vars(main) if not name.startswith("__")]):
        vars(main)[name] = None
    # The guest froze its own objects, so these are the script's.
    files = [item for item in gc.get_objects() if issubclass(type(item), io.IOBase)]
    for file in (*files, sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(Exception):
            file.flush()  # type: ignore[union-attr]


def _run_tests() -> int:
    import unittest

    class Named(unittest.FunctionTestCase):
        def __str__(self) -> str:
            return self.id()

    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    module = __import__("test_script")
    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    for name, value in vars(module).items():
        if name.startswith("test") and isinstance(value, FunctionType):
            suite.addTest(Named(_plain_test(name, value)))
        elif name.startswith("Test") and isinstance(value, type) and not issubclass(value, unittest.TestCase):
            for method in dir(value):
                if method.startswith("test") and callable(getattr(value, method)):
                    suite.addTest(
                        Named(_plain_test(f"{name}.{method}", partial(_call_method, value, method)))
                    )
    if not suite.countTestCases():
        print("test_script.py has no tests. Add a test_* function or a unittest case.", file=sys.stderr)
        return 1
    return 0 if unittest.TextTestRunner(verbosity=2).run(suite).wasSuccessful() else 1


def _plain_test(name: str, function: Callable[[], object]) -> Callable[[], None]:
    def test() -> None:
        _run_to_end(function())

    test.__name__ = name
    return test


def _call_method(kind: type, name: str) -> None:
    """As pytest does: on a new instance, between its set-up and tear-down."""
    instance = kind()
    method = getattr(instance, name)

    def call_hook(hook_name: str) -> None:
        if hook := getattr(instance, hook_name, None):
            hook(*[method][: hook.__code__.co_argcount - 1])

    call_hook("setup_method")
    try:
        _run_to_end(method())
    finally:
        call_hook("teardown_method")


def _run_to_end(result: object) -> None:
    """Calling a coroutine or generator function runs none of it, which must not count as a pass."""
    if isinstance(result, CoroutineType):
        import asyncio

        asyncio.run(result)
    elif isinstance(result, GeneratorType | AsyncGeneratorType):
        raise TypeError("a test must not yield")


def report_crash() -> None:
    with suppress(Exception):
        sys.__excepthook__(*sys.exc_info())
        sys.stderr.flush()
