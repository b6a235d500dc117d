"""Locators, and what can be done with them."""

import base64
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .link import ANY_FRAME, PlaywrightFailure, milliseconds, unsupported
from .selectors import Wording, attribute_test, by_role, quoted, text_test

if TYPE_CHECKING:
    from .pages import ScriptPage

Timeout = float | None
FilePath = str | os.PathLike[str]


def text_only(value: object) -> str:
    """The SDK would leave out None, and spell anything else."""
    if not isinstance(value, str):
        raise PlaywrightFailure(f"expected a string, got {type(value).__name__}")
    return value


def saved_picture(data_url: str, path: FilePath | None) -> bytes:
    picture = base64.b64decode(data_url.partition(",")[2])
    if path:
        if Path(path).suffix.lower() != ".png":
            unsupported("a screenshot that is not a PNG")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(picture)
    return picture


class ScriptScope:
    """A page, a frame or an element, within which others are found."""

    kind = "FrameLocator"

    def __init__(self, page: "ScriptPage", frames: tuple[str, ...] = (), selector: str = "") -> None:
        self.page, self.frames, self.selector = page, frames, selector

    def then(self, *parts: str) -> "ScriptLocator":
        return ScriptLocator(self.page, self.frames, " >> ".join(filter(None, (self.selector, *parts))))

    def nested(self, engine: str, other: "ScriptLocator") -> str:
        if other.page is not self.page or other.frames not in ((), self.frames):
            raise PlaywrightFailure("Locators must belong to the same frame")
        return f"internal:{engine}={quoted(other.selector)}"

    def locator(
        self, selector: Any = None, selector_or_locator: Any = None, **filters: Any
    ) -> "ScriptLocator":
        inner = selector or selector_or_locator
        part = self.nested("chain", inner) if isinstance(inner, ScriptLocator) else text_only(inner)
        return self.then(part).filter(**filters)

    def get_by_role(self, role: str, *, exact: bool | None = None, **options: Any) -> "ScriptLocator":
        return self.then(by_role(role, exact, options))

    def get_by_label(self, text: Wording, *, exact: bool | None = None) -> "ScriptLocator":
        return self.then(f"internal:label={text_test(text, exact)}")

    def get_by_text(self, text: Wording, *, exact: bool | None = None) -> "ScriptLocator":
        return self.then(f"internal:text={text_test(text, exact)}")

    def get_by_placeholder(self, text: Wording, *, exact: bool | None = None) -> "ScriptLocator":
        return self.then(f"internal:attr=[placeholder={attribute_test(text, exact)}]")

    def get_by_alt_text(self, text: Wording, *, exact: bool | None = None) -> "ScriptLocator":
        return self.then(f"internal:attr=[alt={attribute_test(text, exact)}]")

    def get_by_title(self, text: Wording, *, exact: bool | None = None) -> "ScriptLocator":
        return self.then(f"internal:attr=[title={attribute_test(text, exact)}]")

    def get_by_test_id(self, test_id: Wording) -> "ScriptLocator":
        attribute = self.page.link.test_id_attribute
        return self.then(f"internal:testid=[{attribute}={attribute_test(test_id, True)}]")

    def frame_locator(self, selector: str | None = None) -> "ScriptScope":
        if selector is not None:
            return self.then(selector).content_frame
        if self.selector or self.frames:
            unsupported("frame_locator() with no selector, except on a page")
        return ScriptScope(self.page, (ANY_FRAME,))

    def entering(self, limit: int, must_exist: bool) -> list[Sequence[object]]:
        """The commands that lead to its frame."""
        if self.frames[:1] == (ANY_FRAME,):
            path = [word for part in (*self.frames[1:], self.selector) for word in ("--with", part)]
            return [("frame", *path, "--timeout", limit if must_exist else 0)]
        steps = ((("expect", "attached", one, "--timeout", limit), ("frame", one)) for one in self.frames)
        return [command for step in steps for command in step]


