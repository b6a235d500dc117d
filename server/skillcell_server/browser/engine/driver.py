"""Playwright's driver, and all that we use of Playwright's private modules.

Playwright starts its driver with our whole environment, tokens and keys included, and has no option
against that. So we replace the function that it asks. Any release may rename that function, or stop
asking it, so no driver is used until a trial has shown that the replacement is what gets asked.
"""

from collections.abc import Callable
from contextvars import ContextVar
from importlib import import_module, metadata
from typing import Any

from playwright.async_api import Locator, Playwright, async_playwright

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.confinement import scrubbed_environment

TESTED_PLAYWRIGHT = "1.66"
_ABOUT_THE_CLIENT = ("PW_LANG_NAME", "PW_LANG_NAME_VERSION", "PW_CLI_DISPLAY_VERSION")

_in_a_trial = ContextVar("in_a_trial", default=False)


class _PatchReached(BaseException):
    """Ends a trial before any process has started. Playwright would keep and log an Exception."""


async def require_driver_patch() -> None:
    _private_module("transport", "get_driver_env").get_driver_env = _driver_environment
    trial = _in_a_trial.set(True)
    try:
        unpatched = await _start()
    except _PatchReached:
        return
    finally:
        _in_a_trial.reset(trial)
    await unpatched.stop()
    raise _unsupported("it no longer asks us for its driver's environment")


async def start_driver() -> Playwright:
    """The driver ends, and takes its browser with it, when our end of its pipe closes."""
    await require_driver_patch()
    return await _start()


def on_driver_exit(playwright: Playwright, callback: Callable[[], None]) -> None:
    """No public event tells of a driver that was killed."""
    playwright._impl_obj._connection.on("close", callback)


async def aria_tree(root: Locator, timeout_ms: float) -> Any:
    """`aria_snapshot_json`, without the copy of each node that its wrapper makes on the event loop."""
    return await root._impl_obj.aria_snapshot_json(timeout=timeout_ms, depth=None, mode=None, boxes=True)


def driver_command() -> tuple[str, str]:
    """Node.js, and the script that it runs."""
    node, script = _private_module("_driver", "compute_driver_executable").compute_driver_executable()
    return node, script


async def _start() -> Playwright:
    try:
        return await async_playwright().start()
    except SkillcellError:
        raise
    except Exception as error:
        message = f"Playwright's driver did not start: {error}"
        raise SkillcellError(Reason.BROWSER_UNAVAILABLE, message, "run `skillcell doctor`") from error


def _driver_environment() -> dict[str, str]:
    full = _private_module("_driver", "get_driver_env").get_driver_env()
    if _in_a_trial.get():
        raise _PatchReached
    # By default V8 keeps tens of megabytes for young objects, of which the driver has few.
    small_heap = {"NODE_OPTIONS": "--max-semi-space-size=2"}
    about_the_client = {name: full[name] for name in _ABOUT_THE_CLIENT if name in full}
    return scrubbed_environment(full) | about_the_client | small_heap


def _private_module(name: str, needed: str) -> Any:
    try:
        module = import_module(f"playwright._impl.{name}")
        getattr(module, needed)
    except (ImportError, AttributeError):
        raise _unsupported(f"it has no {name}.{needed}") from None
    return module


def _unsupported(cause: str) -> SkillcellError:
    return SkillcellError(
        Reason.BROWSER_UNAVAILABLE,
        f"skillcell cannot keep its secrets from Playwright {metadata.version('playwright')}: {cause}",
        f"run `pip install 'playwright=={TESTED_PLAYWRIGHT}.*'` where skillcell is installed, "
        "or upgrade skillcell",
    )
