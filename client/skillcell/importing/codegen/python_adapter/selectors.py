"""Locators as selectors, which the server's own Playwright resolves."""

import json
import re
from collections.abc import Mapping

from .link import regex_flags, unsupported

Wording = str | re.Pattern[str]


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _pattern(pattern: re.Pattern[str]) -> str:
    """A bare quote or `>>` would end the selector's part, and a bare slash the pattern."""
    source = re.sub(
        r"""\\.|["'`/\n]|(?<=>)>""",
        lambda found: found[0] if len(found[0]) == 2 else "\\" + found[0].replace("\n", "n"),
        pattern.pattern,
        flags=re.DOTALL,
    )
    return f"/{source}/{regex_flags(pattern)}"


def text_test(text: Wording, exact: bool | None = None) -> str:
    return _pattern(text) if isinstance(text, re.Pattern) else quoted(text) + ("s" if exact else "i")


def attribute_test(text: Wording, exact: bool | None) -> str:
    if isinstance(text, re.Pattern):
        return _pattern(text)
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + ('"s' if exact else '"i')


def by_role(role: str, exact: bool | None, options: Mapping[str, Wording | int | None]) -> str:
    if not re.fullmatch(r"[\w-]+", role):
        unsupported(f"the role {role!r}")
    tests = []
    for name, value in options.items():
        if isinstance(value, str | re.Pattern):
            part = "*" if isinstance(value, str) and not exact else ""
            tests.append(f"[{name}{part}={attribute_test(value, exact)}]")
        elif value is not None:
            tests.append(f"[{name.replace('_', '-')}={json.dumps(value)}]")
    return f"role={role}{''.join(tests)}"
