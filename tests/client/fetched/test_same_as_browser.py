"""`extract` on fetched HTML gives what it gives in Chromium, or refuses."""
# ruff: noqa: E501 - A line break would change the markup.

import base64
import hashlib
import html
import os
import random
from contextlib import suppress

import pytest

from skillcell.fetched.faults import Unreadable
from skillcell.fetched.page import FetchedPage
from skillcell.fetched.rows import parse_fields, read_items
from tests.client.fetched.both_ways import REFUSED
from tests.support.site import redirect

DOCTYPE = "<!doctype html>"
CELLS = [
    "  a \n\t b&nbsp;&nbsp;c\u2003d\ufeff\x1c\x85e\u200bf ",
    "a<b>b</b><i> c</i>d<br>e<wbr>f<hr>g",
    "<p>one<p>two<ul><li>three<li>four</ul>five",
    "<b>bold<i>both</b>italic</i>plain</p>after",
    "<table>stray<tr><td>a<td>b</tr>text<tr><th>c</table>end",
    "a<!-- no -->b<script type=application/json>{}</script><style>x{}</style><template>t</template>c",
    "a<noscript><p>turn it on</div></noscript>b<span title='<noscript>'>c</span>",
    "&amp;&lt &copy=1 &notit; &#x80; &#0; &#xD800; \0 &unknown;",
    "a<span hidden>b</span><span style='display:none'>c</span><span style='VISIBILITY: hidden'>d</span>e",
    "a<span style='opacity:0'>b</span><span style='font-size:0'>c</span><span style='color:transparent'>d</span>",
    "a<span style='color:#fff;background:white'>b</span><span style='color:red;background:#00f'>c</span>",
    "a<span style='margin:0 4px'>b</span>c<span style='padding:3px 0'>d</span>e<span style='float:left'>f</span>g",
    "<span style='display:flex'><b>a</b><b>b</b></span><span style='display:contents'>c</span>d",
    "a<span style='position:absolute;left:-9999px'>b</span><span class=reader>c</span>d",
    "a<span class=gone>b</span><span class='gone back'>c</span><span class=narrow>d</span><span class=wide>e</span>",
    "a<span class=pill>b</span>c<span class=linked>d</span><span class=imported>e</span><span class=layered>f</span>",
    "a<span class=nest><b>b</b><i>c</i></span><span class=Gone>d</span><span class='md:off'>e</span>",
    "a<button>b</button>c<input type=submit value=Go>d<input value=no><select><option>e</select><textarea>f</textarea>",
    "a<img alt=no>b<img align=left>c<svg><title>t</title><text>d</text></svg>e<ruby>f<rp>(</rp><rt>g</rt></ruby>",
    "a<details><summary>b</summary>c</details><details open><summary>d</summary>e</details><dialog>f</dialog>",
    "<pre>\n a\n  b</pre><q>c</q><label>d</label><my-tag>e</my-tag><iframe>f</iframe><video>g</video>h",
    "<a href=x><div>a</div><div>b</div></a><a href=y>c<a href=z>d</a>",
]
STYLE = """<link rel=stylesheet href=/a.css><link rel=stylesheet href=/missing.css><style>
@layer base { .layered { display: none !important } }
/* .pill { display: none } */ :root { --gap: .5em } .layered { display: inline }
.gone { display: none } span.back { display: inline } .gone::after, .pill:hover { display: none }
@media (max-width: 600px) { .narrow { display: none } } @media screen and (min-width: 60em) { .wide { display: none } }
.pill { padding: 0 var(--gap); content: "}" } .nest { & b { display: none } i { display: block } }
.reader { position: absolute; clip: rect(0, 0, 0, 0) } .md\\:off { display: none } @media print { span { display: none } }
</style>"""
LINKS = [
    *(
        "",
        "#",
        "#a b`",
        "?",
        "?q=é ü'\"",
        "x",
        "./x/../y/",
        "../../../../z",
        "/a//b/./c/%2e%2E/d/..",
        "x?a#b#c",
    ),
    *(
        "//Other.Test:80/A",
        "HTTPS://a.test:443",
        "http://u:p@a.test:8080?x",
        " \t/a\nb ",
        "\\x\\y?\\",
        "http:x",
    ),
    *(
        "/é ü/%7e%zz/{a}|^[b]`'\"<>;=@",
        "?{a}|^[b]`",
        "https://bücher.test/",
        "http://10.0.0.1/",
        "https:a.test",
    ),
    *(
        "mailto:A B@c.test?subject=é 'x'",
        "javascript:go('a b', \"é\")",
        "tel:+1 2",
        "data:,a#b",
        "http://",
        "app://open/x",
    ),
]
LIST = """<main id=top><table class=T><tr class="row a" id=r1 data-N=1><td lang=EN><a href=/1 rel="x Next">One</a><td>1
<tr><td colspan=2><span class=score>5 points</span><tr class=row id=r2 hidden><td><a href=/2>Two</a> <b>new</b><td>
<tr class="row b" id=r3><td><input value=" a\nb "><input type=checkbox checked><input type=password value=p disabled>
<td><select><option disabled>No<option> A  b <option value=c>C</select><textarea>\n t\r\nu</textarea>
<select multiple><option selected label=L>x<option selected value=y>Y</select></table>
<ol style="display:flex;flex-direction:column-reverse"><li>1<li style="order:-1">2<li hidden>3<li>4</ol>
<dl><dt aria-rowindex=2>b<dt aria-rowindex=1>a</dl><svg viewBox="0 0 1 1"><linearGradient id=g /></svg></main>"""
ROWS = [
    "tr",
    ".ROW",
    "table > tbody > tr.row",
    "li",
    "dt, li",
    "tr:has(> td > a):not(.a)",
    "tr >> nth=-1",
    "svg",
]
FIELDS = [
    *("", "@id", "@DATA-N", "@viewBox", "a", "all:td", "a@href", "all:a@nothing", "td:nth-child(2)", "> td"),
    *(
        "table td",
        "tr td",
        ":scope + tr .score",
        ":scope ~ tr a",
        "all:td:last-of-type",
        "[lang=en]",
        "[rel~=next]",
    ),
    *(
        "a[href^='/'][href$=\"2\"]",
        "td:has-text('NEW')",
        "text=two",
        'text="One"',
        "td >> a",
        "all:input",
        "select",
    ),
    *("all:select@label", "select[multiple]", "textarea", "all::checked@value", ":disabled@type", "td:empty"),
    *("all::is(a, b)", "all:td :nth-last-child(-n+1)@href", "lineargradient@id", "#R1", "td:not(tr > *)"),
]


