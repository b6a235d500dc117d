"""A session whose pages pass PAGE_MEMORY_BYTES fails, and no other does."""

import asyncio
from contextlib import suppress

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.common_pb2 import File
from skillcell_server.browser.engine import Engine, session_memory
from tests.support.browser import Browser
from tests.support.engine import engine_options
from tests.support.har import entry, har
from tests.support.remote import remote_engine
from tests.support.service import skill
from tests.support.site import Response

pytestmark = pytest.mark.slow


def hoard(arrays):
    return f"kept = Array.from({{length: {arrays}}}, () => new Uint8Array(2 ** 25).fill(1));"


PAGES = {
    "/modest": f"<script>{hoard(5)}</script>fine",
    "/page": f"<script>{hoard(12)}</script>",
    "/stuck": f"<script>{hoard(12)} for (;;);</script>",
    "/frame": "<iframe sandbox=allow-scripts src=/page></iframe>",
    "/worker": "<script>worker = new Worker('/hoard.js')</script>",
    "/shared": "<script>worker = new SharedWorker('/hoard.js')</script>",
    "/hoard.js": Response(hoard(12), headers={"Content-Type": "text/javascript"}),
}


async def overflow(browser, *commands):
    with suppress(SkillcellError):
        for command in commands:
            await browser(*command)
    await asyncio.wait_for(browser.session.guarded.memory.exceeded(), 60)
    error = await browser.error("text")
    assert error.reason is Reason.OUT_OF_MEMORY
    assert "memory" in error.message
    assert "PAGE_MEMORY_BYTES" in error.message


async def test_frames_workers_and_tabs_count_and_a_neighbour_goes_on(tmp_path, lease, make_site):
    site, engine = make_site(PAGES), Engine(engine_options(tmp_path, page_memory_bytes=256 * 2**20))
    try:
        neighbour = Browser(await lease(on=engine))
        await neighbour("goto", site.url("/modest"))
        for path in ("/page", "/stuck", "/frame", "/worker", "/shared"):
            await overflow(Browser(await lease(on=engine)), ("goto", site.url(path)))
        modest = site.url("/modest")
        await overflow(Browser(await lease(on=engine)), ("goto", modest), ("newtab", modest))
        await neighbour.session.guarded.memory.check()
        assert await neighbour("text") == "fine"
    finally:
        await engine.aclose()


async def test_a_page_whose_process_was_missed_once_is_looked_for_again(
    tmp_path, lease, make_site, monkeypatch
):
    async def missed(session):
        await session.detach()
        return set()

    site, engine = make_site(PAGES), Engine(engine_options(tmp_path, page_memory_bytes=256 * 2**20))
    try:
        browser = Browser(await lease(on=engine))
        with monkeypatch.context() as patch:
            patch.setattr(session_memory, "frame_processes", missed)
            await browser("goto", site.url("/page"))
            await browser.session.guarded.memory.check()
        await overflow(browser)
    finally:
        await engine.aclose()


async def test_a_remote_browser_limits_each_process(tmp_path, lease, make_site):
    site = make_site(PAGES)
    async with remote_engine(tmp_path, "--page-memory", "256MiB") as engine:
        neighbour = Browser(await lease(on=engine))
        await neighbour("goto", site.url("/modest"))
        for path in ("/page", "/worker"):
            await overflow(Browser(await lease(on=engine)), ("goto", site.url(path)))
        assert await neighbour("text") == "fine"


def test_a_run_that_ends_at_once_still_fails_live_and_in_a_replay(make_service, make_site):
    service, site = make_service(page_memory_bytes="256MiB"), make_site(PAGES)

    def run(path, **how):
        return service.run(skill(f'call("goto", "{site.url(path)}"); print("{{}}")'), **how)

    recorded = har(entry(site.url("/page"), PAGES["/page"]))
    for ran in (run("/page"), run("/page", har=File(content=recorded))):
        assert ran.ending == (1, "OUT_OF_MEMORY")
        assert "PAGE_MEMORY_BYTES" in ran.result.run.failure.message
    assert run("/modest").json == {}
