"""A release fills a home. Today's server then opens it, and serves today's and the release's clients."""

import json
import shutil
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.releases import old_home
from tests.releases.old_home import found
from tests.releases.release import HERE, ROOT, documented_settings
from tests.support.bank import PASSWORD, Bank
from tests.support.cli import cli_for, finish
from tests.support.console import clicker, until_asked
from tests.support.machine import cheapest_sandbox
from tests.support.service import Service
from tests.support.site import Site

# The first test also waits for the home to be filled.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


class ReleasedService(Service):
    def __init__(self, release, home, **settings):
        super().__init__(home, **settings)
        self._release = release

    @property
    def environ(self):
        return super().environ | self._release.variables


def write_config(release, home):
    """Every setting of the release's server, at its default, and one that never existed."""
    settings = documented_settings(release.root) | {"no_such_setting": "1"}
    for key in ("home", "address", "token", "slot", "judge_key"):
        del settings[key]
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (home / "config.toml").write_text("".join(lines))


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    write_config(release, home)
    settings = {"warm_cells": 0, "warm_contexts": 0, "sandbox": cheapest_sandbox()}
    old, new = ReleasedService(release, home, **settings), Service(home, **settings)
    cli = cli_for(new, tmp_path_factory.mktemp("user"))
    old_cli = cli.using(**release.variables)
    with ExitStack() as stack:
        bank = Bank(lambda **options: stack.enter_context(Site(**options)))
        bank.shop.pages = old_home.SHOP_PAGES
        try:
            stored = old_home.fill(old_cli, old.start().token("operator"), bank)
            filled_by = old_cli("status", "--json").json()["pid"]
        finally:
            old.stop()
        (home / "test-server.log").unlink()
        stack.callback(new.stop)
        new.start()
        operator = cli.using(SKILLCELL_TOKEN=stored.operator_token)
        yield SimpleNamespace(
            bank=bank,
            stored=stored,
            filled_by=filled_by,
            server=new,
            cli=cli,
            old_cli=old_cli,
            operator=operator,
            listings=old_home.listings(operator),  # Before a test adds to them.
        )


def without_new_fields(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_new_fields(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_fields, new, old))
    return new


def assert_fails(done, code, reason):
    assert (done.code, reason in done.err) == (code, True), done.err


def python(cli, *words):
    return finish(cli.start(*words, command=[sys.executable, "-P"]))


def test_the_release_filled_the_home_and_todays_code_serves_it(release, upgraded):
    assert release.imports_of(upgraded.filled_by) == {"skillcell", "skillcell_runner", "skillcell_server"}
    assert release.imports_of(upgraded.server.process.pid) == set()
    for cli, imports in ((upgraded.old_cli, {"skillcell"}), (upgraded.cli, set())):
        process = cli.start("status", "--json")
        assert finish(process).json()["pid"] == upgraded.server.process.pid
        assert release.imports_of(process.pid) == imports


def test_all_that_was_stored_is_listed_as_it_was(upgraded):
    before = upgraded.stored.listings
    assert all(before.values())
    assert without_new_fields(upgraded.listings, before) == before


def test_the_agent_still_owns_its_history(upgraded):
    shown = upgraded.cli("logs", upgraded.stored.failed_run).ok().out
    assert all(part in shown for part in ("SCRIPT_FAILED", "url", "it went wrong")), shown


def test_the_server_warns_of_no_setting_that_the_release_had(release, upgraded):
    keys, log = [*documented_settings(release.root), "no_such_setting"], upgraded.server.log
    assert [key for key in keys if repr(key) in log] == ["no_such_setting"]


def test_a_token_keeps_its_limits_and_a_revoked_one_stays_revoked(upgraded):
    limited = upgraded.cli.using(SKILLCELL_TOKEN=upgraded.stored.limited_token)
    assert limited("run", "old-search").json() == found("dune")
    assert_fails(limited("run", "balance"), 3, "OUTSIDE_TOKEN")
    assert_fails(upgraded.cli("runs", SKILLCELL_TOKEN=upgraded.stored.revoked_token), 3, "BAD_TOKEN")


def test_the_profile_signs_in_a_trusted_skill_only(upgraded):
    assert "Balance: 42" in upgraded.cli("run", "balance", "--unattended").json()
    assert_fails(upgraded.cli("run", "untrusted", "--unattended"), 3, "NOT_TRUSTED")
    assert_fails(upgraded.cli("run", "balance", "--unattended", "--slot", "other"), 3, "SIGN_IN_NEEDED")


def test_the_secret_is_typed(upgraded):
    upgraded.cli("run", "sign-in", "--unattended").ok()
    assert [hit.form for hit in upgraded.bank.hits("/login/password")] == [{"password": PASSWORD}]


