"""`skillcell console`."""

import re
import shlex
import sys

import pytest

from tests.support.cli import cli_for
from tests.support.console import WebConsole
from tests.support.service import eventually


@pytest.fixture
def cli(service, tmp_path):
    return cli_for(service, tmp_path).using(BROWSER=None, DISPLAY=None, WAYLAND_DISPLAY=None)


def test_an_agent_gets_no_link(cli):
    done = cli("console")
    assert (done.code, done.out) == (3, "")
    assert "ask your user" in done.err


def test_the_printed_link_and_the_opened_one_each_work(cli, console, tmp_path):
    opened = tmp_path / "opened"
    browser = [sys.executable, "-c", f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])"]
    printed = cli.as_person("console", BROWSER=shlex.join(browser)).ok().out.strip()
    for link in (printed, eventually(lambda: opened.exists() and opened.read_text())):
        ticket = re.fullmatch(rf"{console.origin}/#ticket=([\w-]{{32}})", link)[1]
        assert console.redeem(ticket).status == 200


@pytest.mark.slow
def test_a_link_can_name_a_forwarded_port(make_service, tmp_path):
    service = make_service(console_link_port=17412)
    cli = cli_for(service, tmp_path).using(SKILLCELL_TOKEN=service.token("operator"))
    assert cli("console", "--no-open").ok().out.startswith("http://127.0.0.1:17412/#ticket=")
    assert cli("console", "--no-open", "--port", "8080").ok().out.startswith("http://127.0.0.1:8080/#")
    assert cli("console", "--port", "70000").code == 2

    taken = f"127.0.0.1:{WebConsole(service).port}"
    failure = make_service(start=False, console_listen=taken).try_start()
    assert failure["reason"] == "BAD_SETTING"
    assert f"{taken}: Address already in use" in failure["message"]
