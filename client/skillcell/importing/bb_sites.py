"""epiral/bb-sites: one function that runs in the page, under a `/* @meta {...} */` comment."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from skillcell.hosts import normalize_host
from skillcell.importing.adapter_files import adapter_files
from skillcell.importing.draft import CannotWork, ImportDraft, ImportRefusal, RunInCell, place_of
from skillcell.importing.javascript.addresses import addresses_of
from skillcell.importing.javascript.declarations import JsFile
from skillcell.importing.javascript.page_code import with_page_code
from skillcell.importing.javascript.program import JsProgram
from skillcell.importing.project import SourceFile
from skillcell.importing.sites import divide, home_page, with_start_argument
from skillcell.skills.manifest import Argument

_META_START = re.compile(r"/\*\s*@meta\s*(?=\{)")
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(//|/?\*).*")
_FUNCTION = re.compile(r"(async\s*)?(function\b|\(|\w+\s*=>)")
_GLOBALS = ("window", "globalThis", "self")
_REQUEST = re.compile(r"\b(fetch|XMLHttpRequest)\b")
_OWN_ADDRESS = re.compile(r"\blocation\.(href|pathname|search)\b(?!\s*=[^=])")


class BbSites:
    title = "a bb-sites adapter"

    def recognises(self, source: SourceFile) -> bool:
        return source.path.endswith(".js") and _META_START.search(source.text) is not None

    def convert(
        self, sources: Sequence[SourceFile], hosts: Sequence[str], run_in_cell: RunInCell
    ) -> Iterator[ImportDraft | ImportRefusal]:
        for source in sources:
            try:
                yield _draft(source, hosts)
            except (ValueError, CannotWork) as error:
                yield ImportRefusal(source, str(error))


def _draft(source: SourceFile, given_hosts: Sequence[str]) -> ImportDraft:
    before, rest = _META_START.split(source.text, maxsplit=1)
    block, _, after = rest.partition("*/")
    try:
        meta = json.loads(block)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its @meta block is not JSON: {error}") from None
    code = _COMMENT_LINE.sub("", before + after).strip()
    if not _FUNCTION.match(code):
        raise ValueError("no function follows its @meta block")
    file = with_page_code(source.text)
    if call := next(_unsupported(file), None):
        raise ValueError(f"{call} is not supported")
    if domain := meta.get("domain"):
        domain = normalize_host(str(domain))
    elif not given_hosts:
        raise ValueError("its @meta block has no `domain`, so give one with --host")
    hosts, resources = divide(
        [domain or given_hosts[0], *given_hosts], (), addresses_of(JsProgram(file)).asked
    )
    args = _arguments(meta.get("args") or {})
    facts = {
        "file": place_of(source),
        "start": home_page(hosts[0]),
        "reachable": hosts + resources,
        "args": [argument.name for argument in args],
    }
    looks_at_address, only_reads_page = bool(_OWN_ADDRESS.search(code)), not _REQUEST.search(code)
    if looks_at_address or only_reads_page:
        args = with_start_argument(args, required=looks_at_address and only_reads_page)
    return ImportDraft(
        source=source,
        name=str(meta.get("name") or source.path.removesuffix(".js")),
        description=str(meta.get("description") or ""),
        hosts=hosts,
        access="script",
        language="typescript",
        files=adapter_files("bb-sites", "run", facts),
        args=args,
        fields={"resources": resources} if resources else {},
        notes=["It runs signed out, unless you run it with --profile."],
    )


def _unsupported(file: JsFile) -> Iterator[str]:
    """Any use of these globals, since a variable or a helper may be given one and call it."""
    for at, token in enumerate(file.tokens):
        name, after = token.code, at + 1
        if name in _GLOBALS and file.code(after) == "[":
            name, after = file.constant_in(after) or "", file.at(after).closed_at + 1
        elif name in _GLOBALS and file.code(after) == ".":
            name, after = file.code(at + 2), at + 3
        elif not file.is_use(at) or file.variable(name, at):
            continue
        if file.code(at - 1) == "typeof":
            continue
        if name == "WebSocket":
            yield "new WebSocket"
        elif name == "bb":
            yield f"bb.{file.code(after + 1)}" if file.code(after) == "." else "bb"
        elif name == token.code == "require" and re.match("[a-z]", file.constant_in(after) or ""):
            yield name


def _arguments(specs: Any) -> list[Argument]:
    """An adapter takes every value as text, and has its defaults in its code."""
    if not isinstance(specs, dict):
        raise ValueError("`args` in its @meta block is not an object")
    described = {n: spec if isinstance(spec, dict) else {"description": spec} for n, spec in specs.items()}
    return [
        Argument(name, str(spec.get("description") or ""), required=spec.get("required") is True)
        for name, spec in described.items()
    ]
