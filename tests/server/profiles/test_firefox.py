"""Importing from a Firefox profile folder, which each test writes and keeps locked as Firefox does."""

import json
import sqlite3
import time
from contextlib import closing

import lz4.block
import pytest

from skillcell.cli.firefox import read_firefox
from skillcell.errors import SkillcellError
from skillcell_server.profiles.cookie_files import read_cookie_file
from tests.support.cli import cli_for
from tests.support.service import skill

NEXT_YEAR = int(time.time()) + 365 * 86400


class Firefox:
    def __init__(self, folder):
        self.folder = folder
        self.db = sqlite3.connect(folder / "cookies.sqlite", isolation_level=None)
        self.db.executescript("""
            PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA user_version = 17;
            CREATE TABLE moz_cookies (host, name, value, path, expiry, isSecure, isHttpOnly, sameSite,
                                      originAttributes)""")
        self.keep_session()

    def keep(self, host, name, value="v", expiry=NEXT_YEAR * 1000, same_site=256, attributes=""):
        row = host, name, value, expiry, same_site, attributes
        self.db.execute("INSERT INTO moz_cookies VALUES (?, ?, ?, '/', ?, 0, 1, ?, ?)", row)

    def keep_session(self, *cookies):
        file = self.folder / "sessionstore-backups/recovery.jsonlz4"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(b"mozLz40\0" + lz4.block.compress(json.dumps({"cookies": cookies}).encode()))
        return file

    def imported(self, *sites):
        found = read_firefox(self.folder, sites)
        state = read_cookie_file(json.dumps(found.cookies).encode(), "firefox", time.time()).state
        return {cookie["name"]: cookie for cookie in state.cookies}, found.warnings


@pytest.fixture
def firefox(tmp_path):
    (folder := tmp_path / "ab12.default").mkdir()
    with closing((running := Firefox(folder)).db):
        yield running


def test_only_that_sites_cookies_are_taken_while_the_database_is_locked(firefox):
    firefox.keep(".shop.co.uk", "shared", same_site=2)
    firefox.keep("api.shop.co.uk", "framed", attributes="^partitionKey=%28https%2Cnews.example%29")
    firefox.keep("shop.co.uk", "expired", expiry=NEXT_YEAR)  # Which is 1970, in milliseconds.
    firefox.keep("shop.co.uk", "contained", attributes="^userContextId=2")
    for stranger in ("myshop.co.uk", ".co.uk", "shop.co.uk.example"):
        firefox.keep(stranger, "stranger")
    firefox.keep_session({"host": "www.shop.co.uk", "name": "sid", "value": "s"}, {"host": "a.example"})
    with closing(sqlite3.connect(firefox.folder / "cookies.sqlite", timeout=0)) as plain:  # noqa: SIM117
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            plain.execute("SELECT * FROM moz_cookies")

    cookies, warnings = firefox.imported("https://www.shop.co.uk/account")
    assert {name: (one["domain"], one["expires"], one["sameSite"]) for name, one in cookies.items()} == {
        "shared": (".shop.co.uk", NEXT_YEAR, "Strict"),
        "framed": ("api.shop.co.uk", NEXT_YEAR, "Lax"),
        "sid": ("www.shop.co.uk", -1, "Lax"),
    }
    assert cookies["framed"]["partitionKey"] == "https://news.example"
    assert warnings == ["The cookies that container tabs hold for shop.co.uk are left out"]


def test_an_older_firefox_a_lone_container_and_a_broken_session(firefox):
    firefox.db.execute("PRAGMA user_version = 12")
    firefox.keep("10.0.0.1", "sid", expiry=NEXT_YEAR, attributes="^userContextId=2")
    firefox.keep("11.0.0.1", "stranger", expiry=NEXT_YEAR)
    firefox.keep_session().write_bytes(b"mozLz40\0\x09\0\0\0cut")
    cookies, [warning] = firefox.imported("10.0.0.1")
    assert [(name, one["expires"]) for name, one in cookies.items()] == [("sid", NEXT_YEAR)]
    assert "no expiry date are missing" in warning


def test_what_a_site_set_within_another_does_not_replace_its_sign_in(firefox):
    firefox.keep("shop.example", "sid", "own", attributes="^firstPartyDomain=shop.example")
    firefox.keep("shop.example", "sid", "framed", attributes="^firstPartyDomain=news.example")
    assert firefox.imported("shop.example")[0]["sid"]["value"] == "own"


def test_bad_input_names_its_cause(firefox, tmp_path):
    for container in "12":
        firefox.keep("two.example", "sid", attributes=f"^userContextId={container}")
    (tmp_path / "other.sqlite").write_text("no database")
    for path, sites, cause in [
        (firefox.folder, [], "needs --site"),
        (firefox.folder, [""], "Bad --site"),
        (firefox.folder, ["example"], "no cookies for example"),
        (firefox.folder, ["two.example"], "2 Firefox containers"),
        (tmp_path, ["two.example"], "Give one of: .*ab12.default"),
        (tmp_path / "other.sqlite", ["two.example"], "not a database"),
    ]:
        with pytest.raises(SkillcellError, match=cause):
            read_firefox(path, sites)


@pytest.mark.slow
def test_a_run_is_signed_in_by_the_import(firefox, service, bank, slot, tmp_path):
    firefox.keep(bank.host, "sid", session := bank.new_session())
    firefox.keep(bank.shop.host, "basket")
    operator = cli_for(service, tmp_path).using(SKILLCELL_TOKEN=service.token("operator"))
    said = operator("profile", "import", firefox.folder, "--site", bank.host, "--slot", slot).ok().err
    assert "taking 1 cookie of bank.localhost" in said
    assert not any(word in said for word in (session, "shop", "delete"))
    account = bank.url("/account")
    script = f"do('goto', {account!r}); print(json.dumps(do('text')))"
    service.trust(balance := skill(script, host=bank.host, front=f"login: {account}"))
    assert service.run(balance, slot=slot, unattended=True).json == "Balance: 42"
