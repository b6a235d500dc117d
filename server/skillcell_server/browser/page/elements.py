"""From a selector or a ref to a locator that stays within one frame."""

import json
import re
from dataclasses import dataclass
from typing import Any, cast

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Locator

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.page_scripts import ENGINE_NAME, find

REF = re.compile(r"@[ec][0-9]+")
MAX_SELECTOR_LENGTH = 4096

# Our own engine, those that enter frames or run in the page's world, and escapes that could spell them.
_RESERVED = re.compile(rf"{ENGINE_NAME}|internal:control|aria-ref|\b_(react|vue)\b|\\u00[0-7]")


@dataclass(frozen=True)
class Ref:
    frame: Frame
    pin: str
    role: str = ""
    name: str = ""

    @property
    def locator(self) -> Locator:
        element = find(self.frame, "pinned", self.pin)
        if not self.role:
            return element
        # The tree and the pins come from two looks at the page, so the role and name are checked too.
        return element.and_(self.frame.get_by_role(cast(Any, self.role), name=self.name or None, exact=True))

    async def is_live(self) -> bool:
        try:
            return await self.locator.count() == 1
        except PlaywrightError:
            return False


def body_of(frame: Frame) -> Locator:
    return find(frame, "body")


def select(frame: Frame, selector: str) -> Locator:
    return find(frame, "document").locator(nested(selector))


def nested(selector: str) -> str:
    """A caller's selector as one part of ours: nothing in it can capture or swallow what we chain on."""
    if not selector.strip() or len(selector) > MAX_SELECTOR_LENGTH:
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"A selector has 1 to {MAX_SELECTOR_LENGTH} characters",
            "use CSS, text=, xpath=, role= or a ref",
        )
    if found := _RESERVED.search(selector):
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"A selector cannot contain {found[0]}",
            "`frame` enters an iframe of the run's sites",
        )
    return f"internal:chain={json.dumps(selector, ensure_ascii=False)}"
