"""The server's life: start each part, serve, drain, and stop them in reverse."""

import asyncio
import gc
import json
import logging
import os
import signal
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress

import grpc
from prometheus_client import start_http_server

from skillcell import __version__
from skillcell.config import comparable, socket_path
from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import RunnerError
from skillcell_server.api.console.server import ConsoleServer
from skillcell_server.api.debug_socket import debug_socket
from skillcell_server.api.rpc.listeners import listen_on_socket, listen_on_tcp
from skillcell_server.api.rpc.server import build_server
from skillcell_server.app.damage import note_database, open_intact_database
from skillcell_server.app.parts import Parts
from skillcell_server.app.upkeep import clear_up_after_the_dead, forget_the_old, start_upkeep
from skillcell_server.auth.home_tokens import refresh_home_tokens
from skillcell_server.base.home import hold_home, write_private
from skillcell_server.base.settings import (
    read_settings,
    split_address,
    unknown_key_warnings,
)
from skillcell_server.browser.engine.driver import require_driver_patch

# For the last messages of drained runs to reach their callers.
_FAREWELL_SECONDS = 5
_LAST_CALLS_SECONDS = 1

_log = logging.getLogger(__name__)


async def serve(
    raw: Mapping[str, str], *, on_demand: bool, progress: Callable[[str], None], ready: Callable[[], None]
) -> None:
    settings = read_settings(raw)
    for warning in unknown_key_warnings(raw):
        progress(warning)
    await require_driver_patch()
    async with AsyncExitStack() as stack:
        stack.enter_context(hold_home(settings.home))
        (settings.home / "server.json").unlink(missing_ok=True)  # a dead server's
        database = open_intact_database(settings)
        stack.callback(database.close)
        parts = Parts(settings, database)
        stop = _stop_on_signals(parts)
        await _open_store(parts, stack)
        console = ConsoleServer(parts)
        server = build_server(parts, console)
        ports = _listen(parts, server, stack)
        await _warm_up(parts, stack, progress)
        ports["console_port"] = await console.listen()
        stack.push_async_callback(console.aclose)
        parts.own_ports.update(ports.values())
        jobs = start_upkeep(parts)
        stack.push_async_callback(jobs.aclose)
        if on_demand:
            jobs.every(min(settings.idle_exit, 10), "idle exit", lambda: _stop_if_idle(parts, stop))
        debug_path = socket_path(settings.home).with_suffix(".dbg")
        await stack.enter_async_context(debug_socket(debug_path, parts.tokens, parts.browses))
        _describe(parts, raw, {**ports, "debug_socket": str(debug_path)}, stack)
        # Last, since a local client takes a socket that connects to mean "ready".
        listen_on_socket(server, socket_path(settings.home))
        await server.start()
        stack.push_async_callback(server.stop, _FAREWELL_SECONDS)
        gc.freeze()  # what start-up made lives for good; collections on the run path can skip it
        _log.info("serving", extra={"sandbox": parts.sandbox.name, "version": __version__, **ports})
        ready()

        await stop.wait()
        _log.info("draining")
        await parts.health.servicer.enter_graceful_shutdown()
        if settings.peer_address:
            # Send connected clients on to the other replicas, and take in the calls that they had sent.
            leaving = asyncio.create_task(server.stop(settings.drain_timeout + 2 * _FAREWELL_SECONDS))
            await asyncio.wait([leaving], timeout=_LAST_CALLS_SECONDS)
        await asyncio.gather(
            parts.runs.drain(settings.drain_timeout),
            parts.batches.drain(settings.drain_timeout),
            parts.browses.drain(settings.drain_timeout),
        )
    _log.info("stopped")


async def _open_store(parts: Parts, stack: AsyncExitStack) -> None:
    parts.replica.announce()
    stack.callback(parts.replica.leave)
    await parts.keyring.load()
    note_database(parts.settings)
    await parts.tokens.catch_up()
    await clear_up_after_the_dead(parts)
    await forget_the_old(parts)
    if not parts.database.shared:  # Their calls ended with the last server.
        parts.uploads.forget_older_than(0)
    await refresh_home_tokens(parts.settings.home, parts.tokens)
    stack.push_async_callback(parts.history.flush)
    stack.push_async_callback(_save_profiles, parts)


async def _save_profiles(parts: Parts) -> None:
    try:
        await parts.profiles.vault.catch_up()
    except SkillcellError as error:
        _log.error("Changes to profiles are lost, so their sites may ask for a sign-in. %s", error.message)


def _listen(parts: Parts, server: grpc.aio.Server, stack: AsyncExitStack) -> dict[str, int]:
    settings, ports = parts.settings, {}
    if settings.listen:
        ports["grpc_port"] = listen_on_tcp(server, settings, settings.listen)
    if settings.metrics_listen:
        host, port = split_address(settings.metrics_listen)
        try:
            exporter, _ = start_http_server(port, host, parts.metrics.registry)
        except OSError as error:
            raise SkillcellError(
                Reason.BAD_SETTING, f"Cannot serve metrics on {settings.metrics_listen}: {error.strerror}"
            ) from None
        stack.callback(exporter.shutdown)
        ports["metrics_port"] = exporter.server_port
    return ports


async def _warm_up(parts: Parts, stack: AsyncExitStack, progress: Callable[[str], None]) -> None:
    parts.engine.start_on_demand()
    stack.push_async_callback(parts.engine.aclose)
    stack.push_async_callback(parts.sandbox.aclose)
    with suppress(RunnerError):  # the health check reports it, and keeps trying
        await parts.sandbox.open(progress)
    await parts.health.refresh()
    for warning in parts.engine.warnings:
        progress(warning)


def _describe(
    parts: Parts, raw: Mapping[str, str], listeners: Mapping[str, object], stack: AsyncExitStack
) -> None:
    """server.json tells a local client which server this is."""
    facts = {
        "pid": os.getpid(),
        "version": __version__,
        "sandbox": parts.sandbox.name,
        "settings": comparable(raw),
        **listeners,
    }
    path = parts.settings.home / "server.json"
    write_private(path, json.dumps(facts).encode())
    stack.callback(path.unlink, missing_ok=True)


def _stop_on_signals(parts: Parts) -> asyncio.Event:
    stop = asyncio.Event()

    def on_signal() -> None:
        if stop.is_set():
            parts.runs.interrupt()  # a second signal cuts the drain short
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    return stop


async def _stop_if_idle(parts: Parts, stop: asyncio.Event) -> None:
    if parts.activity.idle_seconds >= parts.settings.idle_exit and not parts.browses:
        stop.set()
