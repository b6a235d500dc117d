"""How the guest gets into a cell: a few lines on the command line read the rest from the stream."""

import marshal
from collections.abc import Mapping
from importlib.resources import files
from importlib.util import MAGIC_NUMBER

from skillcell_runner.guest.files import LIBRARY, SKILL

# Each module comes after those that it imports.
MODULES = (
    "packed", "frames", "stream", "kernel", "seccomp", "lockdown", "landlock", "network", "canary", "files",
    "requests", "relay", "processes", "libraries", "python", "bun", "script", "forker", "cleaning", "main",
)  # fmt: skip

# Isolated from the environment, writing no byte code, and UTF-8 whatever the locale.
PYTHON_FLAGS = ("-I", "-B", "-X", "utf8")

BOOTSTRAP = """\
import gc, marshal, os, sys
from _frozen_importlib_external import MAGIC_NUMBER
gc.disable()
def read(length):
    data = b""
    while len(data) < length:
        data += os.read(0, length - len(data)) or sys.exit()
    return data
magic, modules, expected, library = marshal.loads(read(int.from_bytes(read(4), "big")))
package = sys.modules["_guest"] = type(sys)("_guest")
package.__path__ = []
for name, source, code in modules:
    module = sys.modules["_guest." + name] = type(sys)("_guest." + name)
    module.__package__ = "_guest"
    exec(marshal.loads(code) if magic == MAGIC_NUMBER else source, vars(module))
    if name == "packed":
        module.start()
module.main(magic == MAGIC_NUMBER, expected, library)
"""


def guest_bundle(expected: Mapping[str, str], library: Mapping[str, str]) -> bytes:
    """The guest as BOOTSTRAP reads it: byte code for a Python like ours, and source for any other.

    `expected` is Python that many skills carry, and `library` is Python that all can import. Both by path.
    """
    guest = files("skillcell_runner.guest")
    sources = {name: guest.joinpath(f"{name}.py").read_text(encoding="utf-8") for name in MODULES}
    modules = [(name, source, _code(source, f"<guest {name}>")) for name, source in sources.items()]
    extras = (
        [(path, source.encode(), _code(source, f"{folder}/{path}")) for path, source in given.items()]
        for folder, given in ((SKILL, expected), (LIBRARY, library))
    )
    bundle = marshal.dumps((MAGIC_NUMBER, modules, *extras), 4)
    return len(bundle).to_bytes(4) + bundle


def _code(source: str, path: str) -> bytes:
    return marshal.dumps(compile(source, path, "exec", dont_inherit=True))
