"""What the script holds: our objects, behind the table of what is supported, in the sync or async style."""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .events import EventWaiter
from .link import CommandLink, PlaywrightFailure, unsupported

# These give no coroutine in the async style. Nor does anything that gives a locator.
_IMMEDIATE = ("on", "once", "expect_", "set_default_", "set_test_id_")
_IMMEDIATE_KINDS = ("get_by_", "locator", "frame_locator", "filter", "nth", "and_", "or_")


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


class ApiStyle:
    def __init__(self, link: CommandLink, is_async: bool) -> None:
        self.link, self.is_async = link, is_async
        self.table: dict[str, dict[str, list[str]]] = json.loads(
            Path(__file__).with_name("api.json").read_bytes()
        )

    def shown(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.shown(item) for item in value]
        return ApiObject(value, self) if hasattr(value, "kind") else value

    def attempt(self, work: Callable[[], object]) -> Any:
        try:
            return self.shown(work())
        except (PlaywrightFailure, AssertionError) as error:
            self.link.failures.append(str(error))
            raise

    async def later(self, work: Callable[[], object]) -> Any:
        return self.attempt(work)

    def check(self, kind: str, name: str, args: tuple[object, ...], keywords: dict[str, object]) -> None:
        members, key = self.table[kind], _plain(name)
        if key not in members:
            key = f"{key}:{args[0] if args else ''}"
        if key not in members:
            unsupported(f"{kind.lower()}.{name}{args[:1]}")
        for keyword in keywords:
            if _plain(keyword) not in members[key]:
                unsupported(f"the option {keyword} of {name}")


def unwrapped(value: object) -> Any:
    return value._target if isinstance(value, ApiObject) else value


class ApiObject:
    def __init__(self, target: Any, style: ApiStyle) -> None:
        self._target, self._style = target, style

    def __getattr__(self, name: str) -> Any:
        target, style = self._target, self._style
        if name.startswith("_"):
            raise AttributeError(name)
        if not any(key.partition(":")[0] == _plain(name) for key in style.table[target.kind]):
            unsupported(f"{target.kind.lower()}.{name}")
        if isinstance(target, EventWaiter):
            return (style.later if style.is_async else style.attempt)(lambda: target.value)
        if not callable(member := getattr(target, name)):
            return style.shown(member)

        def method(*args: object, **keywords: object) -> Any:
            style.check(target.kind, name, args, keywords)
            waits = style.is_async and not name.startswith(_IMMEDIATE + _IMMEDIATE_KINDS)
            given = {key: unwrapped(value) for key, value in keywords.items()}
            return (style.later if waits else style.attempt)(lambda: member(*map(unwrapped, args), **given))

        return method

    def __eq__(self, other: object) -> bool:
        return self._target is unwrapped(other)

    def __hash__(self) -> int:
        return id(self._target)

    def __enter__(self) -> "ApiObject":
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if isinstance(self._target, EventWaiter):
            if not failure:
                self._style.attempt(lambda: self._target.value)
        elif hasattr(self._target, "close"):
            self._target.close()

    async def __aenter__(self) -> "ApiObject":
        return self

    async def __aexit__(self, failure: type | None, *_: object) -> None:
        self.__exit__(failure)


def call_handler(handler: Callable[[Any], object], dialog: ApiObject) -> None:
    """The dialog has its answer already, so an async handler has nothing to wait for."""
    if inspect.iscoroutine(result := handler(dialog)):
        try:
            result.send(None)
        except StopIteration:
            return
        unsupported("a dialog handler that waits")
