"""Adapters in the shapes of bb-sites and OpenCLI, written for the tests."""

import json
from functools import partial
from pathlib import Path

from skillcell.client import Client
from skillcell.importing.cell import run_in_cell
from skillcell.importing.importer import convert
from skillcell.rpc.files import as_files
from skillcell.skills.folder import DEFAULT_LIMITS
from skillcell.v1.common_pb2 import SkillRef


def bb_adapter(body, **meta):
    return f"/* @meta\n{json.dumps(meta)}\n*/\n\nasync function(args) {{\n{body}\n}}\n"


def command(name, fields, before=""):
    return f"""import {{ cli, Strategy }} from '@jackwener/opencli/registry';
{before}
cli({{ site: 'shop', name: '{name}', access: 'read', description: 'The {name}', {fields} }});
"""


def write_project(root, files):
    for path, text in {"package.json": "{}", **files}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return root


def imported(path, service=None, **options):
    """With no service there is no cell, so nothing can run."""
    options |= {"user_home": Path("/no-home"), "limits": DEFAULT_LIMITS}
    if not service:
        return convert(path, None, **options)
    with Client.from_environment(service.environ) as client:
        return convert(path, partial(run_in_cell, client), **options)


def begin_imported(service, conversion, name, *args, **fields):
    """As after an operator's yes to the import."""
    (folder,) = [skill.folder for skill in conversion.skills if skill.folder.name == name]
    service.trust(ref := SkillRef(name=name, files=as_files(folder.files)))
    return service.begin(ref, args=args, **fields)


def run_imported(*given, **fields):
    return begin_imported(*given, unattended=True, **fields).finish()
