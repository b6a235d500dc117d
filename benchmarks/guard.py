"""The request guard's cost on a page with 60 images and 20 fetches.

An unguarded session's requests are paused too, for the log of its writes. So the baseline is the same browser
with only its pages paused, which no setting offers: this drives the engine itself.
"""

import asyncio
import tempfile
import time
from pathlib import Path

from benchmarks.figures import compare, interleave
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.engine import Engine, EngineOptions, NetworkRules
from skillcell_server.browser.network.interception import PAUSED_REQUESTS
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write_rules import GuardRules
from skillcell_server.session.audit import Audit
from skillcell_server.session.browser_session import BrowserSession
from skillcell_server.store.runs import AuditLine

_ONLY_PAGES = [{"resourceType": "Document"}, {"resourceType": "Other"}]
_SETTLE_SECONDS = 0.5  # for the last context to close, and the pool to refill


class _NoStorage:
    def check_room(self) -> None: ...

    def audit(self, line: AuditLine) -> None: ...

    async def read(self, path: str) -> bytes:
        raise FileNotFoundError(path)

    async def write(self, path: str, data: bytes) -> str:
        raise FileNotFoundError(path)


async def _load(engine: Engine, url: str, *, guarded: bool) -> float:
    sites, storage = Sites.of(["127.0.0.1"]), _NoStorage()
    context = await engine.lease(NetworkRules(sites, guard=GuardRules(guarded=guarded, hosts=sites)), print)
    try:
        assert engine._current
        patterns = PAUSED_REQUESTS if guarded else _ONLY_PAGES
        await engine._current._session.send("Fetch.enable", {"patterns": patterns})
        session = BrowserSession(
            context, SessionOptions(frozenset({Scope.READ})), Audit("", storage, lambda _: None)
        )
        await asyncio.sleep(_SETTLE_SECONDS)
        async with context.page.expect_console_message(lambda message: message.text == "done"):
            began = time.perf_counter()
            await session.perform(Command("goto", (url,)), storage)
        return time.perf_counter() - began
    finally:
        context.release()


def measure(site: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner() as runner:
        engine = Engine(
            EngineOptions(None, Path(folder), allow_unsandboxed=True, allow_private=["127.0.0.1"])
        )
        try:
            taken = interleave(
                rounds,
                {
                    "guarded": lambda: runner.run(_load(engine, f"{site}/busy", guarded=True)),
                    "without": lambda: runner.run(_load(engine, f"{site}/busy", guarded=False)),
                },
            )
        finally:
            runner.run(engine.aclose())
    compare("The guard, on 60 images and 20 fetches", taken["guarded"], taken["without"], 1.05)