def test_the_grant_answers_its_question_and_no_other(upgraded):
    shop, press = upgraded.bank.shop, ("run", "press", "--unattended", "--arg")
    assert shop.hits("/paid") == []
    upgraded.cli(*press, "button=pay").ok()
    assert_fails(upgraded.cli(*press, "button=delete"), 3, "APPROVAL_NEEDED")
    assert (len(shop.hits("/paid")), shop.hits("/deleted")) == (1, [])


def test_the_stored_browse_becomes_a_skill(upgraded):
    browse = upgraded.stored.browse
    upgraded.operator("skillify", "new-search", "--id", browse, "--param", "query=dune", "--yes").ok()
    assert upgraded.cli("run", "new-search", "--arg", "query=emma").json() == found("emma")


def test_the_waiting_proposal_can_be_approved(upgraded):
    assert_fails(upgraded.cli("run", "proposed-search"), 2, "UNKNOWN_SKILL")
    upgraded.operator("approve", upgraded.stored.proposal, "--yes").ok()
    assert upgraded.cli("run", "proposed-search", "--arg", "query=kim").json() == found("kim")


def test_the_skillified_skill_runs_with_the_sdk_that_it_carries(release, upgraded):
    assert upgraded.cli("run", "old-search", "--arg", "query=ulysses").json() == found("ulysses")
    assert upgraded.cli("run", "old-search", "--replay").json() == found("dune")
    upgraded.cli("test", "old-search").ok()
    carried = upgraded.server.home / "skills/old-search/_lib/browse_client.py"
    assert carried.read_bytes() == (release.root / "client/skillcell/sdk/browse_client.py").read_bytes()


def test_the_old_cli_drives_todays_server(upgraded):
    cli = upgraded.old_cli
    operator = cli.using(SKILLCELL_TOKEN=upgraded.stored.operator_token)
    browse = old_home.search(cli, upgraded.bank.shop, "beloved")
    operator("skillify", "mixed-search", "--id", browse, "--param", "query=beloved", "--yes").ok()
    token = operator("token", "issue", "--role", "agent").ok().out.strip()
    assert cli("run", "mixed-search", "--arg", "query=it", SKILLCELL_TOKEN=token).json() == found("it")
    [run] = cli("runs", "--json", SKILLCELL_TOKEN=token).json()
    assert "/search?q=it" in cli("logs", run["id"], SKILLCELL_TOKEN=token).ok().out
    assert "mixed-search" in cli("list").ok().out
    assert_fails(cli("run", "failing"), 1, "it went wrong")
    assert_fails(cli("run", "press", "--unattended", "--arg", "button=delete"), 3, "APPROVAL_NEEDED")


def test_the_old_cli_answers_a_held_write(upgraded, make_site):
    site = make_site({"/": "<form method=post action=/notes><button>Keep</button></form>", "/notes": "kept"})
    run, asked = until_asked(upgraded.server, clicker(site.url()), guard=True)
    operator = upgraded.old_cli.using(SKILLCELL_TOKEN=upgraded.stored.operator_token)
    assert site.url("/notes") in operator("approvals").ok().out
    assert "POST /notes" in operator("approvals", asked).ok().out
    operator("approve", asked).ok()
    assert run.finish().json == {}
    assert len(site.hits("/notes")) == 1


def test_the_old_python_client_drives_todays_server(release, upgraded):
    got = python(upgraded.old_cli, HERE / "old_program.py", upgraded.bank.shop.url("/search?q=x")).json()
    assert release.imports_of(got.pop("pid")) == {"skillcell"}
    assert "old-search" in got.pop("skills")
    assert got == {
        "server": upgraded.server.process.pid,
        "run": found("python"),
        "async run": found("asyncio"),
        "page": "All about x",
        "failing": ["SCRIPT_FAILED", True],
        "no-such-skill": ["UNKNOWN_SKILL", False],
    }


def test_the_entries_that_take_no_flags_do_their_work(upgraded, tmp_path):
    health = ("-m", "skillcell_server.doctor.health")
    python(upgraded.cli, *health).ok()
    assert python(upgraded.cli.using(SKILLCELL_HOME=tmp_path), *health).code == 1

    docs = shutil.copytree(ROOT / "docs", tmp_path / "docs")
    for module, target, page, row in (
        ("skillcell_server.reference", docs, docs / "errors.md", "| `TIMED_OUT`"),
        ("skillcell_server.browser.reference", docs / "commands.md", docs / "commands.md", "| `goto"),
    ):
        assert row in page.read_text()
        page.write_text(page.read_text().replace(row, "| `gone"))
        python(upgraded.cli, "-m", module, target).ok()
        assert row in page.read_text()
