"""Replays of pages that read the clock, make up values and listen for events."""

import json
import uuid
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillcell.errors import SkillcellError
from skillcell_server.authoring.traffic import without_values
from skillcell_server.browser.engine import parse_har
from skillcell_server.browser.page.click_listeners import reveal_click_listeners
from skillcell_server.browser.recording import har as har_module
from skillcell_server.browser.recording.compact import compact_har
from skillcell_server.browser.recording.har_writer import write_har
from skillcell_server.browser.recording.recording import Exchange, Playback
from tests.support.engine import until
from tests.support.har import entry, har
from tests.support.site import Response

THEN = datetime(2021, 3, 4, 5, 6, 7, tzinfo=UTC)
MS = int(THEN.timestamp() * 1000)
ONE, TWO, LISTED, TYPED = (str(uuid.UUID(int=n * 977**12, version=4)) for n in range(1, 5))
SITE = "http://shop.localhost"


def exchange(target, body="", *, method="GET", sent=None, kind="text/html"):
    headers = (("content-type", kind),)
    return Exchange(method, SITE + target, 200, "OK", headers, body.encode(), "application/json", sent)


def playback(*exchanges, warn=print):
    return Playback(parse_har(write_har((THEN, each) for each in exchanges), "x.har"), warn)


def answers(recorded, asked):
    replay = playback(exchange("/list", f"<a href=/item/{LISTED}>"), exchange(recorded, "it"))
    replay.note_given([f"{SITE}/app#{TYPED.upper()}", "dQw4w9WgXcQ", str(MS + 77)])
    try:
        return replay.answer("GET", SITE + asked).body == b"it"
    except SkillcellError as error:
        assert f"has no GET {SITE}{asked.partition('?')[0]}" in error.message
        return False


def test_what_a_page_makes_up_may_differ():
    for recorded, asked in [
        (f"/a?{MS}", f"/a?{MS + 4000}"),
        (f"/a?content=1&{MS}", f"/a?content=1&{MS + 9}"),
        (f"/a?id=7&stamp={MS // 1000}", f"/a?id=7&stamp={MS // 1000 + 3}"),
        ("/a?r=0.8123456789012345", "/a?r=0.112233445566778"),
        ("/a?cb=k3j2h1g9x", "/a?cb=zz81hq0ab"),
        ("/a?rand=817263", "/a?rand=99182"),
        ("/a?id=7&_wpnonce=ab12", "/a?id=7&_wpnonce=cd34"),
        ("/a?id=7&_xsrf=[redacted]", "/a?id=7"),
        (f"/a?tab={ONE}", f"/a?tab={TWO}"),
        (f"/poll/{ONE}", f"/poll/{TWO}"),
    ]:
        assert answers(recorded, asked), asked


def test_a_request_for_other_data_is_never_answered():
    for recorded, asked in [
        (f"/a?id=7&{MS}", f"/a?id=8&{MS + 9}"),
        (f"/a?id={MS}", f"/a?id={MS + 9}"),
        (f"/a?before={MS}", f"/a?before={MS - 9}"),
        (f"/a?t={MS}", f"/a?t={MS - 86_400_000}"),
        (f"/a?t={MS}", f"/a?t={MS + 77}"),
        (f"/a?day={MS - 86_400_000}", f"/a?day={MS}"),
        ("/a?page=1&nonce=a", "/a?page=2&nonce=a"),
        ("/a?q=k3j2h1g9x", "/a?q=zz81hq0ab"),
        ("/a?v=k3j2h1g9xAb", "/a?v=dQw4w9WgXcQ"),
        ("/a?request_id=100234", "/a?request_id=100235"),
        ("/a?t=books", "/a?t=films"),
        ("/a?100234", "/a?100235"),
        (f"/item/{ONE}", f"/item/{LISTED}"),
        (f"/a?user={ONE}", f"/a?user={TYPED}"),
        ("/a?x=1", f"/a?x=1&{MS}"),
    ]:
        assert not answers(recorded, asked), asked
        assert answers(recorded, recorded)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(["id", "page", "q", "user_id", "offset", "sku"]), st.integers(0), st.integers(1))
def test_another_number_is_other_data(name, number, step):
    assert not answers(f"/a?{name}={number}&{MS}", f"/a?{name}={number + step}&{MS + 5}")


def test_a_body_may_differ_by_its_nonces_alone():
    def body(title, key, token):
        return json.dumps({"title": title, "meta": {"id": key}, "csrfToken": token}).encode()

    replay = playback(exchange("/new", "made", method="POST", sent=body("a", ONE, "x")))
    assert replay.answer("POST", f"{SITE}/new", "application/json", body("a", TWO, "y")).body == b"made"
    with pytest.raises(SkillcellError, match='with that body, whose field "/title" differs'):
        replay.answer("POST", f"{SITE}/new", "application/json", body("b", TWO, "y"))


def test_repeats_keep_their_order_and_follow_a_write():
    polls = [exchange(f"/n?{MS + n}", str(n)) for n in range(6)]
    recorded = write_har((THEN, each) for each in [*polls[:4], exchange("/add", method="POST"), *polls[4:]])
    released = recorded.replace(b'"_followsWrites": true,', b"")
    for file, expected in (recorded, b"01455"), (released, b"01234"):
        replay = Playback(parse_har(file, "x.har"))
        seen = [replay.answer("GET", f"{SITE}/n?{MS + n}").body for n in (2, 50)]
        replay.answer("POST", f"{SITE}/add")
        seen += [replay.answer("GET", f"{SITE}/n?{MS + n}").body for n in (60, 70, 80)]
        assert b"".join(seen) == expected


