"""Running the source with our stand-ins as its `playwright` and `pytest` modules."""

import inspect
import io
import os
import runpy
import shutil
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .assertions import ScriptAssertions
from .facade import ApiObject, ApiStyle, call_handler, unwrapped
from .link import (
    CommandLink,
    PlaywrightFailure,
    PlaywrightTimeoutFailure,
    give_up,
    place_in_source,
    unsupported,
)
from .pages import ScriptContext, ScriptPage

_LOCAL_EVENTS = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "builtins.input", "webbrowser.open"}
    | {"urllib.Request", "http.client.connect", "smtplib.connect", "ftplib.connect"}
)
_TYPE_NAMES = (
    "Playwright",
    "Browser",
    "BrowserContext",
    "Page",
    "Locator",
    "FrameLocator",
    "Dialog",
    "Download",
)


class ScriptBrowser:
    kind = "Browser"

    def __init__(self, link: CommandLink) -> None:
        self.link = link
        self.context: ScriptContext | None = None

    def new_context(self, **options: Any) -> ScriptContext:
        if self.context:
            unsupported("a second browser context")
        self.context = ScriptContext(self.link, **options)
        return self.context

    def new_page(self, **options: Any) -> ScriptPage:
        return self.new_context(**options).new_page()

    def close(self) -> None:
        if self.context:
            self.context.close()


class ScriptChromium:
    kind = "BrowserType"

    def __init__(self, browser: ScriptBrowser) -> None:
        self._browser = browser

    def launch(self, **_: object) -> ScriptBrowser:
        return self._browser


class ScriptSelectors:
    kind = "Selectors"

    def __init__(self, link: CommandLink) -> None:
        self._link = link

    def set_test_id_attribute(self, attribute_name: str) -> None:
        self._link.test_id_attribute = attribute_name


class ScriptPlaywright:
    kind = "Playwright"

    def __init__(self, browser: ScriptBrowser) -> None:
        self.chromium, self.selectors = ScriptChromium(browser), ScriptSelectors(browser.link)
        self.stop = browser.close

    def start(self) -> "ScriptPlaywright":
        return self


def _add_module(name: str, **members: object) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)

    def missing(member: str) -> NoReturn:
        if member.startswith("_"):
            raise AttributeError(member)
        unsupported(f"{name}.{member}")

    vars(module).update(members, __getattr__=missing)
    return module


def _refuse_local_calls(event: str, _: object) -> None:
    """In a cell these fail with ordinary errors, which a script might catch. The cell is what stops them."""
    if event in _LOCAL_EVENTS:
        unsupported(event)


def _add_api(browser: ScriptBrowser, style_name: str) -> ModuleType:
    style = ApiStyle(browser.link, style_name == "async")

    def start() -> Any:
        browser.link.dialogs.call = lambda handler, dialog: call_handler(handler, style.shown(dialog))
        return style.shown(ScriptPlaywright(browser))

    def expect(actual: object, message: str | None = None) -> Any:
        return style.shown(ScriptAssertions(unwrapped(actual), message))

    return _add_module(
        f"playwright.{style_name}_api",
        **dict.fromkeys(_TYPE_NAMES, ApiObject),
        **{f"{style_name}_playwright": start},
        expect=expect,
        Error=PlaywrightFailure,
        TimeoutError=PlaywrightTimeoutFailure,
    )


def _call_with(function: Callable[..., Any], **fixtures: Callable[[], object]) -> Any:
    return function(**{name: fixtures[name]() for name in inspect.signature(function).parameters})


def _run_test(module: dict[str, Any], name: str, playwright: Any) -> None:
    fixture = module.get("browser_context_args", lambda: {})
    browser = playwright.chromium.launch()
    context = browser.new_context(
        **_call_with(fixture, browser_context_args=dict, playwright=lambda: playwright)
    )
    fixtures = {"context": lambda: context, "browser": lambda: browser, "playwright": lambda: playwright}
    _call_with(module[name], page=context.new_page, **fixtures)


def _keep_saved_files(out: Path) -> None:
    """Only $SKILLCELL_OUT outlives the cell, and /tmp is the one other place where a script can save."""
    for saved in Path("/tmp").glob("[!.]*"):
        if saved != out:
            (out / "tmp").mkdir(exist_ok=True)
            (shutil.copytree if saved.is_dir() else shutil.copy)(saved, out / "tmp" / saved.name)


def run_source(
    command: Callable[..., str], failure: type[Exception], source: str, test: str | None
) -> object:
    """Gives the skill's output. What the source prints is part of that, since stdout must be one document."""
    browser = ScriptBrowser(link := CommandLink(command, failure))
    sync_api = _add_api(browser, "sync")
    _add_module("playwright", sync_api=sync_api, async_api=_add_api(browser, "async"))
    _add_module("pytest", fixture=lambda function=None, **_: function or (lambda later: later))
    sys.addaudithook(_refuse_local_calls)
    path = Path(__file__).parents[1] / source
    os.chdir(out := Path(os.environ["SKILLCELL_OUT"]))
    with redirect_stdout(printed := io.StringIO()):
        try:
            module = runpy.run_path(
                str(path), {"__skillcell_source__": True}, "imported_test" if test else "__main__"
            )
            if test:
                _run_test(module, test, sync_api.sync_playwright())
        except SystemExit as leaving:
            if leaving.code:
                raise
        except Exception as error:
            sys.stderr.write(printed.getvalue())
            if not link.failures or link.failures[-1] != str(error):
                raise
            place = place_in_source(reversed(list(traceback.walk_tb(error.__traceback__))))
            sys.exit(f"{place}{error}")
    if not (browser.context and link.last_tab):
        give_up("The script ended, and had not used a page")
    browser.close()
    _keep_saved_files(out)
    return {
        "url": browser.context.final_url,
        "assertions": link.assertions,
        "printed": printed.getvalue().removesuffix("\n").split("\n") if printed.getvalue() else [],
        "downloads": link.downloads,
        "caught": link.failures,
    }
