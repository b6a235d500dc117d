"""The files that a JavaScript source imports, found without running it."""

import os
import posixpath
import re

from skillcell.importing.project import SourceFile, UnusableFile

MAX_HELPERS = 200
_RELATIVE_IMPORT = re.compile(r"""\b(?:from|import|require)\s*(?:\(\s*)?["'](\.\.?/[^"'\n]*)["']""")
_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".json")


def helpers_of(source: SourceFile) -> list[SourceFile]:
    """Raises UnusableFile with a whole clause. An import of a missing file is left for the cell to report."""
    found, waiting = {source.path: source}, [source]
    while waiting:
        file = waiting.pop()
        for specifier in _RELATIVE_IMPORT.findall(file.text):
            try:
                path = _resolve(file, specifier)
                if path and path not in found:
                    found[path] = source.project.read(path)
                    waiting.append(found[path])
            except UnusableFile as problem:
                raise UnusableFile(f"it imports {specifier[:200]}, which {problem}") from None
            if len(found) > MAX_HELPERS + 1:
                raise UnusableFile(f"it imports over {MAX_HELPERS} files")
    return [found[path] for path in sorted(found) if path != source.path]


def _resolve(file: SourceFile, specifier: str) -> str | None:
    path = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), specifier))
    if file.project.is_one_file:
        raise UnusableFile("is in no repository or package (to take helpers from its folder, import that)")
    if path.split("/")[0] == "..":
        raise UnusableFile("is outside the source's project")
    # TypeScript names a helper by the file that it will be compiled to.
    for name in (path, re.sub(r"\.js$", ".ts", path), f"{path}.js", f"{path}.ts", f"{path}/index.js"):
        if os.path.lexists(place := file.project.root / name) and not place.is_dir():
            if not name.endswith(_SUFFIXES):
                raise UnusableFile("is neither a script nor JSON")
            return name
    return None
