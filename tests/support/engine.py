"""A real, guarded Chromium that the tests of one process share."""

import asyncio
import inspect

import pytest

from skillcell.errors import SkillcellError
from skillcell_server.browser.engine import Engine, EngineOptions, NetworkRules, find_browser
from skillcell_server.policy.sites import Sites
from tests.support.machine import lacking

LOOPBACK = ("127.0.0.0/8", "::1")


def engine_options(work_dir, **changes):
    try:
        browser = find_browser(None)
    except SkillcellError as error:
        lacking(error.message)
    defaults = {"browser": browser, "allow_private": LOOPBACK, "allow_unsandboxed": True, "warm_contexts": 1}
    return EngineOptions(work_dir=work_dir, **defaults | changes)


async def until(condition, seconds=60):
    """Wait for `condition()`, which may be async, to be true, and return its value."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.02)


@pytest.fixture(scope="session")
async def engine(tmp_path_factory):
    running = Engine(engine_options(tmp_path_factory.mktemp("engine")))
    running.start()
    yield running
    await running.aclose()


@pytest.fixture
async def lease(engine):
    """`await lease(HOST..., strict=...)` gives a guarded context, whose warnings collect in `.warned`."""
    leased = []

    async def take(*hosts, on=engine, **rules):
        warned = []
        sites = Sites.of(hosts) if hosts else Sites.anywhere()
        leased.append(await on.lease(NetworkRules(sites, **rules), warned.append))
        leased[-1].warned = warned
        return leased[-1]

    yield take
    for guarded in leased:
        guarded.release()
