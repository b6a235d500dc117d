"""What counts as signed out, and what a context's state carries over."""

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import NetworkRules
from skillcell_server.policy.sign_in import is_sign_in_form, is_sign_in_url
from skillcell_server.policy.sites import Sites
from skillcell_server.profiles import check as check_module
from skillcell_server.profiles import transfer
from skillcell_server.profiles.check import SignInTest, check
from skillcell_server.profiles.cookie_files import read_cookie_file
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.transfer import capture, load
from tests.support.bank import MARKER

FORMS = """
    /login /Login/ /signin?next=/x /users/sign_in /sign-in.html /wp-login.php /ServiceLogin /entrar
    /login;jsessionid=1 /#/login /app#!/signin?x /sessions/new /%6cogin
"""
STEPS = "/auth/ /auth/x /oauth2/authorize /login/code /sso/x /sessions/two-factor /autentica%C3%A7%C3%A3o"
OTHERS = (
    "/ /account /authors /blog/login-tips /logins /catalogin /search?q=/login /docs#login /sessions /logout"
)

STORE = """async () => {
    document.cookie = "basket=full";
    localStorage.setItem("token", "local");
    const opening = indexedDB.open("shop");
    opening.onupgradeneeded = () => opening.result.createObjectStore("keys").put({token: "indexed"}, "k");
    await new Promise(done => opening.onsuccess = done);
}"""
RECALL = """async () => {
    const result = request => new Promise(done => request.onsuccess = () => done(request.result));
    const database = await result(indexedDB.open("shop"));
    const {token} = await result(database.transaction("keys").objectStore("keys").get("k"));
    return [document.cookie, localStorage.getItem("token"), token];
}"""


def test_which_urls_are_a_sign_in():
    paths = f"{FORMS} {STEPS} {OTHERS}".split()
    assert [path for path in paths if is_sign_in_form("https://a.example" + path)] == FORMS.split()
    assert [
        path for path in paths if is_sign_in_url("https://a.example" + path)
    ] == f"{FORMS} {STEPS}".split()
    assert is_sign_in_url("https://login.a.example/")
    assert not is_sign_in_url("https://login.gov/")


@pytest.fixture
def verdict(engine, bank):
    async def of(path, marker=None, cookies=None):
        state = read_cookie_file(cookies.encode(), "f", 0).state if cookies else ProfileState()
        proof = SignInTest(bank.url(path), marker, NetworkRules(Sites.of([bank.host])))
        return (await check(engine, proof, state, pytest.fail)).signed_out

    return of


async def test_each_way_of_being_signed_out(verdict, bank, monkeypatch):
    stale = bank.cookies_txt()
    bank.sessions.clear()
    for path, marker, evidence in [
        ("/account", None, f"it ends at {bank.url('/login')}?…"),
        ("/unauthorized", None, "it answers 401"),
        ("/forbidden", MARKER, "it answers 403"),
        ("/app", MARKER, f"it ends at {bank.url('/login')}"),
        ("/federated", None, f"it leads to another site, provider.localhost:{bank.provider.port}"),
    ]:
        assert await verdict(path, marker, stale) == evidence
    assert bank.provider.requests == []
    for path, marker in [("/account", None), ("/welcome", MARKER), ("/late", MARKER)]:
        assert await verdict(path, marker, bank.cookies_txt()) == ""
    monkeypatch.setattr(check_module, "_MARKER_MS", 100)
    assert await verdict("/welcome", MARKER, stale) == f"it lacks {MARKER}"


async def test_a_check_that_proves_nothing_fails(verdict):
    for path, marker, reason in [
        ("/broken", MARKER, Reason.SITE_UNREACHABLE),
        ("/absent", None, Reason.SITE_UNREACHABLE),
        ("/welcome", "meta[[", Reason.BAD_SKILL),
    ]:
        with pytest.raises(SkillcellError) as caught:
            await verdict(path, marker)
        assert caught.value.reason is reason


@pytest.mark.parametrize("ending", ["elsewhere", "busy"])
async def test_cookies_and_storage_carry_over(lease, bank, ending, monkeypatch):
    bank.shop.pages["/ad"] = f"<iframe src={bank.provider.url('/consent')}></iframe>"
    first = await lease(bank.shop.host)
    await first.page.goto(bank.shop.url("/ad"))
    await first.page.evaluate(STORE)
    if ending == "busy":
        monkeypatch.setattr(transfer, "_BUSY_PAGE_SECONDS", 0.2)
        await first.page.evaluate("void setTimeout(() => { for (;;); })")
    else:
        await first.page.goto("about:blank")
    state = (await capture(first.context, ProfileState())).part_for(first.sites)
    assert first.take_refusal() is None
    first.release()

    second, warnings = await lease(bank.shop.host), []
    odd = state.cookies[0] | {"name": "__Host-odd"}
    await load(
        second.context,
        ProfileState.from_bytes(ProfileState.of([odd, *state.cookies], state.origins).to_bytes()),
        warnings.append,
    )
    await second.page.goto(bank.shop.url())
    assert await second.page.evaluate(RECALL) == ["basket=full", "local", "indexed"]
    assert warnings == ["The browser refuses the profile's cookie __Host-odd of shop.localhost"]
    assert [request.path for request in bank.shop.requests] == ["/ad", "/"]
