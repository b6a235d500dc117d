"""How the guest gets into a cell: a few lines on the command line read the rest from the stream."""

import marshal
from importlib.resources import files
from importlib.util import MAGIC_NUMBER

# Each module comes after those that it imports.
MODULES = (
    "frames", "stream", "kernel", "seccomp", "lockdown", "landlock", "network", "canary", "files", "requests",
    "relay", "processes", "libraries", "python", "bun", "script", "forker", "cleaning", "main",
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
magic, modules = marshal.loads(read(int.from_bytes(read(4), "big")))
package = sys.modules["_guest"] = type(sys)("_guest")
package.__path__ = []
for name, source, code in modules:
    module = sys.modules["_guest." + name] = type(sys)("_guest." + name)
    module.__package__ = "_guest"
    exec(marshal.loads(code) if magic == MAGIC_NUMBER else source, vars(module))
module.main()
"""


def guest_bundle() -> bytes:
    """The guest as BOOTSTRAP reads it: byte code for a Python like ours, and source for any other."""
    modules = []
    for name in MODULES:
        source = files("skillcell_runner.guest").joinpath(f"{name}.py").read_text(encoding="utf-8")
        modules.append((name, source, marshal.dumps(compile(source, f"<guest {name}>", "exec"))))
    bundle = marshal.dumps((MAGIC_NUMBER, modules), 4)
    return len(bundle).to_bytes(4) + bundle
