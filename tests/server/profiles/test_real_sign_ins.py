"""Sign-ins that are not just a cookie: in a tab's storage, behind a key, or renewed by a provider."""

import pytest

from skillcell.errors import Reason
from skillcell_server.browser.engine import NetworkRules
from skillcell_server.policy.sign_in import is_on_the_way
from skillcell_server.policy.sites import Sites
from skillcell_server.profiles.check import SignInTest, check
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.transfer import capture, load
from tests.support.bank import cookies_of
from tests.support.cli import cli_for
from tests.support.person import LivePerson
from tests.support.service import eventually, skill
from tests.support.site import Response, redirect

KEEP_KEYS = """async () => {
    const key = await crypto.subtle.generateKey({name: "AES-GCM", length: 128}, false, ["encrypt"]);
    const opening = indexedDB.open("auth");
    opening.onupgradeneeded = () => {
        const store = opening.result.createObjectStore("all");
        store.put({inner: [key]}, "a-key");
        store.put({made: new Date(0), options: {}}, "b-plain");
        store.put(new Blob(["x"]), "c-blob");
    };
    await new Promise(done => opening.onsuccess = done);
}"""


def test_which_urls_are_on_the_way_through_a_sign_in():
    on_the_way = ["/login", "/x?client_id=1&redirect_uri=2", "/x?SAMLRequest=1", "/signin-oidc?code=1"]
    others = ["/shops?state=CA&code=1", "/clients?client_id=1", "/callback"]
    assert [path for path in on_the_way + others if is_on_the_way("https://a.example" + path)] == on_the_way


async def test_a_tabs_storage_is_loaded_once_and_only_its_credentials_are_added_to(make_site, lease):
    site, other = make_site({"/": "App"}), make_site({"/": "Other"})
    entries = [{"name": "user", "value": "ada"}]
    stored = ProfileState.from_bytes(ProfileState().with_tab_storage({site.origin: entries}).to_bytes())
    guarded = await lease(site.host)
    page, context = guarded.page, guarded.context
    await load(context, stored, pytest.fail)
    await page.goto(other.url())
    assert await page.evaluate("sessionStorage.length") == 0
    assert await capture(context, stored) == stored

    await page.goto(site.url())
    await page.evaluate(
        "Object.assign(sessionStorage, {user: sessionStorage.user + '!', token: 't', sort: 'up'})"
    )
    [origin] = (await capture(context, stored)).origins
    assert origin["sessionStorage"] == [{"name": "token", "value": "t"}, {"name": "user", "value": "ada!"}]
    await page.evaluate("sessionStorage.clear()")
    await page.reload()
    assert (await capture(context, stored)).origins == []


@pytest.mark.slow
async def test_a_key_or_a_blob_is_left_out_and_named(make_site, lease):
    site = make_site({"/": "App"})
    guarded = await lease(site.host)
    await guarded.page.goto(site.url())
    await guarded.page.evaluate(KEEP_KEYS)
    for shown in (site.url(), "about:blank"):
        await guarded.page.goto(shown)
        told = {}
        [origin] = (await capture(guarded.context, ProfileState(), on_unkept=told.__setitem__)).origins
        assert [record["key"] for record in origin["indexedDB"][0]["stores"][0]["records"]] == ["b-plain"]
        assert told == {site.origin: ["Blob", "CryptoKey"]}


@pytest.mark.slow
def test_login_keeps_a_tabs_sign_in_and_says_what_it_cannot_keep(service, make_site, slot):
    enter = f"({KEEP_KEYS})().then(() => {{sessionStorage.who = 'Ada'; location = '/account'}})"
    account = "sessionStorage.who ? document.write(sessionStorage.who) : location = '/login'"
    site = make_site(
        {
            "/account": f"<body><script>{account}</script>",
            "/login": f"<input autofocus onkeydown='{_quoted(enter)}'>",
        }
    )
    login = LivePerson.at_login(service, site.url("/account"), slot)
    login.sees("/login")
    eventually(lambda: login.presses("Enter", unless_over=True) or len(site.hits("/account")) > 2)
    *events, last = login.call
    assert last.result.verified
    assert any("Blob, CryptoKey in IndexedDB, which cannot be saved" in one.event.message for one in events)
    script = f"do('goto', {site.url('/account')!r}); print(json.dumps(do('text')))"
    service.trust(ref := skill(script, front=f"login: {site.url('/account')}"))
    assert service.run(ref, slot=slot, unattended=True).json == "Ada"