def test_what_firefox_left_out_is_missing_or_warned_of():
    file = har(
        entry(f"{SITE}/none", None, size=-1),
        entry(f"{SITE}/cut", "a" * 2**20, size=3_000_000),
        entry(f"{SITE}/whole", "a" * 2**20, headers={"Content-Length": str(2**20)}),
        entry(f"{SITE}/events", "", mimeType="text/event-stream"),
    )
    warned = []
    replay = Playback(parse_har(file, "x.har"), warned.append)
    with pytest.raises(SkillcellError, match="has no GET"):
        replay.answer("GET", f"{SITE}/none")
    for path in "whole", "cut", "events":
        replay.answer("GET", f"{SITE}/{path}")
    cut, events = warned
    assert "/cut ends at 1 MiB" in cut
    assert "server-sent events" in events


def test_a_compact_file_answers_the_same(monkeypatch):
    code = exchange("/app.js", "alert('ação, a-private-value');" * 30_000, kind="text/javascript")
    changing = [exchange("/data.js", f"show({n})", kind="text/javascript") for n in (1, 1, 2)]
    pages = [exchange("/small", "<p>readable" * 2000), exchange("/large", "<p>ação" * 200_000)]
    asked = [code, *pages, code, *changing, code]
    whole = write_har((THEN, each) for each in asked)
    compact = compact_har(json.loads(whole)["log"])
    assert len(compact) < 60_000 < 4_000_000 < len(whole)
    assert b"<p>readable" in compact
    before, after = (Playback(parse_har(file, "x.har")) for file in (whole, compact))
    for each in asked:
        assert before.answer("GET", each.url) == after.answer("GET", each.url)

    cleaned = parse_har(without_values(compact, ["a-private-value"]), "x.har")
    assert after._recording.mentions("a-private-value")
    assert not cleaned.mentions("a-private-value")
    monkeypatch.setattr(har_module, "MAX_UNPACKED_BYTES", 2_000_000)
    with pytest.raises(SkillcellError, match="compressed bodies hold over"):
        parse_har(compact, "x.har")


async def test_each_pages_clock_starts_when_it_was_recorded(lease):
    times = {"/": THEN, "/later": THEN.replace(hour=6), "/data": THEN.replace(hour=7)}
    file = write_har((when, exchange(path, "<p>hi")) for path, when in times.items())
    page = (await lease("shop.localhost", replay=parse_har(file, "x.har"))).page
    now = "new Date().toISOString().slice(0, 16)"
    await page.goto(SITE)
    assert await page.evaluate(now) == "2021-03-04T05:06"
    assert await page.evaluate(
        """async () => {
            const before = Date.now();
            await new Promise((done) => setTimeout(done, 20));
            document.cookie = `kept=1; expires=${new Date(Date.now() + 60000).toUTCString()}`;
            class Day extends Date {}
            return [Date.now() > before, document.cookie, new Day() instanceof Day, new Day().getFullYear(),
                +new Date(5), Date().includes("2021"), Intl.DateTimeFormat("en", {year: "numeric"}).format()];
        }"""
    ) == [True, "kept=1", True, 2021, 5, True, "2021"]
    await page.goto(f"{SITE}/later")
    assert await page.evaluate(now) == "2021-03-04T06:06"
    assert (
        await page.evaluate(f"fetch('/data').then((r) => r.text()).then(() => {now})") == "2021-03-04T07:06"
    )


async def test_server_sent_events_are_replayed_once(lease, make_site):
    events = "retry: 10\n\ndata: one\ndata: two\n\nevent: row\nid: 7\ndata: três\n\n"
    # With no last chunk, it stays open.
    chunk = b"%x\r\n%s\r\n" % (len(events.encode()), events.encode())
    stream = Response(chunk, headers={"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
    page = """<meta charset=utf-8><script>
        seen = [];
        const source = new EventSource("/events");
        source.onmessage = source.onerror = (event) => seen.push(event.data);
        source.addEventListener("row", (event) => seen.push(event.lastEventId + event.data));
        fetch("/fetched").then(() => (window.fetched = true));</script>"""
    site = make_site({"/": page, "/events": stream, "/fetched": stream})

    async def listen(guarded):
        await guarded.page.goto(site.url())
        await guarded.page.wait_for_function("seen.length > 1 && window.fetched")
        return await guarded.page.evaluate("seen")

    live = await lease(site.host, record=True)
    assert await listen(live) == ["one\ntwo", "7três"]
    await until(lambda: any(b"id: 7" in (each.events or b"") for each in live._recorder._entries))
    replay = await lease(site.host, replay=parse_har(await live.recording(str), "x.har"))
    assert await listen(replay) == ["one\ntwo", "7três"]
    [warning] = replay.warned
    assert "/fetched is a stream of server-sent events" in warning


async def test_an_answer_is_kept_though_its_page_was_examined_and_moves_on(lease, make_site):
    page = """<script>save = () => fetch("/save", {method: "POST"}).then(() => location = "/next")</script>"""
    site = make_site({"/": page, "/save": "saved", "/next": "Next"})
    live = await lease(site.host, record=True)
    await live.page.goto(site.url())
    await reveal_click_listeners(live.page.main_frame)
    async with live.page.expect_response("**/save") as saving:
        await live.page.evaluate("void save()")
    await live.page.wait_for_url(site.url("/next"))
    assert await (await saving.value).body() == b"saved"
    entries = json.loads(await live.recording(str))["log"]["entries"]
    assert "saved" in [one["response"]["content"]["text"] for one in entries]
