"""A secret stays secret wherever the site puts it next."""

import base64
import email
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.guard import pictures
from skillcell_server.browser.page.keys import Keystroke
from skillcell_server.browser.recording import recorder
from skillcell_server.policy.sites import Sites
from skillcell_server.secrets import credentials
from skillcell_server.secrets.credentials import CredentialRemover
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.secrets.secret import Secret
from tests.support.cli import Cli, write_skill
from tests.support.engine import until
from tests.support.service import skill
from tests.support.site import Response

VALUE, OTHER = "Tr0ub4dor&3", "Wx9zq7mmW&8"
FORM = """<form action=/again><input id=p name=p type=password></form>
<button id=show
 onclick="p.replaceWith(Object.assign(document.createElement('input'), {id: 'p', value: p.value}))">
Show</button>"""


def again(request):
    value = request.query["p"]
    return f"""<input id=p value="{value}"><p id=said>Wrong: <b>{value[:4]}</b>{value[4:]}</p>
    <i data-last="{value}" title="{value}">Last</i><button aria-label="Retry {value}">Go</button>
    <div id=rich contenteditable>{value}</div><textarea id=sink maxlength=3></textarea><button>Delete</button>
    <button id=copy onclick="navigator.clipboard.writeText(p.value)">Copy</button>
    <iframe srcdoc="{value}"></iframe>"""


@pytest.fixture
def typed(make_site, open_browser):
    site = make_site({"/": FORM, "/again": again}, name="bank.localhost")

    async def with_secret(value, *then):
        browser = await open_browser(site, secrets={"pw": Secret(value, Sites.of([site.host]))})
        await browser("fill", "#p", "{{secret:pw}}")
        await browser(*then)
        return browser

    return with_secret


async def refused(browser, *command):
    return (await browser.error(*command)).reason is Reason.SECRET_NOT_ALLOWED


@pytest.mark.slow
async def test_a_refilled_or_swapped_field_is_guarded_like_the_first(typed):
    for move in (("click", "#show"), ("press", "Enter")):
        browser = await typed(VALUE, *move)
        await browser("click", "#p")
        for command in [("press", "Backspace"), ("type", "x"), ("is", "visible", '#p[value^="Tr0"]')]:
            assert await refused(browser, *command), command
        assert await browser.page.input_value("#p") == VALUE
    await browser("click", "#rich")
    assert await refused(browser, "press", "Backspace")
    await browser("click", "#copy")
    await browser("click", "#sink")
    assert await refused(browser, "press", "Control+v")
    await browser("fill", "#p", "mine")
    await browser("press", "Backspace")
    assert await browser.page.input_value("#p") == "min"


async def test_no_selector_tells_a_right_guess_from_a_wrong_one(typed):
    browser = await typed(VALUE, "press", "Enter")
    for guess in [
        *("#said >> text=Tr0ub", "#said:has-text('Tr0')", "#said >> text=/Tr0/", "[title^=Tr0]"),
        *("//p[contains(., 'Tr0')]", "role=button[name=/Retry Tr0/]"),
    ]:
        assert await browser.page.locator(guess).count(), "the control: unguarded, it matches"
        assert await browser("is", "visible", guess) == "false", guess
    for guess in (
        "[data-last^=Tr0]",
        "[data-last^=Zz]",
        "role=cell[name=/Tr0/]",
        "//i[contains(@data-last, 'T')]",
        "[d\\61ta-last*=T]",
    ):
        assert await refused(browser, "is", "visible", guess), guess
    found = await browser.json("extract", "body", "a=p:has-text('Tr0')", "b=p:has-text('Wrong')")
    assert found["items"] == [{"a": None, "b": "Wrong: [redacted]"}]
    await browser("click", "role=button[name=/Retry/]")
    assert await browser.page.inner_text("#said") == f"Wrong: {VALUE}"


async def test_no_escaped_or_indirect_selector_spells_out_a_secret(make_site, open_browser):
    page = f"""<input id=p value="{VALUE}"><button aria-labelledby=p>Go</button>
    <input type=button id=b value="{VALUE}"><a href=/ aria-labelledby=p>Link</a>"""
    browser = await open_browser(make_site({"/": page}), secrets={"pw": Secret(VALUE, Sites.anywhere())})
    leaks = []
    for guess in [
        r'#p >> internal:and="[value\u005e=Tr0]"',
        r'''body >> internal:has="xpath=.//*[starts-with(\u0040value, 'Tr0')]"''',
        *("role=button[name=/Tr0/]", "role=link[name=/Tr0/]", "text=Tr0", "#b:has-text('Tr0')"),
    ]:
        assert await browser.page.locator(guess).count(), f"the control: unguarded, {guess} matches"
        with suppress(SkillcellError):
            if await browser("is", "visible", guess + " >> nth=0") == "true":
                leaks.append(guess)
    assert leaks == []
    assert await browser.page.input_value("#b") == VALUE


