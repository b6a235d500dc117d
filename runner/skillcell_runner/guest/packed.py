"""Importing the standard library from one file of byte code, which the cell image holds.

On an image's layers, finding and opening a hundred small files costs more than running them.
"""

import marshal
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType

PACK = "/usr/local/lib/skillcell-start.marshal"


class PackedLoader(SourceFileLoader):
    code = b""

    def get_code(self, fullname: str) -> CodeType | None:
        code, self.code = self.code, b""
        return marshal.loads(code) if code else super().get_code(fullname)


class PackedFinder:
    def __init__(self, modules: dict[str, tuple[str, bytes]]) -> None:
        self._modules = modules

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        path, code = self._modules[name]
        loader = PackedLoader(name, path)
        loader.code = code
        spec = ModuleSpec(name, loader, origin=path)
        spec.has_location = True
        if path.endswith("/__init__.py"):
            spec.submodule_search_locations = [path.rpartition("/")[0]]
        return spec


def start() -> None:
    try:
        with open(PACK, "rb", buffering=0) as file:
            version, modules = marshal.loads(file.readall())
    except FileNotFoundError:  # A bubblewrap cell, or an operator's own image.
        return
    if version == sys.version:
        sys.meta_path.insert(0, PackedFinder(modules))


def stop() -> None:
    """Before a skill runs, so that its own modules come first."""
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, PackedFinder)]