def _quoted(code):
    return code.replace("'", "&#39;")


class SingleSignOn:
    """The provider sends back whoever it knows, by a form that sends itself after a moment."""

    def __init__(self, make_site):
        self.session = "first"
        self.app, self.provider = make_site(name="app.localhost"), make_site(name="id.localhost")
        self.hosts = [self.app.host, self.provider.host]
        self.cookies = f"{self.provider.host}\tFALSE\t/\tFALSE\t0\tknown\tada\n"
        back = f"""Wait<form method=post action={self.app.url("/return")}></form>
            <script>setTimeout(() => document.forms[0].submit(), 300)</script>"""
        self.provider.pages["/login"] = lambda got: back if cookies_of(got) else "<input type=password>"
        self.app.pages = {
            "/account": self._private(
                "<h1>Balance: 42</h1><form method=post action=/note><button>Go</button>"
            ),
            "/note": self._private("Noted"),
            "/spa": self._private("<h1>Balance: 42</h1>", by_script=True),
            "/return": lambda _: redirect("/account", **{"Set-Cookie": f"sid={self.session}"}),
            "/expire": lambda _: setattr(self, "session", self.session + "+") or "Gone",
        }

    def _private(self, page, *, by_script=False):
        away = self.provider.url("/login")
        refusal = Response(f"<script>location = '{away}'</script>") if by_script else redirect(away)
        return lambda got: page if cookies_of(got).get("sid") == self.session else refusal


@pytest.mark.slow
async def test_the_check_lets_a_silent_round_trip_finish(engine, make_site):
    sso = SingleSignOn(make_site)
    known = ProfileState.of([{"name": "known", "value": "ada", "domain": sso.provider.host, "path": "/"}])

    async def verdict(path, state, marker=None):
        test = SignInTest(sso.app.url(path), marker, NetworkRules(Sites.of(sso.hosts)))
        return await check(engine, test, state, pytest.fail)

    for renewed in (await verdict("/account", known), await verdict("/spa", known, "h1")):
        assert (renewed.signed_out, len(renewed.state.cookies)) == ("", 2)
    assert (
        await verdict("/account", ProfileState())
    ).signed_out == f"it ends at {sso.provider.url('/login')}"


@pytest.mark.slow
def test_a_run_goes_on_after_a_round_trip_unless_that_swallowed_a_write(service, make_site, slot, tmp_path):
    sso = SingleSignOn(make_site)
    (tmp_path / "cookies.txt").write_text(sso.cookies)
    operator = cli_for(service, tmp_path).using(SKILLCELL_TOKEN=service.token("operator"))
    operator("profile", "import", tmp_path / "cookies.txt", "--slot", slot).ok()
    account, expire = sso.app.url("/account"), f"do('fetch', {sso.app.url('/expire')!r})"

    def run(script, front=""):
        service.trust(ref := skill(script, host=sso.hosts, front=f"login: {account}\n{front}"))
        return service.run(ref, slot=slot, unattended=True)

    assert (
        run(f"{expire}; do('goto', {account!r}); print(json.dumps(do('text', 'h1')))").json == "Balance: 42"
    )
    assert len(sso.app.hits("/return")) == 2
    sso.session = "expired"
    assert "Balance: 42" in run(f"print(do('fetch', {account!r}))", "browser: false").json["body"]
    lost = run(f"do('goto', {account!r}); {expire}; do('click', 'button'); print('{{}}')")
    assert lost.ending == (1, Reason.COMMAND_FAILED.name)
    assert "may not have carried that out" in lost.result.run.failure.message