class ScriptLocator(ScriptScope):
    kind = "Locator"

    def filter(
        self,
        *,
        has_text: Wording | None = None,
        has_not_text: Wording | None = None,
        has: "ScriptLocator | None" = None,
        has_not: "ScriptLocator | None" = None,
        visible: bool | None = None,
    ) -> "ScriptLocator":
        return self.then(
            f"internal:has-text={text_test(has_text)}" if has_text else "",
            f"internal:has-not-text={text_test(has_not_text)}" if has_not_text else "",
            self.nested("has", has) if has else "",
            self.nested("has-not", has_not) if has_not else "",
            "" if visible is None else f"visible={json.dumps(visible)}",
        )

    def nth(self, index: int) -> "ScriptLocator":
        return self.then(f"nth={index:d}")

    @property
    def first(self) -> "ScriptLocator":
        return self.nth(0)

    @property
    def last(self) -> "ScriptLocator":
        return self.nth(-1)

    def and_(self, locator: "ScriptLocator") -> "ScriptLocator":
        return self.then(self._beside("and", locator))

    def or_(self, locator: "ScriptLocator") -> "ScriptLocator":
        return self.then(self._beside("or", locator))

    def _beside(self, engine: str, other: "ScriptLocator") -> str:
        if other.frames != self.frames:
            unsupported(f"{engine}_ across frames")
        return self.nested(engine, other)

    @property
    def content_frame(self) -> ScriptScope:
        return ScriptScope(self.page, (*self.frames, self.selector))

    def perform(self, timeout: Timeout, states: str, *commands: Sequence[object]) -> str:
        """Waits as Playwright does until exactly one element has these states, and sends the commands."""
        limit = milliseconds(self.page.timeout(timeout))
        waits = [("expect", state, self.selector, "--timeout", limit) for state in states.split()]
        return self.page.link.perform(self.page.tab, [*waits, *commands], self.entering(limit, bool(states)))

    def _act(self, timeout: Timeout, name: str, *words: object, states: str = "visible enabled") -> None:
        self.page.link.acted_on.append(self.page.tab)
        self.perform(timeout, states, (name, self.selector, *words))

    def click(
        self,
        *,
        button: str | None = None,
        click_count: int | None = None,
        modifiers: Sequence[str] | None = None,
        position: Mapping[str, float] | None = None,
        timeout: Timeout = None,
    ) -> None:
        words = [word for key in modifiers or () for word in ("--hold", key)]
        words += ["--button", button] if button else []
        words += ["--count", str(click_count)] if click_count else []
        words += ["--at", f"{position['x']},{position['y']}"] if position else []
        self._act(timeout, "click", *words)

    def dblclick(self, *, timeout: Timeout = None, **options: Any) -> None:
        if options:
            self.click(click_count=2, timeout=timeout, **options)
        else:
            self._act(timeout, "dblclick")

    def hover(self, *, timeout: Timeout = None) -> None:
        self._act(timeout, "hover", states="visible")

    def fill(self, value: str, *, timeout: Timeout = None) -> None:
        self._act(timeout, "fill", text_only(value))

    def clear(self, *, timeout: Timeout = None) -> None:
        self.fill("", timeout=timeout)

    def focus(self, *, timeout: Timeout = None) -> None:
        self._act(timeout, "focus", states="attached")

    def press(self, key: str, *, timeout: Timeout = None) -> None:
        self._act(timeout, "focus", "--rewind", states="attached")
        self.page.keyboard.press(key)

    def press_sequentially(self, text: str, *, timeout: Timeout = None) -> None:
        self._act(timeout, "focus", "--rewind", states="attached")
        self.page.keyboard.type(text)

    type = press_sequentially

    def set_checked(self, checked: bool, *, timeout: Timeout = None) -> None:
        if self.is_checked(timeout=timeout) != checked:
            self._act(timeout, "check" if checked else "uncheck")

    def check(self, *, timeout: Timeout = None) -> None:
        self.set_checked(True, timeout=timeout)

    def uncheck(self, *, timeout: Timeout = None) -> None:
        self.set_checked(False, timeout=timeout)

    def select_option(
        self, value: Any = None, *, label: Any = None, index: Any = None, timeout: Timeout = None
    ) -> None:
        if value is not None and label is None and index is None:
            values = [text_only(one) for one in ([value] if isinstance(value, str) else value)]
            if not values:
                unsupported("select_option([])")
            self._act(timeout, "select", *["--all"] * (len(values) > 1), *values)
        elif value is None and (isinstance(label, str), isinstance(index, int)) in ((1, 0), (0, 1)):
            options = self.then("option")
            option = (
                options.nth(index) if label is None else options.then(f"internal:has-text={quoted(label)}s")
            )
            self.perform(timeout, "visible enabled")
            option.first._act(timeout, "click", states="attached")
        else:
            unsupported("select_option with no value, or with several labels or indexes")

    def set_input_files(self, files: FilePath | Sequence[FilePath], *, timeout: Timeout = None) -> None:
        paths = [files] if isinstance(files, str | os.PathLike) else list(files)
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            unsupported("set_input_files with anything but paths")
        self._act(timeout, "upload", *(os.fspath(path) for path in paths), states="attached")

    def drag_to(self, target: "ScriptLocator", *, timeout: Timeout = None) -> None:
        if (target.page, target.frames) != (self.page, self.frames):
            unsupported("drag_to across frames")
        self._act(timeout, "drag", target.selector, states="visible")

    def wait_for(self, *, state: str | None = None, timeout: Timeout = None) -> None:
        if state not in ("detached", "hidden"):
            self.perform(timeout, state or "visible")
            return
        words = ("attached", "--not") if state == "detached" else (state,)
        limit = milliseconds(self.page.timeout(timeout))
        self.perform(timeout, "", ("expect", *words, self.selector, "--timeout", limit))

    def _read(self, timeout: Timeout, name: str, *words: str) -> Any:
        states = "" if name == "count" or words == ("--all",) else "attached"
        return json.loads(self.perform(timeout, states, ("read", name, self.selector, *words)))

    def count(self) -> Any:
        return self._read(None, "count")

    def all(self) -> list["ScriptLocator"]:
        return [self.nth(index) for index in range(self.count())]

    def all_text_contents(self) -> Any:
        return self._read(None, "text-content", "--all")

    def all_inner_texts(self) -> Any:
        return self._read(None, "inner-text", "--all")

    def text_content(self, *, timeout: Timeout = None) -> Any:
        return self._read(timeout, "text-content")

    def inner_text(self, *, timeout: Timeout = None) -> Any:
        return self._read(timeout, "inner-text")

    def input_value(self, *, timeout: Timeout = None) -> Any:
        return self._read(timeout, "value")

    def get_attribute(self, name: str, *, timeout: Timeout = None) -> Any:
        return self._read(timeout, "attribute", "--name", name)

    def inner_html(self, *, timeout: Timeout = None) -> str:
        return self.perform(timeout, "attached", ("html", self.selector))

    def screenshot(self, *, path: FilePath | None = None, timeout: Timeout = None) -> bytes:
        command = ("screenshot", "--selector", self.selector, "--base64")
        return saved_picture(self.perform(timeout, "visible", command), path)

    def _is(self, state: str, timeout: Timeout = None, states: str = "attached") -> bool:
        return self.perform(timeout, states, ("is", state, self.selector)) == "true"

    def is_visible(self) -> bool:
        return self._is("visible", states="")

    def is_hidden(self) -> bool:
        return self._is("hidden", states="")

    def is_enabled(self, *, timeout: Timeout = None) -> bool:
        return self._is("enabled", timeout)

    def is_disabled(self, *, timeout: Timeout = None) -> bool:
        return self._is("disabled", timeout)

    def is_checked(self, *, timeout: Timeout = None) -> bool:
        return self._is("checked", timeout)

    def is_editable(self, *, timeout: Timeout = None) -> bool:
        return self._is("editable", timeout)
