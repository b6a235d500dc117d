"""Playwright scripts as a kind of import. A file of tests gives a skill for each test."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath

from skillcell.importing.adapter_files import module_files
from skillcell.importing.codegen.api import API
from skillcell.importing.codegen.checking import ScriptNeeds, needs_of
from skillcell.importing.codegen.js_source import API_MODULES, read_js
from skillcell.importing.codegen.python_source import read_python
from skillcell.importing.draft import CannotWork, ImportDraft, ImportRefusal, RunInCell, place_of
from skillcell.importing.project import SourceFile
from skillcell.skills.folder import SCRIPTS, Language

_PYTHON_IMPORT = re.compile(r"(?m)^[ \t]*(from|import) playwright\b")
_JS_IMPORT = re.compile(rf"""\b(from |(require|import)\()["']({"|".join(API_MODULES)})["']""")
_MAX_TESTS = 200
_PYTHON_SCRIPT = """\
from _adapter.launching import run_source
from _lib.browse_client import BrowseError, browse, emit

emit(run_source(browse.command, BrowseError, {source!a}, test={test!a}))
"""
_BUN_SCRIPT = """\
import {{ runSource }} from "./_adapter/launching";

await runSource({source}, {test});
"""


class PlaywrightScripts:
    title = "a Playwright script"

    def recognises(self, source: SourceFile) -> bool:
        if PurePosixPath(source.path).name.startswith("playwright.config."):
            return False
        return bool((_PYTHON_IMPORT if source.path.endswith(".py") else _JS_IMPORT).search(source.text))

    def convert(
        self, sources: Sequence[SourceFile], hosts: Sequence[str], run_in_cell: RunInCell
    ) -> Iterable[ImportDraft | ImportRefusal]:
        for source in sources:
            try:
                yield from _drafts(source)
            except CannotWork as problem:
                yield ImportRefusal(source, str(problem))


def _drafts(source: SourceFile) -> Iterator[ImportDraft]:
    language: Language = "python" if source.path.endswith(".py") else "typescript"
    read = read_python(source.content) if language == "python" else read_js(source.text)
    needs, file = needs_of(read), PurePosixPath(source.path).name
    if len(read.tests) > _MAX_TESTS:
        raise CannotWork(f"it has over {_MAX_TESTS} tests")
    stem = file.partition(".")[0].removeprefix("test_")
    tests: Sequence[str | None] = read.tests or [None]
    for test in tests:
        if language == "python":
            script = _PYTHON_SCRIPT.format(source=place_of(source), test=test)
        else:
            script = _BUN_SCRIPT.format(source=json.dumps(place_of(source)), test=json.dumps(test))
        title = test.removeprefix("test_") if test and len(tests) > 1 else ""
        yield ImportDraft(
            source,
            name=f"{stem} {title}",
            description=f"The steps of {file}" + f": {title}" * bool(title),
            hosts=needs.hosts,
            access="write" if needs.acts else "read",
            language=language,
            files={SCRIPTS[language]: script.encode(), **_adapter(language)},
            notes=list(_notes(needs)),
        )


def _notes(needs: ScriptNeeds) -> Iterator[str]:
    if needs.uploads:
        yield f"It uploads {', '.join(dict.fromkeys(needs.uploads))}: run it with --input FILE."
    if needs.downloads:
        yield "It downloads files: run it with --out DIR to keep them."
    if needs.may_leave_hosts:
        yield "It uses a frame or a pop-up. If that is on another site, import it with --host."


@cache
def _adapter(language: Language) -> dict[str, bytes]:
    folder = files(__package__) / ("python_adapter" if language == "python" else "bun_adapter")
    table = {kind: {name: one.options for name, one in members.items()} for kind, members in API.items()}
    found = {f"_adapter/{file.name}": file.read_bytes() for file in folder.iterdir() if file.is_file()}
    if language == "typescript":
        found |= module_files("source-process")
    return found | {"_adapter/api.json": json.dumps(table).encode()}
