"""HAR files as browsers export them and people save them again."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import parse_har
from skillcell_server.browser.recording.recording import FORM, Playback
from tests.support.har import entry, har

EXPORT = (Path(__file__).parent / "data/devtools.har").read_text(encoding="utf-8")
URL = "https://a.example/"


@pytest.mark.slow
async def test_a_browsers_export_replays(lease):
    guarded = await lease("loja.example", replay=parse_har(EXPORT.encode(), "devtools.har"))
    page = guarded.page
    await page.goto("http://loja.example")
    assert (page.url, await page.inner_text("h1")) == ("https://loja.example/", "Promoção")
    assert await page.evaluate("[document.title, document.cookie]") == ["ready", "a=1; b=2"]
    search = "fetch('/busca', {method: 'POST', body: new URLSearchParams({q: 'pão'})}).then(r => r.text())"
    assert [await page.evaluate(search) for _ in range(3)] == ["first", "second", "second"]
    assert guarded.warned == []


@pytest.mark.parametrize(
    "saved",
    [
        EXPORT.encode("utf-8-sig"),
        EXPORT.encode("utf-16"),
        EXPORT.encode("utf-16-be"),
        EXPORT.encode("cp1252"),
        EXPORT.replace("\n", "\r\n").encode(),
        ("// the shop\n" + EXPORT.replace('"cookies": []}', '"cookies": [], /* none */ }')).encode(),
        EXPORT.replace('"status": 200', '"status": "200"')
        .replace('"headers": []', '"headers": null')
        .encode(),
    ],
    ids=["mark", "utf-16", "utf-16 unmarked", "windows", "crlf", "edited", "loose types"],
)
def test_saving_it_again_changes_nothing(saved):
    assert parse_har(saved, "x").exchanges == parse_har(EXPORT.encode(), "x").exchanges


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "x.har is empty"),
        (EXPORT.encode()[:900], "the file ends too early"),
        (b'{\n"log": oops}', "line 2, column 8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"cookies": []}', "no list at log.entries"),
        (gzip.compress(b"{}", mtime=0), "compressed with gzip"),
        ('{"é": "'.encode() + b'\xff"}', "line 1: this is not valid UTF-8"),
        (har(entry(URL), {"request": {}}), "entry 2: request.url: field required"),
        (har(entry(URL, status="fine")), "entry 1: response.status"),
        (har(entry(URL, "not base64!", encoding="base64")), "response.content is not valid base64"),
        (har(entry(URL, "x", encoding="rot13")), "unknown encoding"),
        (har(entry(URL, None, size=900)), "saved without the content"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_the_place_and_cause(data, cause):
    with pytest.raises(SkillcellError, match=cause) as caught:
        parse_har(data, "x.har")
    assert caught.value.reason is Reason.BAD_FILE


def test_a_body_that_was_not_saved_is_never_replayed_as_empty():
    entries = entry(URL, "page"), entry(URL, None, status=304), entry(URL + "lost", None, size=9)
    playback = Playback(parse_har(har(*entries), "x"))
    assert [playback.answer("GET", URL).body for _ in range(2)] == [b"page", b"page"]
    with pytest.raises(SkillcellError, match="has no GET"):
        playback.answer("GET", URL + "lost")


def multipart(boundary, value):
    body = f'--{boundary}\r\nContent-Disposition: form-data; name="q"\r\n\r\n{value}\r\n--{boundary}--\r\n'
    return f"multipart/form-data; boundary={boundary}", body


@pytest.mark.parametrize(
    ("recorded", "same", "other"),
    [
        ((FORM, "a=1&b=x+y"), (FORM, "b=x%20y&a=1"), (FORM, "a=1&b=z")),
        ((FORM, "a=1&pw=%5Bredacted%5D"), (FORM, "a=1&pw=any"), (FORM, "a=2&pw=any")),
        (("text/json", '{"a": [1], "b": 2}'), ("text/json", '{"b":2,"a":[1]}'), ("text/json", '{"a":[1]}')),
        (multipart("one", "x"), multipart("two", "x"), multipart("one", "y")),
    ],
)
def test_bodies_match_by_meaning(recorded, same, other):
    post = {"mimeType": recorded[0], "text": recorded[1]}
    playback = Playback(parse_har(har(entry(URL, "found", method="POST", post=post)), "x"))
    assert playback.answer("POST", URL, same[0], same[1].encode()).body == b"found"
    with pytest.raises(SkillcellError, match="with that body"):
        playback.answer("POST", URL, other[0], other[1].encode())


def test_urls_match_by_meaning():
    playback = Playback(parse_har(har(entry("https://A.example:443/é?a=1&b=2#top", "found")), "x"))
    assert playback.answer("GET", URL + "%C3%A9?b=2&a=1").body == b"found"
    with pytest.raises(SkillcellError, match="with that query"):
        playback.answer("GET", URL + "%C3%A9?a=1&b=3")


JUNK = st.sampled_from([None, True, -1, 1e99, "", "\ud800", "http://[", "idna", "0001-01-01", [], [1], {}])


@given(st.data())
def test_any_damage_gives_a_recording_or_a_refusal(data):
    document = holder = json.loads(EXPORT)
    holder = data.draw(st.sampled_from(document["log"]["entries"]))
    while True:
        key = data.draw(st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder)))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4))):
            break
        holder = holder[key]
    holder[key] = data.draw(JUNK)
    try:
        assert len(parse_har(json.dumps(document).encode(), "x").exchanges) >= 4
    except SkillcellError as error:
        assert error.message.startswith("x, entry ")
