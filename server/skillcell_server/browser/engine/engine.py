"""Keeping a browser at hand: launched on demand, relaunched when it dies, replaced when it has grown."""

import asyncio
import contextvars
import logging
import shutil
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from playwright.async_api import Error

from skillcell.errors import Reason, SkillcellError
from skillcell_server.base.cutoff import cut_with_current_work
from skillcell_server.browser.engine.context import GuardedContext
from skillcell_server.browser.engine.instance import Instance
from skillcell_server.browser.engine.launch import REMOTE_RESTART_SECONDS, foreseen_warnings
from skillcell_server.browser.engine.locate import browser_for_a_window, find_browser, is_endpoint
from skillcell_server.browser.engine.options import EngineOptions, NetworkRules
from skillcell_server.browser.engine.web_context import PlainContext
from skillcell_server.browser.network.egress import Egress
from skillcell_server.policy.addresses import AddressRule

log = logging.getLogger(__name__)

_PATROL_SECONDS = 2.0
_RELAUNCH_SECONDS = 5.0
_LULL_SECONDS = 10.0
_BETWEEN_LULLS_SECONDS = 300.0
_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30.0


class Engine:
    def __init__(self, options: EngineOptions, shared_egress: Egress | None = None) -> None:
        self.options = options
        self._egress = shared_egress or Egress(
            AddressRule(options.allow_private), options.own_ports, options.upstream_proxy, options.authorities
        )
        self._owns_egress = shared_egress is None
        self._current: Instance | None = None
        self._retiring: set[Instance] = set()
        self._launching: asyncio.Task[Instance] | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._taking_runs = asyncio.Event()
        self._taking_runs.set()
        self._has_launched = False
        self._on_demand = False
        self._told: set[str] = set()
        self._closed = False

    @property
    def description(self) -> str:
        if self._current:
            return self._current.launched.description
        return "starts when first needed" if self._is_unwanted else "not running"

    @property
    def warnings(self) -> Sequence[str]:
        return self._current.launched.warnings if self._current else foreseen_warnings(self.options.browser)

    @property
    def warm(self) -> int:
        return self._current.warm if self._current else 0

    def start(self) -> None:
        """Warm up in the background."""
        if self._keeper is None:
            if self._current is None and self._launching is None:
                for left_by_a_crash in self.options.work_dir.glob("chromium-*"):
                    shutil.rmtree(left_by_a_crash, ignore_errors=True)
            # It outlives the run that first wanted it, and must not inherit that run's context.
            self._keeper = asyncio.create_task(self._keep(), context=contextvars.Context())

    def start_on_demand(self) -> None:
        """Leave Chromium alone until a session wants it. A remote one runs anyway, so connect at once."""
        self._on_demand, self._told = True, set(self.warnings)
        if is_endpoint(self.options.browser or ""):
            self.start()

    @property
    def _is_unwanted(self) -> bool:
        return self._on_demand and self._keeper is None

    async def check(self) -> None:
        """Raise the true cause unless a browser answers, after launching one if need be.

        One that no session has wanted yet only has to be installed.
        """
        if self._is_unwanted:
            await asyncio.to_thread(find_browser, self.options.browser)
        elif not await (await self._instance_soon()).answers():
            await self._instance_soon()

    async def lease(self, rules: NetworkRules, warn: Callable[[str], None]) -> GuardedContext:
        if self._is_unwanted:
            self.start()
        await self._taking_runs.wait()
        instance = await self._instance()
        if self._on_demand:  # The server's start could not tell of these.
            for warning in set(self.warnings) - self._told:
                warn(warning)
            self._told.update(self.warnings)
        try:
            return await instance.lease(rules, warn)
        except SkillcellError:
            if instance is self._current and await instance.answers():
                raise
        # The browser ended before the run began, so nothing is done twice.
        return await (await self._instance()).lease(rules, warn)

    def without_browser(self, rules: NetworkRules, warn: Callable[[str], None]) -> PlainContext:
        context = PlainContext(rules, self._egress, self.options.locale, warn)
        cut_with_current_work(context.stop_sending)
        return context

    def with_a_window(self) -> "Engine | None":
        """A second browser for a person, under the same guards. None where it could show no window."""
        browser = browser_for_a_window(self.options.browser)
        if browser is None:
            return None
        return Engine(replace(self.options, browser=browser, window=True, warm_contexts=0), self._egress)

    async def aclose(self) -> None:
        self._closed = True
        if self._keeper:
            self._keeper.cancel()
        if waiting := [task for task in (self._keeper, self._launching) if task]:
            await asyncio.wait(waiting)
        if self._current:
            self._retire(self._current)
        self._current = None
        for instance in self._retiring:
            instance.give_up()
        if self._chores:
            await asyncio.wait(self._chores)
        if self._owns_egress:
            self._egress.close()

    async def _instance(self) -> Instance:
        if self._current and not self._current.lost.is_set():
            return self._current
        return await self._replace()

    async def _instance_soon(self) -> Instance:
        try:
            async with asyncio.timeout(_RELAUNCH_SECONDS if self._has_launched else None):
                return await self._instance()
        except TimeoutError:
            message = "The browser has gone, and no new one answers yet"
            raise SkillcellError(Reason.BROWSER_UNAVAILABLE, message, "run `skillcell doctor`") from None

    async def _replace(self) -> Instance:
        if self._closed:
            raise SkillcellError(Reason.SERVER_UNAVAILABLE, "The server is stopping", "try again")
        if self._launching is None or self._launching.done():
            self._launching = asyncio.create_task(self._launch())
            self._launching.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._launching)

    async def _launch(self) -> Instance:
        old, deadline = self._current, 0.0
        if old and old.lost.is_set():
            self._current = None
            if old.remote:
                # One browser obeys one page rule, so the old connection must end first.
                await old.aclose()
                deadline = time.monotonic() + REMOTE_RESTART_SECONDS
            else:
                self._retire(old)
        try:
            new = await Instance.open(
                self.options, self._egress, lambda: not self._closed and time.monotonic() < deadline
            )
        except (Error, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise SkillcellError(
                Reason.BROWSER_UNAVAILABLE, f"The browser did not start: {cause}", "run `skillcell doctor`"
            ) from error
        if self._current:
            self._retire(self._current)
        self._current, self._has_launched = new, True
        log.info("browser started: %s", new.launched.description)
        return new

    async def _keep(self) -> None:
        backoff = _FIRST_BACKOFF_SECONDS
        while True:
            try:
                instance = await self._instance()
                if await self._wears_out(instance):
                    log.info("replacing the browser after %d runs", instance.served)
                    await self._replace()
                else:
                    log.warning("the browser died")
                if instance.served:
                    backoff = _FIRST_BACKOFF_SECONDS
                    continue
            except SkillcellError as error:
                if backoff == _FIRST_BACKOFF_SECONDS:
                    log.warning("no browser: %s", error)
            await asyncio.sleep(backoff)
            backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)

    async def _wears_out(self, instance: Instance) -> bool:
        """Wait until the browser has grown (True) or died (False)."""
        measured_at, next_lull = 0, 0.0
        while not instance.lost.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(instance.lost.wait(), _PATROL_SECONDS)
            if instance.served == measured_at or instance.lost.is_set():
                continue
            measured_at = instance.served
            if await instance.is_worn():
                if not instance.remote:
                    return True
                # There is no second remote browser to take new runs meanwhile.
                if not instance.idle.is_set() and time.monotonic() >= next_lull:
                    next_lull = time.monotonic() + _BETWEEN_LULLS_SECONDS
                    await self._make_a_lull(instance)
                if instance.idle.is_set():
                    instance.give_up()
                    return True
        return False

    async def _make_a_lull(self, instance: Instance) -> None:
        """Under steady load a browser is never idle, unless new runs wait for those under way."""
        self._taking_runs.clear()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LULL_SECONDS):
                    await instance.idle.wait()
        finally:
            self._taking_runs.set()

    def _retire(self, instance: Instance) -> None:
        """Close it once its runs have ended."""

        async def close_when_idle() -> None:
            self._in_background(instance.stop_refilling())
            endings = [asyncio.create_task(event.wait()) for event in (instance.idle, instance.lost)]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            for ending in endings:
                ending.cancel()
            await instance.aclose()
            self._retiring.discard(instance)

        self._retiring.add(instance)
        self._in_background(close_when_idle())

    def _in_background(self, chore: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