async def test_pictures_are_the_same_whatever_the_secret(typed):
    async def pictures_with(value):
        browser = await typed(value, "press", "Enter")
        await browser.page.wait_for_load_state()
        shot = await browser("screenshot", "--base64")
        failure = await browser.session.state.failure_screenshot()
        await browser.error("click", "text=Delete")
        assert all([failure, browser.asked[0].screenshot])
        return shot, failure, browser.asked[0].screenshot, await browser.page.screenshot()

    one, other = await pictures_with(VALUE), await pictures_with(OTHER)
    assert [a == b for a, b in zip(one, other, strict=True)] == [True, True, True, False]


async def test_our_refs_and_keys_stay_whole(make_site, open_browser):
    site = make_site({"/": "<p>count e100 items</p>" + "<button>b</button>" * 100})
    secrets = {value: Secret(value, Sites.anywhere()) for value in ("e100", "count", "items", "button")}
    browser = await open_browser(site, secrets=secrets)
    assert "@e100 [button]" in await browser("snapshot", "-i")
    assert await browser("hover", "@e100") == "Hovered @e100"
    assert "@e100" in str(browser.audited[-1])
    found = await browser.json("extract", "p", "text=")
    assert (found["items"], found["count"]) == ([{"text": "[redacted] [redacted] [redacted]"}], 1)


def test_json_stays_valid():
    redactor = Redactor(["1234", "true", '": "', "redact"])
    assert json.loads(redactor.text('{"pin": 1234, "ok": true, "a": "true"}')) == {
        "pin": "[redacted]",
        "ok": True,
        "a": "[redacted]",
    }


async def test_a_large_archive_is_redacted_and_still_opens(make_site, open_browser):
    site = make_site(
        {"/": f"<meta charset=utf-8><pre style='display: none'>{f'é = {VALUE} x{chr(10)}' * 30_000}</pre>"}
    )
    browser = await open_browser(site, secrets={"pw": Secret(VALUE, Sites.anywhere())})
    await browser("archive")
    page = list(email.message_from_bytes(browser.files["/out/page.mhtml"]).walk())[1]
    assert page.get_payload(decode=True).decode().count("é = [redacted] x") == 30_000


@given(st.lists(st.text("abc", min_size=16, max_size=30), min_size=1, max_size=5), st.integers(0, 17))
def test_credentials_are_removed_at_any_offset(values, gap):
    text = "".join("-" * gap + "-" + value for value in values)
    assert CredentialRemover(values).remove(text) == ("-" * gap + "-[redacted]") * len(values)


async def test_a_recording_keeps_no_late_token_and_no_earlier_cookie(make_site, lease, monkeypatch):
    def rotate(request):
        value = f"cookie-value-number-{request.query['n']}"
        return Response(f"you are {value}", headers={"Set-Cookie": f"sid={value}; HttpOnly"})

    site = make_site({"/": "bearer-token-0123456789", "/rotate": rotate, "/api": ""})
    guarded = await lease(site.host, record=True)
    await guarded.page.goto(site.url())
    await guarded.page.evaluate("""async () => {
        const header = (i, j) => [`x-csrf-${j}`, `csrf-value-0000000-${i}-${j}`];
        for (let i = 0; i < 5; i++)
            await fetch("/api", {headers: Array.from({length: 50}, (_, j) => header(i, j))});
        await fetch("/api", {headers: {authorization: "Bearer bearer-token-0123456789"}});
        for (const n of [1, 2]) await (await fetch("/rotate?n=" + n)).text();
    }""")
    contents = [
        each["response"]["content"] for each in json.loads(await guarded.recording(str))["log"]["entries"]
    ]
    bodies = [base64.b64decode(c["text"]).decode() if c.get("encoding") else c.get("text") for c in contents]
    assert (bodies[0], bodies[-2:]) == ("[redacted]", ["you are [redacted]"] * 2)

    monkeypatch.setattr(credentials, "MOST_CREDENTIALS", 10)
    await guarded.page.goto(site.url("/rotate?n=3"))
    with pytest.raises(SkillcellError, match="recording is refused"):
        await guarded.recording(str)


