"""Once a revoke returns, the token's work sends nothing. Each test holds the work at one stage meanwhile."""

import asyncio
import time
from contextlib import AsyncExitStack, aclosing, closing

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.browse_pb2 import OpenBrowseRequest
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED, EVENT_KIND_QUEUED
from skillcell.v1.run_pb2 import RunRequest
from skillcell_server.app.parts import Parts
from skillcell_server.auth.api_tokens import new_token_id
from skillcell_server.base.settings import read_settings
from skillcell_server.browser.commands.command import Command
from skillcell_server.browses.caller_files import CallerFiles
from skillcell_server.policy.caller import Caller, Role
from skillcell_server.session.session import Session
from skillcell_server.store import trust
from skillcell_server.store.database import Database
from tests.support.machine import cheapest_sandbox
from tests.support.service import skill

pytestmark = pytest.mark.slow

PAGE = """<form method=post action=/sent><button>Pay now</button></form>
<script>onpagehide = () => navigator.sendBeacon("/sent")</script>"""
VISIT = 'do("goto", ARGS["url"]); print("{}")'


@pytest.fixture(scope="module")
async def parts(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    cheap = {"sandbox": cheapest_sandbox(), "warm_cells": "0", "warm_contexts": "0", "max_running": "1"}
    settings = read_settings({"home": str(home), "allow_private": "127.0.0.0/8", **cheap})
    async with AsyncExitStack() as stack:
        parts = Parts(settings, stack.enter_context(closing(Database.open(None, home))))
        stack.push_async_callback(parts.engine.aclose)
        stack.push_async_callback(parts.sandbox.aclose)
        await parts.keyring.load()
        yield parts


@pytest.fixture
def site(make_site):
    return make_site({"/": PAGE, "/sent": ""})


@pytest.fixture(autouse=True)
def short_wind_down(monkeypatch):
    """Held work cannot end, and a revoke must hold without that."""
    monkeypatch.setattr("skillcell_server.auth.revocations._WIND_DOWN_SECONDS", 0.1)


class Pause:
    """Holds the first call of a method, before it begins."""

    def __init__(self, monkeypatch, owner, name):
        self.reached, self.go_on, self.args = asyncio.Event(), asyncio.Event(), ()
        original = getattr(owner, name)

        async def paused(*args, **options):
            if not self.reached.is_set():
                self.args = args
                self.reached.set()
                await self.go_on.wait()
            return await original(*args, **options)

        monkeypatch.setattr(owner, name, paused)


async def new_caller(parts, subject=None):
    caller = Caller(new_token_id(), subject or new_token_id(), Role.AGENT, int(time.time()) + 600)
    return await parts.tokens.verify(await parts.tokens.issue(caller))


async def run(parts, caller, request, seen=lambda _kind: None):
    """The reason that it ended for, or that its call failed for."""
    try:
        async with aclosing(parts.runs.stream(caller, request)) as messages:
            async for message in messages:
                seen(message.event.kind)
    except SkillcellError as error:
        return error.reason.name
    return message.result.run.failure.reason


async def last(items):
    return [item async for item in items][-1]


async def do(browse, *words):
    return await last(browse.perform(Command(words[0], words[1:]), CallerFiles([], 0)))


async def gets_through(page, site):
    """Whether the page can still send. It has ended its attempt when this returns."""
    before = len(site.hits("/sent"))
    await page.evaluate(
        "url => fetch(url, {mode: 'no-cors'}).catch(() => {}).then(() => {})", site.url("/sent")
    )
    return len(site.hits("/sent")) > before


def visit(site, script=VISIT, **options):
    return RunRequest(skill=skill(script, **options), args=[f"url={site.url()}"])


@pytest.mark.parametrize("revoke", ["one", "all", None])
async def test_a_run_that_has_not_begun_never_does(parts, site, monkeypatch, revoke):
    stages = [
        (parts.planner, "plan"),
        (parts.history, "begin"),
        (parts.sandbox, "take"),
        (parts.engine, "lease"),
    ]
    for stage in [*stages, (Session, "perform")] if revoke else stages[:1]:
        caller, pause = await new_caller(parts), Pause(monkeypatch, *stage)
        ending = asyncio.create_task(run(parts, caller, visit(site)))
        await pause.reached.wait()
        if revoke:
            await (
                parts.tokens.revoke_all_here()
                if revoke == "all"
                else parts.tokens.revoke_here(caller.token_id)
            )
        pause.go_on.set()
        assert (await ending, bool(site.requests)) == (("BAD_TOKEN", False) if revoke else ("", True)), stage


async def test_a_caller_that_was_verified_before_the_revoke_starts_nothing(parts, site):
    caller = await new_caller(parts)
    await parts.tokens.revoke_here(caller.token_id)
    assert await run(parts, caller, visit(site)) == "BAD_TOKEN"
    with pytest.raises(SkillcellError, match="revoked"):
        await last(parts.browses.open(caller, OpenBrowseRequest()))
    assert site.requests == []


async def test_runs_that_wait_for_a_person_or_a_place_end(parts, site):
    caller, kinds, endings = await new_caller(parts), asyncio.Queue(), []
    paying = visit(site, 'do("goto", ARGS["url"]); do("click", "button")')
    for awaited in (EVENT_KIND_APPROVAL_REQUESTED, EVENT_KIND_QUEUED):
        endings.append(asyncio.create_task(run(parts, caller, paying, kinds.put_nowait)))
        while await kinds.get() != awaited:
            pass
    await parts.tokens.revoke_here(caller.token_id)
    assert await asyncio.gather(*endings) == ["BAD_TOKEN", "BAD_TOKEN"]
    assert (len(site.hits("/")), site.hits("/sent")) == (1, [])


async def test_a_run_that_is_closing_is_cut_off(parts, site, monkeypatch):
    caller, pause = await new_caller(parts), Pause(monkeypatch, Session, "close")
    ending = asyncio.create_task(run(parts, caller, visit(site)))
    await pause.reached.wait()
    page = pause.args[0].guarded.page
    assert await gets_through(page, site)
    await parts.tokens.revoke_here(caller.token_id)
    assert not await gets_through(page, site)
    pause.go_on.set()
    await ending
    assert len(site.hits("/sent")) == 1


async def test_the_check_of_a_sign_in_is_cut_off(parts, site, monkeypatch):
    """It has a context of its own, and may be shielded from the run's end."""
    caller, request = await new_caller(parts), visit(site, front=f"login: {site.url()}")
    digest = (await parts.planner.resolve(caller, request.skill)).folder.digest
    await parts.database.call(lambda db: trust.approve(db, digest, "probe", "operator"))
    seen, leased, go_on, lease = [], asyncio.Queue(), asyncio.Event(), parts.engine.lease

    async def hold_the_second(*args):
        leased.put_nowait(guarded := await lease(*args))
        seen.append(guarded)
        if len(seen) == 2:
            await go_on.wait()
        return guarded

    monkeypatch.setattr(parts.engine, "lease", hold_the_second)
    ending = asyncio.create_task(run(parts, caller, request))
    check = [await leased.get() for _ in range(2)][1]
    await check.page.goto(site.url())
    assert await gets_through(check.page, site)
    await parts.tokens.revoke_here(caller.token_id)
    assert not await gets_through(check.page, site)
    go_on.set()
    assert await ending == "BAD_TOKEN"
    check.release()
    assert (len(site.hits("/")), len(site.hits("/sent"))) == (1, 1)


async def test_a_trial_is_refused_and_not_held_against_its_skill(parts, site, monkeypatch):
    caller, pause = await new_caller(parts), Pause(monkeypatch, parts.sandbox, "take")
    trial = asyncio.create_task(parts.runs.collect(caller, visit(site)))
    await pause.reached.wait()
    await parts.tokens.revoke_here(caller.token_id)
    with pytest.raises(SkillcellError, match="revoked"):
        await trial
    assert site.requests == []


async def test_a_browse_that_is_opening_never_opens(parts, monkeypatch):
    for stage in [(parts.sessions, "open"), (parts.engine, "lease")]:
        caller, pause = await new_caller(parts), Pause(monkeypatch, *stage)
        opening = asyncio.create_task(last(parts.browses.open(caller, OpenBrowseRequest())))
        await pause.reached.wait()
        await parts.tokens.revoke_here(caller.token_id)
        pause.go_on.set()
        with pytest.raises(SkillcellError) as caught:
            await opening
        assert (caught.value.reason, len(parts.browses)) == (Reason.BAD_TOKEN, 0)


@pytest.mark.parametrize("stage", ["open", "closing", "driven by another token"])
async def test_a_browse_is_cut_off_before_it_has_closed(parts, site, monkeypatch, stage):
    revoked = opener = await new_caller(parts)
    browse = await last(parts.browses.open(opener, OpenBrowseRequest()))
    if stage == "driven by another token":
        revoked = await new_caller(parts, opener.subject)
    await do(parts.browses.for_commands(revoked, browse.record.id), "goto", site.url())
    page, pause = browse.session.guarded.page, Pause(monkeypatch, browse, "save")
    if stage == "closing":
        closed = asyncio.create_task(parts.browses.close(browse.record.id))
        await pause.reached.wait()
    assert await gets_through(page, site)
    await parts.tokens.revoke_here(revoked.token_id)
    assert (await gets_through(page, site), len(parts.browses)) == (False, 0)
    async with page.expect_event("close"):
        pause.go_on.set()
    if stage == "closing":
        await closed
    assert len(site.hits("/sent")) == 1
