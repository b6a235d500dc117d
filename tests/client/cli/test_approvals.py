"""A held action, answered at the terminal or from elsewhere. The site counts what it really received."""

import re
from pathlib import Path

import pytest

from tests.support.cli import finish, read_until, write_skill
from tests.support.service import eventually, skill
from tests.support.site import redirect

ANSWER_WITH = r"skillcell approve (\w+)"


@pytest.fixture
def shop(make_site):
    page = "<form method=post action=/pay><button id=b>Pay now &#27;[2J</button></form>"
    return make_site({"/": page, "/pay": "paid"})


@pytest.fixture
def payer(cli, shop):
    return write_skill(cli, f'do("goto", "{shop.url()}"); do("click", "#b"); print(json.dumps(do("text")))')


def test_a_person_sees_what_is_held_and_answers_in_their_language(cli, shop, payer):
    with cli.terminal("run", payer) as terminal:
        terminal.type("yes\n")  # typed ahead, so it is no answer
        shown = terminal.expect(r"(?s)name: +Pay now.*URL: +(\S+).*screenshot: +file://(\S+).*Allow it\?")
        assert shown[1] == shop.url()
        assert Path(shown[2]).stat().st_size > 0
        terminal.type("\n")
        refused = terminal.finish()
    assert refused.code == 3
    assert "\x1b" not in refused.err
    assert not shop.hits("/pay")
    assert not Path(shown[2]).exists()

    with cli.terminal("run", payer, LANG="pt_BR.UTF-8") as terminal:
        terminal.expect(r"(?s)Responda com.*Permitir\?")
        terminal.type("sim\n")
        assert terminal.finish().json() == "paid"
    assert len(shop.hits("/pay")) == 1


def test_an_agent_learns_the_id_at_once_and_cannot_answer(cli, shop, payer):
    process = cli.start("run", payer, "--quiet")
    request = read_until(process.stderr, ANSWER_WITH)[1]
    (listed,) = [item for item in cli("approvals", "--json").json() if item["id"] == request]
    assert (listed["name"][:7], listed["url"]) == ("Pay now", shop.url())
    refused = cli("approve", request)
    assert refused.code == 3
    assert "ask your user" in refused.err
    assert not shop.hits("/pay")

    cli.as_person("approve", request).ok()
    assert finish(process).json() == "paid"


def test_an_answer_from_elsewhere_withdraws_the_question(cli, shop, payer):
    with cli.terminal("run", payer) as terminal:
        request = terminal.expect(ANSWER_WITH)[1]
        terminal.expect(r"Allow it\?")
        cli.as_person("deny", request).ok()
        assert "APPROVAL_DENIED" in terminal.finish().err
    assert not shop.hits("/pay")


def test_ctrl_c_at_the_question_ends_the_run_and_pays_nothing(cli, shop, payer):
    with cli.terminal("run", payer) as terminal:
        request = terminal.expect(ANSWER_WITH)[1]
        terminal.expect(r"Allow it\?")
        terminal.type("\x03")
        assert terminal.finish().code == 130
    eventually(lambda: cli("approvals", request, "--json", TMPDIR=cli.cwd).json()["state"] == "lapsed")
    assert not shop.hits("/pay")


def test_a_sign_in_is_asked_with_a_link_to_the_console(cli, service, make_site):
    site = make_site({"/account": redirect("/login"), "/login": "<input type=password>"})
    front = f"login: {site.url('/account')}"
    service.trust(skill("print(1)", front=front))
    with cli.terminal("run", write_skill(cli, "print(1)", front=front), "--slot", "cli-sign-in") as terminal:
        terminal.expect(r"(?s)http://127.0.0.1:\d+/#ticket=.*Signed in\?")
        terminal.type("no\n")
        refused = terminal.finish()
    assert (refused.code, refused.out) == (3, "")
    assert f"skillcell login {site.url('/account')}" in refused.err


def test_an_agents_token_is_not_asked_even_at_a_terminal(cli, service, shop, payer):
    with cli.terminal("run", payer, SKILLCELL_TOKEN=service.token()) as terminal:
        request = terminal.expect(ANSWER_WITH)[1]
        terminal.type("yes\n")
        cli.as_person("deny", request).ok()
        assert "Allow it?" not in terminal.finish().err
    assert not shop.hits("/pay")


def test_a_grant_lets_it_run_unattended_until_revoked(cli, shop, payer):
    refused = cli("run", payer, "--unattended")
    assert refused.code == 3
    granted = cli.as_person("approve", re.search(ANSWER_WITH, refused.err)[1], "--always").ok()
    assert not shop.hits("/pay")
    assert cli("run", payer, "--unattended").json() == "paid"

    grant = re.search(r"--revoke (\w+)", granted.err)[1]
    assert re.search(rf"{grant} +probe .* click", cli.as_person("grants").ok().out)
    cli.as_person("grants", "--revoke", grant).ok()
    assert cli("run", payer, "--unattended").code == 3
    assert len(shop.hits("/pay")) == 1


def test_a_token_waives_a_trigger_on_a_test_site(cli, shop, payer):
    issued = cli.as_person("token", "issue", "--role", "agent", "--waive", "pay", "--waive-host", shop.host)
    assert cli("run", payer, "--unattended", SKILLCELL_TOKEN=issued.ok().out).json() == "paid"