def extract(rows, fields):
    return ("extract", rows, *(f"f{number}={field}" for number, field in enumerate(fields)), "--quiet")


async def test_text_of_malformed_and_styled_markup(both_ways):
    both_ways.page("@import 'b.css'; .linked { display: none }", "text/css", "/a.css")
    both_ways.page(".imported { display: block }", "text/css", "/b.css")
    cells = "".join(f"<section>{cell}</section>" for cell in CELLS)
    url = both_ways.page(f"{DOCTYPE}<noscript><img></noscript>{STYLE}{cells}")
    result = await both_ways.agree(("goto", url), extract("section", ["", "all:b", "all:[title]@title"]))
    assert result["count"] == len(CELLS) and result["items"][8]["f0"] == "ae"


async def test_links(both_ways):
    links = "".join(f'<a href="{html.escape(link)}"></a>' for link in LINKS)
    for base in ("", "<base href='../base/?b'>"):
        url = both_ways.page(DOCTYPE + base + links) + "?from=a%2Fb%7E#top"
        assert (await both_ways.agree(("goto", url), extract("a", ["@href"])))["count"] == len(LINKS)


async def test_selectors_and_controls(both_ways):
    for doctype in (DOCTYPE, ""):
        await both_ways.browser("goto", url := both_ways.page(doctype + LIST))
        for command in (*(extract(rows, FIELDS) for rows in ROWS), (*extract("tr, li", [""]), "--visible")):
            assert await both_ways.fetched(("goto", url), command) == await both_ways.in_browser(command), (
                command[1]
            )


