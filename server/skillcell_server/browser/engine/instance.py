"""One life of a browser: its driver, its interception of requests and its pool of contexts."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error, ProxySettings

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_runner.errors import RunnerError
from skillcell_runner.pool import WarmPool
from skillcell_server.base.cutoff import cut_with_current_work
from skillcell_server.browser.engine.confinement import NO_WEBSOCKETS, proxy_alias
from skillcell_server.browser.engine.context import BareContext, GuardedContext
from skillcell_server.browser.engine.driver import on_driver_exit, start_driver
from skillcell_server.browser.engine.keyboard import Keyboard
from skillcell_server.browser.engine.launch import (
    Launched,
    launch,
)
from skillcell_server.browser.engine.locate import find_browser, is_endpoint
from skillcell_server.browser.engine.memory import retained_bytes
from skillcell_server.browser.engine.options import EngineOptions, NetworkRules
from skillcell_server.browser.engine.page_memory import PageMemory
from skillcell_server.browser.engine.page_scripts import register_page_scripts
from skillcell_server.browser.engine.page_source import close_shortcut, open_shortcut
from skillcell_server.browser.engine.session_network import SessionNetwork
from skillcell_server.browser.engine.warm_up import warm_up
from skillcell_server.browser.network.egress import Egress, address_facing
from skillcell_server.browser.network.interception import Interception
from skillcell_server.browser.network.proxy import Proxy
from skillcell_server.policy.addresses import Address

_ANSWER_SECONDS = 30
_CLOSE_SECONDS = 10


class Instance:
    def __init__(
        self,
        options: EngineOptions,
        egress: Egress,
        launched: Launched,
        session: CDPSession,
        proxy_address: Address,
    ) -> None:
        self.launched = launched
        self.remote = is_endpoint(options.browser or "")
        self.lost = asyncio.Event()
        self.idle = asyncio.Event()
        self.idle.set()
        self.served = 0
        self._options, self._egress, self._session = options, egress, session
        self._proxy_address = proxy_address
        self._cleanup = AsyncExitStack()
        self._interception = Interception(session)
        self._user_agent = ""
        self._proxy_alias: str | None = None
        self._first_bytes: int | None = None
        self._in_use = 0
        self._proxies: set[Proxy] = set()
        self._pool = WarmPool(self._make, self._destroy, self._is_usable, options.warm_contexts)
        # Replays accept any certificate, so they must never share a pool with live runs.
        self._replay_pool = WarmPool(partial(self._make, replay=True), self._destroy, self._is_usable, 0)
        self._socketless_pool = WarmPool(
            partial(self._make, websockets=False), self._destroy, self._is_usable, 0
        )
        launched.browser.on("disconnected", lambda _: self.give_up())
        # The browser would let every page and every write through once this session had gone.
        session.on("close", lambda _: self.give_up())

    @classmethod
    async def open(cls, options: EngineOptions, egress: Egress, keep_trying: Callable[[], bool]) -> Self:
        browser = find_browser(options.browser)
        async with AsyncExitStack() as cleanup:
            options.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix="chromium-", dir=options.work_dir))
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            playwright = await start_driver()
            cleanup.push_async_callback(playwright.stop)
            await register_page_scripts(playwright)
            launched = await launch(playwright, browser, options, folder, keep_trying)
            session = await launched.browser.new_browser_cdp_session()
            proxy_address = (await egress.lookup(options.proxy_host))[0]
            if is_endpoint(browser):
                place = urlsplit(browser)
                peers = await egress.lookup(place.hostname or "")
                port = place.port or (443 if place.scheme == "wss" else 80)
                egress.own_endpoints.update((peer, port) for peer in peers)
                if proxy_address.is_loopback and options.proxy_advertised_host is None:
                    proxy_address = address_facing(min(peers, key=lambda peer: peer.version))
            instance = cls(options, egress, launched, session, proxy_address)
            on_driver_exit(playwright, instance.give_up)
            await instance._begin()
            instance._cleanup = cleanup.pop_all()
            return instance

    async def _begin(self) -> None:
        await self._interception.enforce()
        self._user_agent = (await self._session.send("Browser.getVersion"))["userAgent"]
        self._proxy_alias = proxy_alias((await self._session.send("SystemInfo.getInfo"))["commandLine"])
        self._first_bytes = None if self.remote else await retained_bytes(self._session)
        self._memory = await PageMemory.of(
            self.launched.browser, self._session, self._options.page_memory_bytes, remote=self.remote
        )
        self._pool.start()

    @property
    def warm(self) -> int:
        return self._pool.warm

    def give_up(self) -> None:
        self.lost.set()
        for proxy in self._proxies:
            proxy.cut()

    async def answers(self) -> bool:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self._session.send("Browser.getVersion")
        except (Error, TimeoutError):
            self.give_up()
        return not self.lost.is_set()

    async def is_worn(self) -> bool:
        if self._first_bytes is None:
            return self.served >= self._options.recycle_after_contexts
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                now = await retained_bytes(self._session) or 0
            return now - self._first_bytes >= self._options.recycle_growth_bytes
        return False

    async def lease(self, rules: NetworkRules, warn: Callable[[str], None]) -> GuardedContext:
        pool = self._pool_for(rules)
        self._count_use(+1)
        try:
            bare = await pool.take()
        except BaseException as error:
            self._count_use(-1)
            if isinstance(error, Error | OSError | RunnerError):
                message = f"The browser could not open a context: {str(error).partition(chr(10))[0]}"
                raise SkillcellError(Reason.BROWSER_UNAVAILABLE, message, "try again") from error
            raise

        memory = self._memory.watch(bare.context, bare.context_id)

        def release() -> None:
            bare.proxy.cut()
            self._interception.forget(bare.context_id)
            self._memory.forget(memory)
            pool.discard(bare)
            self.served += 1
            self._count_use(-1)

        network = SessionNetwork(rules, self._egress, warn, self._interception.is_connected)
        identity = {"user-agent": self._user_agent, "accept-language": self._options.locale}
        guarded = GuardedContext(
            bare, network, identity, self.lost, self.answers, release, self._options.work_dir, memory
        )
        if not self.lost.is_set():
            self._interception.watch(bare.context, bare.context_id, bare.tab_id, network)
            bare.proxy.open(network.tunnel)
            cut_with_current_work(guarded.stop_sending)
        try:
            await guarded.prepare()
        except BaseException:
            guarded.release()
            raise
        return guarded

    async def stop_refilling(self) -> None:
        await self._pool.aclose()

    async def aclose(self) -> None:
        self.give_up()
        pools = asyncio.gather(
            self._pool.aclose(), self._replay_pool.aclose(), self._socketless_pool.aclose()
        )
        await asyncio.wait([pools], timeout=_CLOSE_SECONDS)
        # Stopping the driver ends even a hung browser, and with it every call that the pools wait for.
        await self._cleanup.aclose()
        await pools
        for proxy in list(self._proxies):
            await self._close_proxy(proxy)

    def _pool_for(self, rules: NetworkRules) -> WarmPool[BareContext]:
        if rules.replay:
            return self._replay_pool
        if rules.guard.websockets:
            return self._pool
        if self._proxy_alias is None:
            raise SkillcellError(
                Reason.BROWSER_UNAVAILABLE,
                "This remote browser cannot block WebSockets, which `access: script` requires",
                "have the operator start it with `--proxy-name`, giving the server's name or address",
            )
        return self._socketless_pool

    def _count_use(self, change: int) -> None:
        self._in_use += change
        if self._in_use:
            self.idle.clear()
        else:
            self.idle.set()

    def _is_usable(self, bare: BareContext) -> bool:
        return not (self.lost.is_set() or bare.crashed or bare.page.is_closed())

    async def _make(self, *, replay: bool = False, websockets: bool = True) -> BareContext:
        served = self.served
        async with AsyncExitStack() as undo:
            proxy = Proxy(self._proxy_address)
            self._proxies.add(proxy)
            self._egress.own_endpoints.add(proxy.endpoint)
            undo.push_async_callback(self._close_proxy, proxy)
            host = self._proxy_alias or self._options.proxy_advertised_host or str(self._proxy_address)
            settings: ProxySettings = {"server": f"socks5://{join_host(host, proxy.endpoint[1])}"}
            if not websockets:
                settings["bypass"] = NO_WEBSOCKETS
            context = await self.launched.browser.new_context(
                proxy=settings,
                locale=self._options.locale,
                ignore_https_errors=replay,
                no_viewport=self._options.window or None,
            )
            undo.push_async_callback(context.close)
            keyboard = await Keyboard.of(context, window=self._options.window)
            page = await context.new_page()
            session = await context.new_cdp_session(page)
            target = (await session.send("Target.getTargetInfo"))["targetInfo"]
            # Otherwise a run is waiting or wants the cores, or this is only the gap between two.
            if not self._in_use and self.served == served:
                await warm_up(page)
            undo.pop_all()
        open_shortcut(page, session, target["targetId"])
        return BareContext(context, page, proxy, target["browserContextId"], target["targetId"], keyboard)

    async def _destroy(self, bare: BareContext) -> None:
        close_shortcut(bare.page)
        try:
            if not self.lost.is_set():
                with suppress(Error):
                    await bare.context.close()
        finally:
            await self._close_proxy(bare.proxy)

    async def _close_proxy(self, proxy: Proxy) -> None:
        if proxy in self._proxies:
            self._proxies.remove(proxy)
            await proxy.aclose()
            self._egress.own_endpoints.discard(proxy.endpoint)
