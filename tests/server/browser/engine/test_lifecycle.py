"""The browser's life: launch, death, growth, and a server that is killed."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager, suppress

import psutil
import pytest
from playwright.async_api import Error

from benchmarks.ports import reserve_port
from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import find_browser, launch
from skillcell_server.browser.engine.launch import require_flags
from tests.support.browser import Browser
from tests.support.engine import engine_options, until
from tests.support.remote import remote_engine

SERVER = """
import asyncio, pathlib, sys
from skillcell_server.browser.engine import Engine, EngineOptions
async def main():
    await Engine(EngineOptions(sys.argv[2], pathlib.Path(sys.argv[1]), allow_unsandboxed=True)).check()
    print("ready", flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""
SECRET = "a-secret-path-for-the-test"


async def browser_process(guarded):
    session = await guarded.context.browser.new_browser_cdp_session()
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    return next(psutil.Process(each["id"]) for each in processes if each["type"] == "browser")


def all_ended(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(running, processes))


@asynccontextmanager
async def python(*arguments, **environment):
    child = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, stdout=asyncio.subprocess.PIPE, env=os.environ | environment
    )
    try:
        yield child, (await child.stdout.readline()).decode()
    finally:
        if child.returncode is None:
            child.terminate()
        await child.wait()


def fake_chromium(folder, script):
    path = folder / "chromium"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


async def test_a_warm_context_is_used_once(engine, lease):
    await until(lambda: engine.warm)
    first = await lease()
    first.release()
    first.release()
    others = await asyncio.gather(*(lease() for _ in range(3)))
    assert len({first.context, *(each.context for each in others)}) == 4
    await until(first.page.is_closed)


@pytest.mark.slow
async def test_a_dead_browser_fails_its_own_runs_and_is_relaunched(make_engine, lease, make_site):
    site, engine = make_site({"/": "hello"}), make_engine()
    engine.start()
    for victim in ("browser", "driver"):
        guarded = await lease(on=engine)
        await guarded.page.goto(site.url())
        browser = await browser_process(guarded)
        driver = next(parent for parent in browser.parents() if parent.ppid() == os.getpid())
        processes = driver.children(recursive=True)
        (browser if victim == "browser" else driver).kill()
        await until(guarded.lost.is_set)
        await until(lambda: engine.warm and all_ended([driver, *processes]))  # noqa: B023
    after = await lease(on=engine)
    assert (await after.page.goto(site.url())).ok
    assert not after.lost.is_set()


@pytest.mark.slow
async def test_a_command_that_a_remote_browsers_death_ends_names_that_death(lease, make_site, tmp_path):
    site = make_site()
    site.pages["/"] = site.hang
    async with remote_engine(tmp_path) as engine:
        guarded = await lease(on=engine)
        process = await browser_process(guarded)
        loading = asyncio.create_task(Browser(guarded).error("goto", site.url()))
        await until(lambda: site.requests)
        process.kill()
        assert (await loading).reason is Reason.BROWSER_UNAVAILABLE


async def test_losing_the_page_rule_cuts_the_network(make_engine, lease, make_site):
    site, engine = make_site({"/": "hello"}), make_engine()
    guarded = await lease("home.localhost", on=engine)
    await engine._current._session.detach()
    await until(guarded.lost.is_set)
    with pytest.raises(Error):
        await guarded.page.goto(site.url())
    assert site.requests == []


@pytest.mark.slow
async def test_a_grown_browser_is_replaced_without_harm_to_its_runs(make_engine, lease, make_site):
    site, engine = make_site({"/": "hello"}), make_engine(recycle_growth_bytes=-(2**40))
    engine.start()
    long_run, short_run = await lease(on=engine), await lease(on=engine)
    old, before = await browser_process(long_run), engine._current
    short_run.release()
    await until(lambda: engine._current is not before)
    assert await browser_process(await lease(on=engine)) != old
    assert (await long_run.page.goto(site.url())).ok
    long_run.release()
    await until(lambda: all_ended([old]))


async def test_the_browser_has_no_secret_of_the_server_and_dies_with_it(engine, tmp_path):
    async with python("-c", SERVER, str(tmp_path), "", SKILLCELL_TOKEN="canary") as (server, line):
        assert line == "ready\n"
        assert psutil.Process(server.pid).environ()["SKILLCELL_TOKEN"] == "canary"
        processes = psutil.Process(server.pid).children(recursive=True)
        environments = []
        for process in processes:
            with suppress(psutil.Error):
                environments.append(process.environ())
        assert len(environments) >= 2
        assert "canary" not in str(environments)
        server.kill()
        await server.wait()
        await until(lambda: all_ended(processes))


