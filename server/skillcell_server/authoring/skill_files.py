"""The files of a generated skill. Pure."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template

import yaml

from skillcell.sdk import sdk_file
from skillcell.skills.folder import MANIFEST, REPLAY_HAR, SCRIPTS, TESTS
from skillcell_server.authoring.actions import Program
from skillcell_server.authoring.baseline import BASELINE, Baseline
from skillcell_server.authoring.script import write_script

DONE = {"done": True}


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


def skill_files(facts: Facts, program: Program, baseline: Baseline, har: bytes) -> dict[str, bytes]:
    fields = list(baseline.output["items"][0]) if "items" in baseline.output else None
    tests = _template("test_script").substitute(name=facts.name)
    tests += _template("test_fields" if fields else "test_done").template
    tests += _template("test_arguments").template if program.params else ""
    sdk_path, sdk = sdk_file("python")
    return {
        MANIFEST: "\n".join(
            [*_front_matter(facts, program, fields), *_prose(facts, program, fields)]
        ).encode(),
        SCRIPTS["python"]: write_script(program).encode(),
        TESTS["python"]: tests.encode(),
        REPLAY_HAR: har,
        BASELINE: baseline.encode(),
        sdk_path: sdk,
    }


def _template(name: str) -> Template:
    return Template(files(__package__).joinpath("templates", f"{name}.py.in").read_text("utf-8"))


def _front_matter(facts: Facts, program: Program, fields: list[str] | None) -> Iterator[str]:
    yield "---"
    yield f"name: {_scalar(facts.name)}"
    yield f"description: {_scalar(facts.description)}"
    yield from _listed("host", facts.hosts) if facts.hosts[1:] else [f"host: {_scalar(facts.hosts[0])}"]
    yield f"access: {facts.access}"
    yield "source: skillify"
    for key, value in (("login", facts.login), ("login_marker", facts.login_marker)):
        if value:
            yield f"{key}: {_scalar(value)}"
    yield from _listed("secrets", program.secrets)
    yield from _listed("triggers", facts.triggers)
    if program.params:
        yield "args:"
    for param in program.params:
        yield f"  - name: {_scalar(param.name)}"
        if param in program.private:
            yield "    required: true"
        elif facts.irreversible:
            # A forgotten argument must not send the recorded amount to the recorded person.
            yield f"    description: {_scalar(f'Such as {param.value}')}"
            yield "    required: true"
        else:
            yield f"    default: {_quoted(param.value)}"
    yield from ("output:", "  type: object", f"  required: [{'items, count' if fields else 'done'}]")
    if fields:
        yield from ("  properties:", "    count: {type: integer}", "    items:", "      type: array")
        yield from ("      items:", "        type: object")
        yield f"        required: [{', '.join(map(_key, fields))}]"
        yield "        properties:"
        yield from (f'          {_key(name)}: {{type: [string, "null"]}}' for name in fields)
    yield "---"


def _prose(facts: Facts, program: Program, fields: list[str] | None) -> Iterator[str]:
    flags = [f"--arg {p.name}={p.name.upper()}" for p in program.params]
    flags += [f"--input {json.dumps(name)}" for name in program.inputs]
    shape = {"items": [dict.fromkeys(fields, "...")], "count": 1} if fields else DONE
    yield from ("", f"# {facts.name}", "", f"    {' '.join(['skillcell run', facts.name, *flags])}", "")
    yield from ("Prints:", "", f"    {json.dumps(shape)}", "")
    if fields:
        yield from ("A field that a row lacks is null.", "")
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
