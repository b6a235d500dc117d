import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillcell.errors import Reason
from skillcell_server.policy.sites import Sites
from skillcell_server.secrets.redaction import Redactor
from skillcell_server.secrets.secret import Secret

VALUE = 'Zq9 "x&<é>\\+Kw7'
MENTION = "{{secret:pw}}"
LOGIN = """<form action="/in"><input id=user name=user><input id=short type=password maxlength=5>
<input id=pw name=pw type=password
 oninput="this.setAttribute('value', value); value.endsWith(7) && console.log(value);
 document.title = value; echo.innerText = value">
<button>Sign in</button></form><button id=show onclick="pw.type = 'text'">Show</button><p id=echo></p>"""
READS = [
    "text",
    "html",
    "forms",
    "snapshot",
    "accessibility",
    "console",
    "network",
    "tabs",
    "url",
    "data",
    "links",
]


def echo(request):
    return f"<a href='?{quote(request.query['pw'])}'>{html.escape(request.query['pw'])}</a>"


def leaks(text):
    return "Zq9" in text or "Kw7" in text


@settings(max_examples=40)
@given(
    st.text(st.sampled_from("%25\\&'\" é") | st.characters(codec="utf-8"), max_size=8).map(
        lambda middle: f"Zq9{middle}Kw7"
    )
)
def test_a_value_is_redacted_in_its_usual_spellings(value):
    redactor = Redactor([value])
    for spell in (str, quote, quote_plus, lambda text: quote(quote(text)), html.escape, json.dumps):
        assert not leaks(redactor.text(f"a={spell(value)};")), spell(value)
    for prefix in ("", "u:", "user:", "ana:"):
        assert "[redacted]" in redactor.text(base64.b64encode((prefix + value).encode()).decode())
    assert redactor.data(b"\xff" + value.encode() + b"\xfe") == b"\xff[redacted]\xfe"


def test_a_value_of_escapes_cannot_stall_a_search():
    for sign, text in {"\\": "\\" * 5000, " ": "%20" * 5000, "%": "%25" * 5000}.items():
        assert Redactor([f"!{sign * 60}!"]).text(f"!{text}") == f"!{text}"


def test_overlapping_values_leave_nothing_and_other_text_is_kept():
    assert Redactor(["abcdef", "defghi", "x"]).text("x abcdefghi ABCDEF") == "x [redacted] ABCDEF"


@pytest.mark.slow
async def test_neither_a_secret_nor_a_typed_password_comes_back(make_site, open_browser):
    site = make_site({"/": LOGIN, "/in": echo}, name="bank.localhost")
    granted = {"pw": Secret(VALUE, Sites.of([site.host]))}
    for secrets, entry in [
        (granted, ("fill", "#pw", MENTION)),
        ({}, ("fill", "#pw", VALUE)),
        ({}, ("type", VALUE)),
    ]:
        told = []
        browser = await open_browser(site, secrets=secrets, on_step=told.append, on_page=told.append)
        await browser("click", "#pw")
        await browser("network", "--capture")
        replies = [await browser(*entry), await browser("click", "#show"), await browser("attrs", "#pw")]
        replies += [await browser(command) for command in READS]
        replies += [await browser("extract", "form", "a=#pw", "b=#pw@value"), str(await browser.error("pdf"))]
        await browser("archive")
        await browser("click", "text=Sign in")
        replies += [await browser(command) for command in READS]
        await browser("network", "--export", "bodies")
        await browser("download", browser.page.url, "echo")

        assert site.hits("/in")[-1].query["pw"] == VALUE
        for told_back in [*replies, *told, *browser.files.values()]:
            assert not leaks(str(told_back).replace("=\\r\\n", "")), entry
        assert await browser("text") == "[redacted]"


async def test_a_password_that_someone_else_typed_is_masked_too(make_site, open_browser):
    page = "<table><tr><td>Key <input type=password value=Zq9Kw7></table><input type=password value=q1>"
    browser = await open_browser(make_site({"/": page}))
    for command in ("snapshot", "accessibility"):
        reply = await browser(command)
        assert (leaks(reply), "q1" in reply, "Key" in reply) == (False, False, True)


async def test_a_secret_goes_only_where_it_is_bound(make_site, open_browser):
    shop = make_site({"/": LOGIN}, name="shop.localhost")
    bank = make_site({"/": f"{LOGIN}<iframe src='{shop.url()}'></iframe>"}, name="bank.localhost")
    bound = Sites.of([bank.host])
    secrets = {"pw": Secret(VALUE, bound), "login": Secret("ana@bank", bound, any_field=True)}
    browser = await open_browser(bank, shop, secrets=secrets)

    async def refused(*command):
        return (await browser.error(*command)).reason is Reason.SECRET_NOT_ALLOWED

    assert await refused("fill", "#user", MENTION)
    assert await refused("fill", "#pw", "{{secret:other}}")
    assert await refused("fill", "#short", MENTION)
    for command in [("type", MENTION), ("fill", "#pw", "x", MENTION)]:
        assert (await browser.error(*command)).reason is Reason.BAD_USAGE
    await browser("frame", "iframe")
    assert await refused("fill", "#pw", MENTION)
    for frame in browser.page.frames:
        assert await frame.evaluate("user.value + short.value + pw.value") == ""
    await browser("frame", "main")

    await browser("fill", "#user", "{{secret:login}}")
    await browser("fill", "#pw", MENTION)
    for command in [
        ("press", "Backspace"),
        ("press", "Control+c"),
        ("type", "x"),
        ("is", "visible", "[value^=Z]"),
        ("is", "visible", "xpath=//*[starts-with(@value, 'Z')]"),
        ("extract", "form", "a=[value*=q]@id"),
    ]:
        assert await refused(*command), command
    assert await browser.page.evaluate("[user.value, pw.value]") == ["ana@bank", VALUE]
    await browser("fill", "#pw", "mine")
    await browser("press", "Backspace")