@pytest.mark.slow
async def test_charsets(both_ways):
    for text, codec, header, meta in (
        ("“é” €", "cp1252", "; charset=ISO-8859-1", ""),
        ("“é” €", "cp1252", "", "<meta charset=latin1>"),
        ("é я", "utf-8", "", "<meta charset=utf-8>"),
        ("é", "utf-8", "; charset=windows-1252", "<meta charset=utf-8>"),
        ("é", "utf-8-sig", "; charset=iso-8859-1", ""),
        ("é", "cp1252", "; charset=utf-8", ""),
        ("é я", "utf-16", "", ""),
        ("я", "cp1251", "", "<meta http-equiv=Content-Type content='text/html; charset=windows-1251'>"),
        ("日本①～", "cp932", "; charset=Shift_JIS", ""),
    ):
        url = both_ways.page(f"{meta}<a href='/{text}?{text}'>{text}</a>".encode(codec), f"text/html{header}")
        await both_ways.agree(("goto", url), extract("a", ["", "@href"]))


@pytest.mark.slow
async def test_pages_details_links_and_a_search_form(both_ways):
    def listing(request):
        page = int(request.query.get("page", 1))
        rows = "".join(f"<li><a href=/item?n={page}{n}>{request.query}</a>" for n in range(2))
        return (
            f"<ul>{rows}</ul><p class={'disabled' if page == 2 else 'on'}><a href=?page={page + 1}>Next</a>"
        )

    both_ways.site.pages |= {
        "/find": listing,
        "/item": lambda request: f"<h1>Item {request.query['n']}</h1>",
        "/home": "<a href=form>Search</a>",
        "/form": """<form action=/find?old><label>Words <input name=q></label><input type=hidden name=h value="a b">
            <input type=checkbox name=c><select name=s><option>1<option value=2>Two</select><button name=go>Go""",
    }
    start = ("goto", both_ways.site.url("/home")), ("click", 'role=link[name="Search"]')
    typing = ("select", "select", "Two"), ("fill", 'role=textbox[name="Words"]', "é ~*&")
    rows = "extract", "li", "text=", "url=a@href", "--next", 'role=link[name="Next"]'
    result = await both_ways.agree(*start, *typing, ("press", "Enter"), rows, ("details", "url", "name=h1"))
    assert (result["count"], result["pages"], result["items"][3]["name"]) == (4, 2, "Item 21")
    assert "é ~*&" in result["items"][0]["text"]


@pytest.mark.slow
async def test_what_it_cannot_be_sure_of_is_refused(both_ways):
    row = "<li>a<b>b</b></li>"
    for body, rows, cause in (
        (row, "xpath=//li", "selector"),
        (row, "li:visible", "selector"),
        (row, "role=listitem", "selector"),
        (row, "li[", "selector"),
        (f"{row}<script src=/app.js></script>", "li", "has scripts"),
        (f"<meta http-equiv=refresh content='0;url=/x'>{row}", "li", "another page"),
        (f"<div><template shadowrootmode=open>{row}</template></div>", "li", "shadow root"),
        (f"<link rel=stylesheet href=http://elsewhere.localhost/a.css>{row}", "li", "style sheet"),
        (f"<style>@container (width > 1px) {{ b {{ display: none }} }}</style>{row}", "li", "laid out"),
        (f"<style>li {{ position: absolute }}</style>{row * 3}", "li", "one by one"),
        ("<li><a href='http://0x7f.1/'>a</a>", "li", "rare form"),
        ("<li>é".encode("cp1252"), "li", "no charset"),
    ):
        url = both_ways.page(body, "text/html")
        said = await both_ways.fetched(("goto", url), extract(rows, ["", "a@href"]))
        assert REFUSED in said and cause in said, body
    for body, works in (
        (row, True),
        ("<p>No results</p>", True),
        ("<h1>Orders</h1><div id=app></div><p hidden>No results</p>", False),
        ("<li></li><li></li>", False),
        ("<li>Loading…</li>", False),
        ("<li>{{ order.name }}</li>", False),
    ):
        url = both_ways.page(f"{body}<script src=/app.js></script>")
        said = await both_ways.fetched(("goto", url), extract("li", [""]), despite_scripts=True)
        assert (REFUSED not in said) == works, body


