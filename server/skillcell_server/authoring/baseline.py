"""fixtures/replay.json: the arguments that a skill's recording was made with, and what they gave."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import SkillFolder

BASELINE = "fixtures/replay.json"


@dataclass(frozen=True)
class Baseline:
    args: Mapping[str, str] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()  # only their names: a recording does not hold an upload's content
    output: Any = None
    reads_only: bool = False  # its browse changed nothing, though it may have signed in or searched

    def encode(self) -> bytes:
        fields = {key: value for key, value in asdict(self).items() if value or key in ("args", "output")}
        return f"{json.dumps(fields, indent=2, ensure_ascii=False)}\n".encode(errors="backslashreplace")


def read_baseline(folder: SkillFolder) -> Baseline:
    try:
        fields = json.loads(folder.files.get(BASELINE, b"{}"))
        args, inputs = fields.get("args", {}), fields.get("inputs", [])
        if isinstance(inputs, list) and all(
            text.encode() is not None for text in (*args, *args.values(), *inputs)
        ):
            return Baseline(args, tuple(inputs), fields.get("output"), fields.get("reads_only") is True)
    except (ValueError, AttributeError, TypeError, RecursionError):
        pass
    raise SkillcellError(
        Reason.BAD_SKILL,
        f'{BASELINE} is not JSON like {{"args": {{"NAME": "VALUE"}}, "output": …}}',
        "Correct the file, or delete it and run `skillcell check --update`",
    )
