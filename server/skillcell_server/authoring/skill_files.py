"""The files of a generated skill. Pure."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

import yaml

from skillcell.sdk import sdk_file
from skillcell.skills.folder import MANIFEST, REPLAY_HAR, SCRIPTS, TESTS
from skillcell_server.authoring.baseline import BASELINE, Baseline
from skillcell_server.authoring.manifest_rules import ManifestRules
from skillcell_server.authoring.program import Program
from skillcell_server.authoring.script import literal, write_script

DONE = {"done": True}
_IN_ERRORS_TOO = {"ok", "status", "message", "error", "errors", "code", "success"}


@dataclass(frozen=True)
class Facts:
    """What the manifest says beyond the program."""

    name: str
    description: str
    triggers: Sequence[str]
    hosts: Sequence[str]
    access: str
    login: str
    login_marker: str
    irreversible: bool
    changes_data: bool
    rules: ManifestRules
    has_rows: bool
    browser: bool = True
    over_http: str = ""  # The call that gives the script its `browse`, if it reads pages with no browser.


def skill_files(facts: Facts, program: Program, baseline: Baseline, har: bytes) -> dict[str, bytes]:
    fields = list(baseline.output["items"][0]) if facts.has_rows else None
    tests = _template("test_script").substitute(
        name=facts.name,
        replies="".join(_replies(program)),
        files=', [Path("sample.txt")]' * program.takes_all_files,
    )
    if fields or not any(action.is_output for action in program.actions):
        tests += _template("test_fields" if fields else "test_done").template
    if any(action.command.startswith("expect-") for action in program.actions):
        tests += _template("test_checks").template
    tests += _template("test_arguments").template if program.params else ""
    sdk_path, sdk = sdk_file("python")
    return {
        MANIFEST: "\n".join(
            [*_front_matter(facts, program, baseline.output), *_prose(facts, program, baseline.output)]
        ).encode(),
        SCRIPTS["python"]: write_script(program, facts.over_http).encode(),
        TESTS["python"]: tests.encode(),
        REPLAY_HAR: har,
        BASELINE: baseline.encode(),
        sdk_path: sdk,
    }


def _replies(program: Program) -> Iterator[str]:
    """Lines that give the tests' stand-in the replies that the script works on."""
    sent = {action.command: action.step for action in program.actions if action.step}
    if "first-value" in sent:
        yield '        browse.first_value.return_value = "1"\n'
    if addresses := [literal(a.step.url) for a in program.actions if a.command == "url" and a.step]:
        yield f"        browse.url.side_effect = [{', '.join(addresses)}]\n"
    if "js" in sent:
        yield '        browse.js.return_value = "{}"\n'


def _template(name: str) -> Template:
    return Template(files(__package__).joinpath("templates", f"{name}.py.in").read_text("utf-8"))


def _front_matter(facts: Facts, program: Program, output: Any) -> Iterator[str]:
    yield "---"
    yield f"name: {_scalar(facts.name)}"
    yield f"description: {_scalar(facts.description)}"
    yield from _listed("host", facts.hosts) if facts.hosts[1:] else [f"host: {_scalar(facts.hosts[0])}"]
    yield f"access: {facts.access}"
    yield from () if facts.browser else ["browser: false"]
    yield "source: skillify"
    for key, value in (("login", facts.login), ("login_marker", facts.login_marker)):
        if value:
            yield f"{key}: {_scalar(value)}"
    yield from (
        ("writes:", *(f"  - {line}" for line in facts.rules.writes)) if facts.rules.writes else ["writes: []"]
    )
    yield from _listed("resources", facts.rules.resources)
    yield from _listed("secrets", program.secrets)
    yield from _listed("triggers", facts.triggers)
    if program.params:
        yield "args:"
    for param in program.params:
        yield f"  - name: {_scalar(param.name)}"
        if param in program.private:
            yield "    required: true"
        elif facts.changes_data or param.value in program.inputs:
            # A forgotten argument must not send the recorded amount to the recorded person.
            yield f"    description: {_scalar(f'Such as {param.value}')}"
            yield "    required: true"
        else:
            yield f"    default: {_quoted(param.value)}"
    yield from _rows_schema(output["items"]) if facts.has_rows else _document_schema(output, program)
    yield "---"


def _rows_schema(items: list[dict[str, Any]]) -> Iterator[str]:
    yield from ("output:", "  type: object", "  required: [items, count]")
    yield from ("  properties:", "    count: {type: integer}", "    items:", "      type: array")
    yield from ("      items:", "        type: object")
    yield f"        required: [{', '.join(map(_key, items[0]))}]"
    yield "        properties:"
    for name, value in items[0].items():
        kind = "array" if isinstance(value, list) else '[string, "null"]'
        yield f"          {_key(name)}: {{type: {kind}}}"


def _document_schema(output: object, program: Program) -> Iterator[str]:
    """It requires one key that an error would lack. Others may be data, or optional."""
    if isinstance(output, list):
        yield from ("output:", "  type: array")
    elif isinstance(output, dict):
        given = {param.value for param in program.params}
        keys = [key for key in output if key.isidentifier() and key not in given | _IN_ERRORS_TOO]
        keys.sort(key=lambda key: not isinstance(output[key], list))
        yield from ("output:", "  type: object", *(f"  required: [{_key(key)}]" for key in keys[:1]))


def _prose(facts: Facts, program: Program, output: Any) -> Iterator[str]:
    flags = [f"--arg {p.name}={p.name.upper()}" for p in program.params]
    flags += ["--input FILE"] * (1 if program.takes_all_files else len(program.inputs))
    yield from ("", f"# {facts.name}", "", f"    {' '.join(['skillcell run', facts.name, *flags])}", "")
    if facts.has_rows:
        shape = {"items": [dict.fromkeys(output["items"][0], "...")], "count": 1}
        yield from ("Prints:", "", f"    {json.dumps(shape)}", "", "A field that a row lacks is null.", "")
    elif output is DONE:
        yield from ("Prints:", "", f"    {json.dumps(DONE)}", "")
    else:
        yield from ("Prints the site's answer as JSON.", "")
    if facts.irreversible:
        yield from ("It changes something on the site, and waits for a person's approval first.", "")


def _listed(key: str, values: Sequence[str]) -> list[str]:
    return [f"{key}:", *(f"  - {_scalar(value)}" for value in values)] if values else []


def _key(text: str) -> str:
    return _scalar(text) if text.isidentifier() else _quoted(text)


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"\w([\w ./,'()?=&%+-]|:(?=[\w/]))*(?<! )", text)
    try:
        return text if plain and yaml.safe_load(text) == text else _quoted(text)
    except (ValueError, yaml.YAMLError):  # it looks like a date, and is none
        return _quoted(text)


def _quoted(text: str) -> str:
    dumped = yaml.safe_dump(text, default_style='"', allow_unicode=text.isprintable(), width=sys.maxsize)
    return dumped.rstrip("\n")
