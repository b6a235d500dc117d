"""Our JavaScript, run where a page cannot reach it.

`evaluate` runs in the page's own world, where any prototype may be patched. Playwright runs a selector
engine in an isolated world instead. So the files of `js/` are registered as one engine, and a call
is a selector: it yields elements, or a detached element whose text is the answer as JSON.
"""

import json
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from playwright.async_api import Frame, Locator, Playwright

ENGINE_NAME = "skillcell-page"
SCRIPT_TIMEOUT_MS = 20_000

_ACTING_MODULES = ("activation", "setting", "last_look", "fields", "pointer", "target")
_MODULES = (
    "dom",
    "text",
    "secrets",
    *_ACTING_MODULES,
    "reading",
    "source",
    "headings",
    "extract",
    "scroll",
    "snapshot",
    "traits",
    "outcome",
    "nearest",
    "comparing",
    "outline",
)


def script(name: str) -> str:
    return (files("skillcell_server.browser") / "js" / f"{name}.js").read_text(encoding="utf-8")


async def register_page_scripts(playwright: Playwright) -> None:
    """Call once, before any context is made."""
    source = script("engine").replace("/* MODULES */", "\n".join(map(script, _MODULES)))
    await playwright.selectors.register(ENGINE_NAME, source, content_script=True)


def finder(name: str, argument: object = None) -> str:
    """The selector that calls one of the scripts' `finders`."""
    return f"{ENGINE_NAME}={quote(json.dumps([name, argument]), safe='')}"


def find(scope: Frame | Locator, name: str, argument: object = None) -> Locator:
    return scope.locator(finder(name, argument))


def branch_out(roots: Locator, first: str, branches: Iterable[Sequence[str]]) -> Locator:
    """For each root in turn: the selector `first`, then each chain of selectors, all within one query."""
    # A selector cannot start with a nested one, hence `self`.
    chains = [f"internal:or={json.dumps(' >> '.join([finder('self'), *branch]))}" for branch in branches]
    return roots.locator(f"internal:chain={json.dumps(' >> '.join([first, *chains]))}")


async def ask(
    scope: Frame | Locator, question: str, argument: object = None, timeout_ms: float = SCRIPT_TIMEOUT_MS
) -> Any:
    """The answer of one of the scripts' `questions`, about a document or exactly one element."""
    answer = await find(scope, "answer", [question, argument]).text_content(timeout=timeout_ms)
    return json.loads(answer or "null")