async def test_a_failed_launch_shows_its_cause_and_heals(engine, make_engine, tmp_path):
    broken = make_engine(browser=fake_chromium(tmp_path, "echo 'libnss3.so: cannot open' >&2; exit 127"))
    with pytest.raises(SkillcellError, match=r"did not start: libnss3\.so: cannot open") as caught:
        await broken.check()
    assert caught.value.reason is Reason.BROWSER_UNAVAILABLE
    fake_chromium(tmp_path, f'exec "{engine.options.browser}" "$@"')
    await broken.check()
    assert broken.description.startswith("Chromium ")


async def test_running_without_a_sandbox_needs_a_waiver(engine, make_engine, tmp_path, monkeypatch):
    script = f"""case "$*" in *--no-sandbox*) exec "{engine.options.browser}" "$@";; esac
        echo 'FATAL: No usable sandbox!' >&2; exit 1"""
    browser = fake_chromium(tmp_path, script)
    monkeypatch.setattr(launch, "is_root", lambda: False)
    with pytest.raises(SkillcellError, match=r"cannot start its sandbox.*ALLOW_UNSANDBOXED_BROWSER"):
        await make_engine(browser=browser, allow_unsandboxed=False).check()
    waived = make_engine(browser=browser, allow_unsandboxed=True)
    await waived.check()
    assert "without its sandbox" in waived.warnings[0]


def test_finding_a_browser(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    for setting, cause in [
        (None, "No Chromium"),
        ("/no/such", "not an executable"),
        ("http://b:9222", "ws://"),
    ]:
        with pytest.raises(SkillcellError, match=cause):
            find_browser(setting)
    for revision in (999, 1200):
        download = tmp_path / f"chromium_headless_shell-{revision}/linux64/chrome-headless-shell"
        download.parent.mkdir(parents=True)
        download.touch(0o755)
    assert find_browser(None) == str(download)


@pytest.mark.slow
async def test_a_remote_browser_is_guarded_restarted_and_kept_secret(make_engine, lease, make_site, tmp_path):
    engine_options(tmp_path)  # Skips where there is no Chromium.
    site, other = make_site({"/": "hello"}), make_site(name="other.localhost")
    command = ["-m", "skillcell_server.browser.engine.remote", "--port", str(reserve_port())]
    async with python(*command, SKILLCELL_BROWSER_SECRET=SECRET) as (host, line):
        place = "127.0.0.1:" + re.fullmatch(r"Chromium is ready on port (\d+)\n", line)[1]
        with pytest.raises(SkillcellError, match=f"remote browser at {place} cannot be reached") as caught:
            await make_engine(browser=f"ws://{place}/wrong-path").check()
        assert "wrong-path" not in str(caught.value)

        endpoint = f"ws://{place}/{SECRET}"
        async with python("-c", SERVER, str(tmp_path), endpoint) as (earlier_server, said):
            assert said == "ready\n"
            earlier_server.kill()
            await earlier_server.wait()

        remote = make_engine(browser=endpoint, recycle_after_contexts=1)
        guarded = await lease(site.host, on=remote, record=True)
        await guarded.page.goto(site.url())
        for url, reason in [(other.url(), "outside the allowed"), (f"http://{place}/json", "own listener")]:
            with pytest.raises(Error):
                await guarded.page.goto(url)
            assert reason in guarded.take_refusal().message
        assert other.requests == []
        assert b"hello" in await guarded.recording(str)
        assert SECRET not in remote.description

        (await browser_process(guarded)).kill()
        await until(guarded.lost.is_set)
        guarded = await lease(site.host, on=remote)
        assert (await guarded.page.goto(site.url())).ok

        worn = await browser_process(guarded)
        remote.start()
        guarded.release()
        await until(lambda: all_ended([worn]))

        guarded = await lease(site.host, on=remote)
        worn = await browser_process(guarded)
        async with asyncio.timeout(60):
            while not all_ended([worn]):  # Each run begins before the last one ends, unless it is held.
                following = asyncio.create_task(lease(site.host, on=remote))
                await asyncio.wait([following], timeout=2)
                guarded.release()
                guarded = await following
                assert (await guarded.page.goto(site.url())).ok
        processes = psutil.Process(host.pid).children(recursive=True)
    await until(lambda: all_ended(processes))
    with pytest.raises(SkillcellError, match="The browser has gone"):
        await remote.check()


async def test_a_remote_browser_without_our_flags_is_refused():
    class Session:
        async def send(self, _method):
            return {"commandLine": "chromium --headless"}

    with pytest.raises(SkillcellError, match="started without --force-webrtc"):
        await require_flags(Session())
