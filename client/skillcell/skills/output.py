"""A run's stdout: one JSON document that fits the manifest's `output`.

Messages say where the output is wrong and never quote it, since they are stored and it is not.
The offending line travels in the error's details, which are not stored.
"""

import json
import resource
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.manifest import Manifest
from skillcell.skills.schema import is_plain, validator_class

SCHEMA_CPU_SECONDS = 5
_LONGEST_QUOTE = 20_000
_SCHEMA_MEMORY_BYTES = 512 * 1024 * 1024
_ONE_DOCUMENT = "Print one JSON document on stdout, and everything else on stderr"
_JSON_TYPES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", type(None): "null"}


def check_output(manifest: Manifest, stdout: bytes, cpu_seconds: int = SCHEMA_CPU_SECONDS) -> str:
    """Return stdout as text. With an `output` schema this can block for seconds: call it in a thread."""
    try:
        text = stdout.decode()
    except UnicodeDecodeError as error:
        raise _bad(manifest, f"is not UTF-8 (at byte {error.start})", _ONE_DOCUMENT) from None
    if not text.strip():
        raise _bad(manifest, "is empty", _ONE_DOCUMENT)
    try:
        document = _parse(text)
    except json.JSONDecodeError as error:
        cause = "more follows the first document" if error.msg == "Extra data" else error.msg.lower()
        where = f"line {error.lineno}, column {error.colno}"
        bad = _bad(manifest, f"is not JSON: {cause} ({where})", _ONE_DOCUMENT)
        start = text.rfind("\n", 0, error.pos) + 1
        bad.details = {"stdout_line": text[start : start + _LONGEST_QUOTE].partition("\n")[0]}
        raise bad from None
    except ValueError as error:
        raise _bad(manifest, f"is not JSON: {error}", "Print null in its place") from None
    except RecursionError:
        raise _bad(manifest, "is nested too deeply", "Flatten it") from None

    if manifest.output is not None:
        if is_plain(manifest.output):
            misfit = _schema_violation(manifest.output, document)
        else:
            misfit = _schema_violation_in_subprocess(manifest.output, text, cpu_seconds)
        if misfit:
            raise _bad(manifest, misfit, "Fix the script, or `output` in SKILL.md")
    return text


def _parse(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"it holds {constant}")

    def integer(digits: str) -> float:
        return int(digits) if len(digits) < 1000 else float(digits)

    return json.loads(text, parse_constant=refuse, parse_int=integer)


def _schema_violation(schema: Mapping[str, Any], document: Any) -> str:
    try:
        # An empty registry: the default one would fetch what a reference names.
        error = next(validator_class(schema)(schema, registry=Registry()).iter_errors(document), None)
    except Unresolvable as unresolved:
        return f"cannot be checked: `output` refers to {unresolved.ref[:80]!r}, which it does not define"
    except RecursionError:
        return "cannot be checked: `output` refers to itself without end, or the output is nested too deeply"
    if error is None:
        return ""
    if error.validator == "required":
        cause = error.message
    elif error.validator == "type":
        found = _JSON_TYPES.get(type(error.instance), "a number")
        cause = f"it is {found}, and `type` is {json.dumps(error.validator_value)}"
    elif error.validator is None:
        cause = "nothing is allowed there"
    else:
        cause = f"it breaks `{error.validator}: {json.dumps(error.validator_value)[:120]}`"
    return f"does not fit `output` at {error.json_path[:120]}: {cause[:200]}"


def _schema_violation_in_subprocess(schema: Mapping[str, Any], text: str, cpu_seconds: int) -> str:
    # -P keeps the working folder, which may be a skill's, off the import path.
    command = [sys.executable, "-P", "-m", __name__, str(cpu_seconds)]
    request = f"{json.dumps(schema)}\n{text}".encode()
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            command, input=request, capture_output=True, timeout=12 * cpu_seconds, check=False
        )
        if done.returncode == 0:
            return str(json.loads(done.stdout))
    return f"cannot be checked: `output` is faulty, or needs over {cpu_seconds} s or too much memory"


def _bad(manifest: Manifest, cause: str, hint: str) -> SkillcellError:
    return SkillcellError(Reason.BAD_OUTPUT, f"The output of {manifest.name} {cause}", hint)


def _check_standard_input(cpu_seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_SCHEMA_MEMORY_BYTES, _SCHEMA_MEMORY_BYTES))
    schema, _, text = sys.stdin.buffer.read().decode().partition("\n")
    print(json.dumps(_schema_violation(json.loads(schema), _parse(text))))


if __name__ == "__main__":
    _check_standard_input(int(sys.argv[1]))