async def test_a_page_whose_form_is_pending_is_pictured_only_if_it_showed_no_secret(
    make_site, open_browser, monkeypatch
):
    monkeypatch.setattr(pictures, "_HIDING_SECONDS", 0.2)
    site = make_site({"/": FORM, "/shown": FORM + VALUE})
    site.pages["/again"] = site.hang
    for count, (path, is_pictured) in enumerate([("/", True), ("/shown", False)], 1):
        browser = await open_browser(site, secrets={"pw": Secret(VALUE, Sites.anywhere())})
        await browser("goto", site.url(path))
        await browser("fill", "#p", "{{secret:pw}}")
        await browser.page.evaluate("setTimeout(() => document.forms[0].submit())")
        await until(lambda count=count: len(site.hits("/again")) == count)
        assert bool(await pictures.picture_of_sender(browser.session.state.tabs, "")) is is_pictured


async def test_no_pattern_for_a_url_spells_out_a_secret(make_site, open_browser):
    site = make_site({"/": "<iframe src='/inner?p=Tr0ub4dor%263'></iframe>", "/inner": "in"})
    secrets = {"pw": Secret(VALUE, Sites.anywhere())}
    browser = await open_browser(site, secrets=secrets, element_seconds=0.1)
    for pattern, is_captured in (("p=Tr0", False), ("inner", True)):
        await browser("network", "--capture", "--filter", pattern)
        await browser("reload")
        await browser.page.wait_for_load_state()
        assert ("/inner" in await browser("network", "--bodies")) is is_captured
    await browser.error("frame", "--url", "p=Tr0")
    await browser("frame", "--url", "inner?p=")


@pytest.mark.slow
async def test_a_pdf_is_refused_or_the_same_whatever_the_secret(make_site, open_browser):
    async def printed(value, html, *flags):
        site.pages["/"] = html.format(value)
        browser = await open_browser(site, secrets={"pw": Secret(value, Sites.anywhere())})
        await browser.page.wait_for_load_state()
        try:
            await browser("pdf", *flags)
        except SkillcellError as error:
            assert "secret" in error.message
            return None
        return re.sub(rb"Date \(.*?\)", b"", browser.files["/out/page.pdf"])

    site = make_site()
    for html, *flags in [
        ("<p>{}",),
        ("<iframe srcdoc='<a href=https://a.example/{}>link</a>'></iframe>",),
        ("<svg role=img aria-label='{}'><rect width=9 height=9></svg>", "--tagged"),
    ]:
        assert await printed(VALUE, html, *flags) is None, html
    dotted = "<input value='{0}'><iframe srcdoc='{0}'></iframe>"
    assert await printed(VALUE, dotted) == await printed(OTHER, dotted) is not None
    assert await printed(VALUE, dotted.format(OTHER)) != await printed(VALUE, dotted)  # The control.


async def test_a_recording_keeps_no_token_that_fetch_or_an_unrecorded_request_used(
    make_site, lease, monkeypatch
):
    tokens = [f"{name}-0123456789-0123456789" for name in ("fetched", "rotated", "late")]
    cookies = [f"sid={value}; HttpOnly" for value in (tokens[1], "next")]
    site = make_site({"/": " ".join(["kept", *tokens]), "/api": Response(headers={"Set-Cookie": cookies})})
    guarded = await lease(site.host, record=True)
    await guarded.page.goto(site.url())
    await guarded.fetch(site.url("/api"), 100, {"Authorization": f"Bearer {tokens[0]}"})
    monkeypatch.setattr(recorder, "MAX_REQUESTS", 3)
    await guarded.page.evaluate(
        "async token => { await fetch('/1'); await fetch('/2'); await fetch('/3', {headers: {token}}) }",
        tokens[2],
    )
    first = json.loads(await guarded.recording(str))["log"]["entries"][0]["response"]["content"]
    assert first["text"] == "kept [redacted] [redacted] [redacted]"


@pytest.mark.slow
def test_a_run_whose_recording_is_refused_fails_and_keeps_its_output(service, make_site, tmp_path):
    def cookies(request):
        values = [f"sid={request.query['n']}-{i}{'x' * 60_000}; HttpOnly" for i in range(75)]
        return Response(headers={"Set-Cookie": values})

    site = make_site({"/": cookies})
    script = f"[do('fetch', '{site.url()}?n=' + n) for n in '12']; print('[1]')"
    ran = service.run(skill(script), record=True)
    assert (ran.ending, ran.result.output.strip(), ran.files) == ((1, "OUTPUT_TOO_LARGE"), "[1]", {})

    cli = Cli(service.environ, tmp_path)
    done = cli("run", write_skill(cli, script), "--record", "out.har")
    assert (done.code, done.out.strip()) == (1, "[1]"), done.err
    assert "recording is refused" in done.err
    assert not (tmp_path / "out.har").exists()


def test_a_key_that_is_named_by_its_code_counts_as_a_character_of_a_password():
    assert [Keystroke.parse(key).character for key in ("KeyA", "Digit1", "Numpad2")] == ["A", "1", "2"]
