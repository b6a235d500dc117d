"""Our own TypeScript, from `js/`, as it goes into a skill."""

import json
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from skillcell.skills.folder import SCRIPTS


def adapter_files(module: str, function: str, facts: Mapping[str, object]) -> dict[str, bytes]:
    """A script that calls one function of one module, with all the modules that this takes."""
    script = (
        f'import {{ {function} }} from "./_adapter/{module}";\n\n'
        f"await {function}({json.dumps(facts, indent=2)});\n"
    )
    return {SCRIPTS["typescript"]: script.encode(), **module_files(module)}


@cache
def module_files(module: str) -> dict[str, bytes]:
    code = files(__package__).joinpath("js", f"{module}.ts").read_bytes()
    found = {f"_adapter/{module}.ts": code}
    for name in re.findall(rb'(?m)^import .* from "\./([\w-]+)";$', code):
        found |= module_files(name.decode())
    return found