async def test_faults_in_a_style_sheet_count_as_they_do_in_the_browser(both_ways):
    both_ways.page("b { display: none }", "text/css", "/late.css")
    sheets = [
        "& { display: none }",
        "i { color: red }; & { display: none }",
        "i { color: red }} & { display: none }",
        "@media screen { i { color: red }; & { display: none } }",
        "i { color: red } @import '/late.css';",
        "&, i:hover::after, [a=':b'] { display: none }",
        "& { visibility: none }",
        "& { visibility: hidden color: red }",
        "& { float: center; display: inline-box; padding-left: -4px }",
        "& { -webkit-margin-start: 4px }",
        "& { position: absolute; inset-inline-start: -9999px }",
        "& { position: absolute; clip-path: inset(50% 50%) }",
    ]
    rows = "".join(
        f"<style>{sheet.replace('&', f'#r{n}')}</style><li>12<b id=r{n}>99</b></li>"
        for n, sheet in enumerate(sheets)
    )
    themes = "<style title=day></style><style title=night>b { display: none }</style>"
    result = await both_ways.agree(("goto", both_ways.page(DOCTYPE + themes + rows)), extract("li", [""]))
    assert {item["f0"] for item in result["items"]} == {"12", "1299", "12 99"}


async def test_styles_that_the_pages_policy_blocks_hide_nothing(both_ways):
    def digest(text):
        return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()

    both_ways.page(linked := ".a { display: none }", "text/css", "/a.css")
    body = f"""{DOCTYPE}<link rel=stylesheet href=/a.css integrity="{digest(linked)}"><style>.b{{display:none}}</style>
        <style nonce=N0nce>.c{{display:none}}</style>
        <li>-<i class=a>a</i><i class=b>b</i><i class=c>c</i><i style=display:none>d</i>"""
    for policy, text in (
        ("script-src 'none'", "-"),
        ("default-src 'self'", "-bcd"),
        ("default-src 'none'; style-src 'unsafe-inline'", "-a"),
        ("style-src * 'unsafe-inline' 'nonce-N0nce'", "-bd"),
        (f"style-src {both_ways.site.origin} '{digest('.b{display:none}')}'", "-cd"),
        ("style-src-attr 'none', style-src https: 'unsafe-inline'", "-ad"),
    ):
        url = both_ways.page(body, headers={"Content-Security-Policy": policy})
        assert (await both_ways.agree(("goto", url), extract("li", [""])))["items"] == [{"f0": text}], policy


async def test_styles_that_a_browser_may_drop_are_refused(both_ways):
    both_ways.page("b { display: none }", "text/css", "/a.css")
    for head in (
        "<style>b, .absent:nonsense { display: none }</style>",
        "<style>b, .1st { display: none }</style>",
        "<style>b { margin-left: 5 }</style>",
        "<style>b { position: absolute; right: 9999px }</style>",
        "<link rel=stylesheet href=/a.css integrity=sha256-AAAA>",
        "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'\"><link rel=stylesheet href=/a.css>",
        "<meta http-equiv=refresh content='0 url=/'>",
    ):
        url = both_ways.page(f"{DOCTYPE}{head}<li>12<b>99</b></li>")
        assert REFUSED in await both_ways.fetched(("goto", url), extract("li", [""])), head


