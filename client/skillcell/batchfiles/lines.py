"""One input as a file gives it, and its line of the batch's output."""

import json
from dataclasses import dataclass

from skillcell.errors import SkillcellError


@dataclass(frozen=True)
class FileInput:
    args: dict[str, object] | SkillcellError
    shown: str  # As JSON, for its line of output.


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def result_line(shown: str, output: str, error: SkillcellError | None, run_id: str) -> str:
    if error:
        facts = {"reason": error.reason.name, "message": error.message, "hint": error.hint, "run_id": run_id}
        facts |= {key: error.details.get(key, "") for key in ("script", "command", "page", "nearest")}
        return f'{{"args": {shown}, "error": {as_json({key: text for key, text in facts.items() if text})}}}'
    # The document is not parsed and written again, which could change its numbers. No string spans lines.
    document = "".join(line.strip(" \t") for line in output.replace("\r", "\n").split("\n"))
    return f'{{"args": {shown}, "output": {document}}}'
