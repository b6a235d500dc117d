"""A site that wants a client certificate is said to, and is not taken for a wrong address."""

import ssl

import pytest

from skillcell.company_network import read_authorities
from skillcell.errors import SkillcellError
from skillcell_server.browser.engine import Engine, NetworkRules
from skillcell_server.policy.sites import Sites
from skillcell_server.profiles.check import SignInTest, check
from skillcell_server.profiles.state import ProfileState
from tests.support.browser import Browser
from tests.support.company import Authority
from tests.support.engine import engine_options


@pytest.mark.slow
async def test_a_page_a_fetch_and_the_check_each_name_it(make_site, lease, tmp_path):
    authority = Authority(tmp_path)
    strict = authority.serving("127.0.0.1")
    strict.load_verify_locations(authority.path)
    strict.verify_mode = ssl.CERT_REQUIRED
    site, control = (
        make_site({"/": "In"}, tls=strict),
        make_site({"/": "In"}, tls=authority.serving("127.0.0.1")),
    )
    engine = Engine(engine_options(tmp_path / "engine", authorities=read_authorities(authority.path)))
    try:
        browser = Browser(await lease(site.host, on=engine))
        assert (await browser("goto", control.url())).endswith("(200)")
        errors = [await browser.error(command, site.url()) for command in ("goto", "fetch")]
        with pytest.raises(SkillcellError) as caught:
            test = SignInTest(site.url(), None, NetworkRules(Sites.of([site.host])))
            await check(engine, test, ProfileState(), pytest.fail)
    finally:
        await engine.aclose()
    assert [str(one) for one in (*errors, caught.value) if "client certificate" not in one.message] == []
