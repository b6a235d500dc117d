"""Finding a Chromium on this machine."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from skillcell.errors import Reason, SkillcellError

# The headless shell comes first: it makes a context several times sooner.
_SHELL_NAMES = ("chromium-headless-shell", "chrome-headless-shell")
_SHELL_DOWNLOADS = ("chromium_headless_shell-*/*/chrome-headless-shell",)
_CHROME_NAMES = ("google-chrome-stable", "google-chrome")
_FULL_NAMES = (
    "chromium",
    *_CHROME_NAMES,
    "chromium-browser",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FULL_DOWNLOADS = ("chromium-*/chrome-linux*/chrome", "chromium-*/chrome-mac*/*.app/Contents/MacOS/*")
_INSTALL_HINT = "run `skillcell doctor --fix`, or set SKILLCELL_BROWSER to a Chromium's path"


def is_endpoint(browser: str) -> bool:
    return browser.lower().startswith(("ws://", "wss://"))


def find_browser(setting: str | None) -> str:
    """The endpoint or executable that SKILLCELL_BROWSER names, or else the best Chromium installed."""
    if not setting:
        found = next(_installed(_SHELL_NAMES, _SHELL_DOWNLOADS), None) or find_full_chromium()
        if not found:
            raise SkillcellError(Reason.BROWSER_UNAVAILABLE, "No Chromium is installed", _INSTALL_HINT)
        return found
    if is_endpoint(setting):
        return setting
    if "://" in setting:
        raise SkillcellError(
            Reason.BROWSER_UNAVAILABLE,
            "SKILLCELL_BROWSER is a URL, but does not start with ws:// or wss://",
            "give the endpoint of `python -m skillcell_server.browser.engine.remote`",
        )
    found = shutil.which(Path(setting).expanduser())
    if not found:
        raise SkillcellError(
            Reason.BROWSER_UNAVAILABLE,
            f"SKILLCELL_BROWSER is {setting}, which is not an executable file",
            "correct it, or unset it to use an installed Chromium",
        )
    return str(found)


def browser_for_a_window(setting: str | None) -> str | None:
    has_display = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if not has_display or is_endpoint(setting or ""):
        return None
    return setting if setting and "headless" not in Path(setting).name else find_full_chromium()


def find_full_chromium() -> str | None:
    return next(_installed(_FULL_NAMES, _FULL_DOWNLOADS), None)


def find_chrome() -> str | None:
    return next(_installed(_CHROME_NAMES, ()), None)


def is_headless_shell(browser: str) -> bool:
    return Path(browser).name in _SHELL_NAMES


def is_snap(browser: str) -> bool:
    """Ubuntu's /usr/bin/chromium-browser is a script that runs the snap."""
    try:
        with Path(browser).open("rb") as program:
            start = program.read(8192)
    except OSError:
        start = b""
    return browser.startswith("/snap/") or (start.startswith(b"#!") and b"/snap/bin/" in start)


def is_outdated_download(browser: str) -> bool:
    """Whether the installed Playwright would download a newer build than this one."""
    for cache in _playwright_caches():
        if Path(browser).is_relative_to(cache):
            builds = json.loads(files("playwright").joinpath("driver/package/browsers.json").read_bytes())
            wanted = next(
                int(build["revision"]) for build in builds["browsers"] if build["name"] == "chromium"
            )
            return _numbers_in(Path(browser).relative_to(cache))[:1] < [wanted]
    return False


def _installed(names: tuple[str, ...], downloads: tuple[str, ...]) -> Iterator[str]:
    on_path = [found for found in map(shutil.which, names) if found]
    # A snap cannot see the temporary folders that Playwright gives it, so it is the last resort.
    yield from (found for found in on_path if not is_snap(found))
    for cache in _playwright_caches():
        matches = [path for pattern in downloads for path in cache.glob(pattern) if os.access(path, os.X_OK)]
        yield from map(str, sorted(matches, key=_numbers_in, reverse=True))
    yield from on_path


def _numbers_in(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", str(path))]


def _playwright_caches() -> list[Path]:
    if chosen := os.environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return [Path(chosen)]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return [cache / "ms-playwright", Path.home() / "Library/Caches/ms-playwright"]
