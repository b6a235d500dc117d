"""Starting Chromium in its sandbox, or reaching one that runs elsewhere."""

import asyncio
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from playwright.async_api import Browser, CDPSession, Error, Playwright

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.authorities import trusting_environment
from skillcell_server.browser.engine.confinement import (
    NO_DNS_RULE,
    REQUIRED_FLAGS,
    chromium_flags,
    is_root,
    scrubbed_environment,
)
from skillcell_server.browser.engine.launch_errors import NO_SANDBOX, launch_failure
from skillcell_server.browser.engine.locate import find_chrome, is_endpoint
from skillcell_server.browser.engine.options import EngineOptions

_NO_SANDBOX_SINCE = "Chromium runs without its sandbox, since "
_AS_ROOT = "the server runs as root; run it as another user, or with compose"
_LAUNCH_TIMEOUT_MS = 60_000
_CONNECT_SECONDS = 30
REMOTE_RESTART_SECONDS = 30
_RECONNECT_PAUSE_SECONDS = 0.25
_REMOTE_COMMAND = "`python -m skillcell_server.browser.engine.remote`"


@dataclass(frozen=True)
class Launched:
    browser: Browser
    description: str
    warnings: tuple[str, ...] = ()


def foreseen_warnings(browser: str | None) -> tuple[str, ...]:
    """Those of `Launched` that are known before any launch."""
    return (_NO_SANDBOX_SINCE + _AS_ROOT,) if is_root() and not is_endpoint(browser or "") else ()


async def launch(
    playwright: Playwright,
    browser: str,
    options: EngineOptions,
    folder: Path,
    keep_trying: Callable[[], bool],
) -> Launched:
    """`keep_trying` says whether to go on waiting for a remote browser that does not answer."""
    if is_endpoint(browser):
        return await _connect(playwright, browser, keep_trying)
    trusting = await asyncio.to_thread(trusting_environment, options.authorities, folder)

    async def start(browser: str, waiver: str = "") -> Launched:
        started = await playwright.chromium.launch(
            executable_path=browser,
            args=chromium_flags(options.proxy_advertised_host or options.proxy_host),
            env={**scrubbed_environment(os.environ, window=options.window), **trusting},
            chromium_sandbox=not waiver,
            headless=not options.window,
            artifacts_dir=folder,
            timeout=_LAUNCH_TIMEOUT_MS,
            # Ctrl-C reaches the whole process group, and the server wants to drain first.
            handle_sigint=False,
            handle_sigterm=False,
            handle_sighup=False,
        )
        confinement = "no sandbox" if waiver else "sandboxed"
        warnings = (_NO_SANDBOX_SINCE + waiver,) if waiver else ()
        return Launched(started, f"Chromium {started.version} ({browser}, {confinement})", warnings)

    try:
        if is_root():
            return await start(browser, _AS_ROOT)
        try:
            return await start(browser)
        except Error as error:
            if not NO_SANDBOX.search(error.message):
                raise
            # Ubuntu's AppArmor refuses a downloaded Chromium its sandbox, but not an installed Chrome.
            if not options.browser and (chrome := find_chrome()) not in (None, browser):
                with suppress(Error):
                    return await start(str(chrome))
            if not options.allow_unsandboxed:
                raise
        return await start(browser, "this machine offers none and the operator has waived it")
    except Error as error:
        raise launch_failure(browser, error.message) from error


async def _connect(playwright: Playwright, endpoint: str, keep_trying: Callable[[], bool]) -> Launched:
    place = urlsplit(endpoint).netloc.rpartition("@")[2]
    back_by = None  # Set once we have had it restart.
    while True:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                browser = await playwright.chromium.connect(endpoint, timeout=0)
                session = await browser.new_browser_cdp_session()
                await require_flags(session)
                if await _claim(session):
                    return Launched(browser, f"Chromium {browser.version} (remote, at {place})")
                back_by = back_by or time.monotonic() + REMOTE_RESTART_SECONDS
                await session.send("Browser.close")  # Its entry point starts another.
            cause = "another server keeps taking it, and each needs one of its own"
        except TimeoutError:
            cause = f"no answer in {_CONNECT_SECONDS} s"
        except Error as error:
            # The path is the endpoint's password, so neither the message nor a trace may hold it.
            cause = error.message.partition("\nCall log")[0].removeprefix("BrowserType.connect: ")
            cause = re.sub(r"wss?://\S+", place, " ".join(cause.split()))
        if not (keep_trying() or (back_by and time.monotonic() < back_by)):
            raise SkillcellError(
                Reason.BROWSER_UNAVAILABLE,
                f"The remote browser at {place} cannot be reached: {cause[:500]}",
                f"check that {_REMOTE_COMMAND} runs there, and SKILLCELL_BROWSER's secret path",
            )
        await asyncio.sleep(_RECONNECT_PAUSE_SECONDS)


async def _claim(session: CDPSession) -> bool:
    """Leave an empty context as a mark, unless an earlier server has.

    That server's page rule outlives its connection, and would hold every page for ever.
    """
    if (await session.send("Target.getBrowserContexts"))["browserContextIds"]:
        return False
    await session.send("Target.createBrowserContext", {"disposeOnDetach": False})
    return True


async def require_flags(session: CDPSession) -> None:
    """Somebody else started a remote browser, perhaps with its ways around the proxy left open."""
    command_line = (await session.send("SystemInfo.getInfo"))["commandLine"]
    if missing := [flag for flag in (*REQUIRED_FLAGS, NO_DNS_RULE) if flag not in command_line]:
        raise SkillcellError(
            Reason.BROWSER_UNAVAILABLE,
            f"The remote browser could bypass the proxy: it was started without {missing[0]}",
            f"start it with {_REMOTE_COMMAND}",
        )
