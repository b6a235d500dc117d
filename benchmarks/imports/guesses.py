"""Values that a source's own checks may accept for an argument."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from skillcell.importing.draft import ImportDraft
from skillcell.skills.manifest import Argument

INPUTS = {"sample.png": b"\x89PNG\r\n\x1a\n", "sample.mp4": b"video", "sample.pdf": b"%PDF-1.4"}
_BY_TYPE = {"boolean": ["true"], "integer": ["1", "12345678"], "number": ["1", "12345678"]}
_ANY = ["test", "12345678", "123e4567-e89b-42d3-a456-426614174000", "5f0123456789abcdef012345", "1"]


def guesses(draft: ImportDraft, argument: Argument) -> list[str]:
    """From its description, then from the collection's own tests, then by its type."""
    if argument.type in _BY_TYPE:
        return _BY_TYPE[argument.type]
    words = argument.description
    if choices := re.search(r"one of: ([^;)]+)", words):
        return choices[1].split(", ")[:3]
    found = []
    if re.search(r"(?i)YYYY|date|check.?(in|out)", f"{argument.name} {words}"):
        days = 40 if re.search("out|return|end|to", argument.name) else 30
        found.append(f"{datetime.now(UTC) + timedelta(days):%Y-%m-%d}")
    if re.search(r"(?i)file|path|image|路径", f"{argument.name} {words}"):
        found += INPUTS
    found += re.findall(r"""(?:e\.g\.|例如|如)[,:：]? *["'`]?([^\s,，、"'`()（）]+)""", words)
    found += re.findall(r"""https?://[^\s,"'()<>]+""", words)
    found += re.findall(r'"example": "[^\n]*?(https://[^\s"\\]+)', draft.source.text)
    tests = _tests_in((draft.source.project.root / draft.source.path).parent)
    used = re.findall(rf"""(?<![\w-]){re.escape(argument.name)}['"]?: *['"]([^'"\\\n]{{1,300}})['"]""", tests)
    found += [value for value, _ in Counter(used).most_common(8)]
    addresses = Counter(re.findall(r"""['"](https://[^'"\s\\]+\d[^'"\s\\]*)['"]""", tests))
    return list(dict.fromkeys([*found, *_ANY, *(url for url, _ in addresses.most_common(5))]))


@cache
def _tests_in(folder: Path) -> str:
    return "\n".join(path.read_text(errors="replace") for path in sorted(folder.glob("*.test.js")))