async def test_a_form_that_a_browser_would_not_send_so_is_not_sent(both_ways):
    found = both_ways.page("<li>found", path="/find")
    search = ("fill", "[name=q]", "k"), ("press", "Enter"), extract("li", [""])
    for rest in (
        "><input name=r required><button>Go</button></div>",
        "><input name=r></div>",
        "pattern=[0-9]+></div>",
        "minlength=3></div>",
        "><input type=checkbox name=c required></div>",
        "><button disabled>Go</button></div>",
        "><input type=image name=go></div>",
        "><input type=hidden name=_charset_></div>",
        "></div><input type=hidden name=lang value=pt>",
    ):
        url = both_ways.page(f"{DOCTYPE}<div><form action={found}><input name=q {rest}</form>")
        assert REFUSED in await both_ways.fetched(("goto", url), *search), rest
    assert not both_ways.site.hits("/find")
    plain = f"{DOCTYPE}<form action={found}><input name=q required minlength=1></form><input name=other>"
    await both_ways.agree(("goto", both_ways.page(plain)), *search)
    assert [hit.query for hit in both_ways.site.hits("/find")] == [{"q": "k"}] * 2


async def test_the_site_is_asked_for_an_address_as_it_was_written(both_ways):
    address = "/file%40a%7E%3a?sig=a%2Fb%2Bc%3D&x=%40%2C&y=a|b[0]&z=%e9&w=100%"
    both_ways.page("<li>file", path=address.partition("?")[0])
    both_ways.site.pages["/moved"] = redirect(f"/a/..{address}#top")
    for start in (address, "/moved"):
        await both_ways.agree(("goto", both_ways.site.url(start)), extract("li", [""]))
    assert [hit.target for hit in both_ways.site.requests if "file" in hit.path] == [address] * 4


def tag_soup(chance, name):
    tags = "div span p b i a ul li table tr td th caption h2 pre button select option form label font center"
    tags += " details summary svg noscript nobr dl dt textarea img br input template object"
    styles = "display:none display:block display:inline display:flex display:inline-block display:contents"
    styles += " visibility:hidden visibility:visible float:left position:absolute margin-left:2px font-size:0"
    styles += " opacity:0 height:0 font-size:12px"
    pieces = []
    for number in range(chance.randint(3, 14)):
        tag, style = chance.choice(tags.split()), chance.choice(styles.split())
        extra = chance.choice(["", "", "", f"style={style}", f"class=c{number % 3}", "hidden"])
        start = f"<{tag} id={name}-{number} {extra}>"
        pieces.append(chance.choice([start, f"{start}w{number}", f"</{tag}>", f"x{number}", " "]))
    sheet = "".join(
        f"#{name} .c{n}{chance.choice(['', ' *', '>b'])}{{{chance.choice(styles.split())}}}" for n in range(3)
    )
    ending = "</textarea></noscript>" + "</template></select></svg></object></table>" * 3
    return f"<style>{sheet}</style><marquee><main id={name}>start{''.join(pieces)}{ending}</main></marquee>"


@pytest.mark.parametrize("doctype", [DOCTYPE, ""])
@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SOUP_SEEDS", "1"))))
@pytest.mark.slow
async def test_random_markup_never_differs_in_silence(both_ways, doctype, seed):
    chance = random.Random(f"{doctype}{seed}")
    soups = {f"s{number}": tag_soup(chance, f"s{number}") for number in range(150)}
    url = both_ways.page(doctype + "".join(soups.values()))
    seen = await both_ways.in_browser(("goto", url), ("extract", "[id]", "id=@id", "text=", "--quiet"))
    page = FetchedPage(await both_ways.browser.json("fetch", url), None, False)
    rows, read = page.find("[id]"), []
    assert sorted(row.get("id") for row in rows) == sorted(item["id"] for item in seen["items"])
    for row in rows:
        with suppress(Unreadable):
            read += read_items(page.document, page.styles, [row], parse_fields(["id=@id", "text="]))
    for item in read:
        assert item in seen["items"], (
            item,
            soups[item["id"].partition("-")[0]],
            [one for one in seen["items"] if one["id"] == item["id"]],
        )
    assert len(read) > 0.85 * len(rows)
