"""Every way of sending is judged: the canary gets nothing, unless the write is declared."""

import json
from contextlib import suppress

import pytest

from skillcell.errors import SkillcellError
from skillcell_server.browser.page.network_changes import NetworkChanges
from skillcell_server.policy.fates import Fate
from tests.support.engine import until
from tests.support.site import Response, redirect

POST = "fetch('URL', {method: 'POST', body: 'a=1', mode: 'no-cors'})"
FORM = "<form method=post action=URL><input name=a value=1></form><script>document.forms[0].submit()</script>"
WAYS = {
    "fetch": POST,
    "put": "fetch('URL', {method: 'PUT', body: new Blob(['a'])})",
    "keepalive": "fetch('URL', {method: 'POST', keepalive: true})",
    "later": "fetchLater('URL', {method: 'POST', activateAfter: 0})",
    "xhr": "x = new XMLHttpRequest(); x.open('DELETE', 'URL'); x.send()",
    "beacon": "navigator.sendBeacon('URL', 'a')",
    "ping": "add('a', {href: '#here', ping: 'URL'}).click()",
    "report": "add('iframe', {src: '/strict?to=URL'})",
    "header-override": "fetch('URL', {headers: {'X-HTTP-Method-Override': 'DELETE'}})",
    "image-override": "new Image().src = 'URL?_method=DELETE'",
    "escaped-override": "new Image().src = 'URL?%5Fme%74hod=DELETE'",
    "redirect": "fetch('/bounce?to=URL', {method: 'POST', body: 'a'})",
    "frame": f"add('iframe', {{src: page(`<script>{POST}</script>`)}})",
    "frame-form": f"add('iframe', {{srcdoc: `{FORM}`}})",
    "blank-frame": f"add('iframe', {{}}).contentWindow.{POST}",
    "sandboxed-frame": f"add('iframe', {{sandbox: 'allow-scripts', srcdoc: `<script>{POST}</script>`}})",
    "foreign-frame": f"add('iframe', {{src: OTHER + page(`<script>{POST}</script>`)}})",
    "nested-frame": f"add('iframe', {{src: OTHER + page(`<iframe srcdoc=\"<script>{POST}</script>\">`)}})",
    "pop-up": f"open(page(`<script>{POST}</script>`), '', 'noopener')",
    "pop-up-form": "add('form', {method: 'post', action: 'URL', target: '_blank'}).submit()",
    "worker": f"new Worker('/code?' + new URLSearchParams({{is: `{POST}`}}))",
    "blob-worker": f"new Worker(URL_.createObjectURL(new Blob([`{POST}`])))",
    "shared-worker": f"self.kept = new SharedWorker('/code?' + new URLSearchParams({{is: `{POST}`}}))",
}
TOOLS = """
const add = (tag, given) => document.body.appendChild(Object.assign(document.createElement(tag), given));
const page = (html) => '/page?' + new URLSearchParams({is: html});
"""
ANYTHING = ["POST /to/*", "PUT /to/*", "DELETE /to/*"]


def arrived(site):
    return {one.path.removeprefix("/to/") for one in site.requests if one.path.startswith("/to/")}


@pytest.fixture
def site(make_site):
    pages = {
        "/page": lambda request: request.query["is"],
        "/code": lambda request: Response(request.query["is"], headers={"Content-Type": "text/javascript"}),
        "/bounce": lambda request: redirect(request.query["to"], 307),
        "/strict": lambda request: Response(
            "<img src=/x>",
            headers={"Content-Security-Policy": f"img-src 'none'; report-uri {request.query['to']}"},
        ),
    }
    site, other = make_site(pages, name="home.localhost"), make_site(pages, name="other.localhost")
    calls = [
        code.replace("'URL", f"'{site.url('/to/' + way)}")
        .replace("=URL", f"={site.url('/to/' + way)}")
        .replace("URL_", "URL")
        for way, code in WAYS.items()
    ]
    script = f"{TOOLS} const OTHER = {json.dumps(other.origin)}; go.onclick = () => {{ {';'.join(calls)} }}"
    site.pages["/app.js"] = Response(script, headers={"Content-Type": "text/javascript"})
    site.pages["/"] = "<button id=go>Go</button><script src=/app.js></script>"
    return site


def judged(browser):
    return {entry.shown_url.removesuffix("?…").rpartition("/")[2] for entry in browser.logged} - {"bounce"}


@pytest.fixture
def try_all(open_guarded, site):
    """Returns the session once `done` holds every way.

    Chromium drops requests when this machine's network changes, as when another test starts a container.
    Such a try shows nothing, so it is made anew.
    """

    async def once(done, **options):
        browser = await open_guarded(site, **options)
        browser.answer, changes = "blocked", NetworkChanges(browser.page.context)
        dropped = []

        def is_over():
            dropped.extend(changes.take())
            return dropped or done(browser) == set(WAYS)

        try:
            await browser("click", "#go")
        except SkillcellError:
            if not (is_over() and dropped):
                raise
        with suppress(TimeoutError):
            await until(is_over, 45)
        if dropped:
            browser.session.state.guarded.release()
            if "POST /to/*" in options["writes"]:  # Otherwise an arrival is a fault in any try.
                site.requests.clear()
            return None
        assert set(WAYS) - done(browser) == set(), browser.warned
        return browser

    async def try_all(done, **options):
        return await until(lambda: once(done, **options), 150)

    return try_all


async def test_no_way_of_sending_passes_the_guard(try_all, site):
    browser = await try_all(judged, writes=["POST /bounce"])
    assert judged(browser) == set(WAYS)
    assert arrived(site) == set()
    assert {entry.fate for entry in browser.logged} == {Fate.BLOCKED, Fate.BEACON, Fate.DECLARED}
    asked = {held.url.partition("?")[0].rpartition("/")[2] for held in browser.held}
    assert asked == set(WAYS) - {"beacon", "ping", "report"}


@pytest.mark.parametrize("guarded", [True, False])
async def test_each_way_arrives_once_when_declared_or_unguarded(try_all, site, guarded):
    browser = await try_all(
        lambda browser: arrived(site) & judged(browser),
        writes=["POST /bounce", *ANYTHING],
        guard={"guarded": guarded},
    )
    assert arrived(site) == judged(browser) == set(WAYS)
    assert [way for way in WAYS if len(site.hits(f"/to/{way}")) > 1] == []
    assert {entry.fate for entry in browser.logged} == {Fate.DECLARED if guarded else Fate.UNGUARDED}
    assert browser.held == []
