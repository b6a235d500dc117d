"""The server that the CLI starts on demand."""

import psutil
import pytest

from tests.support.cli import Cli, clean_environment, finish
from tests.support.machine import cheapest_sandbox, lacking
from tests.support.service import eventually


@pytest.fixture
def home(tmp_path):
    return tmp_path / ("a home too long for a socket " * 4).strip()


@pytest.fixture
def cli(home, tmp_path):
    settings = {"HOME": home, "SANDBOX": cheapest_sandbox(), "WARM_CELLS": 0, "WARM_CONTEXTS": 0}
    cli = Cli(clean_environment(**{f"SKILLCELL_{key}": value for key, value in settings.items()}), tmp_path)
    yield cli
    cli("stop").ok()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_ten_at_once_start_one_server_which_reports_differences_and_stops(cli, home):
    assert cli("status", "--no-start").code == 4
    started = [cli.start("status", "--json") for _ in range(10)]
    statuses = [finish(process).json() for process in started]
    (pid,) = {status["pid"] for status in statuses}
    assert statuses[0]["sandbox"] == cheapest_sandbox()
    assert "already runs" not in (home / "server.log").read_text()
    assert home.stat().st_mode & 0o777 == 0o700

    assert cli("status", SKILLCELL_SLOT="mine").ok().err == ""
    differing = cli("status", SKILLCELL_ALLOW_PRIVATE="127.0.0.0/8").ok().err
    assert "SKILLCELL_ALLOW_PRIVATE unset (yours: 127.0.0.0/8)" in differing
    assert "skillcell stop" in differing

    assert str(pid) in cli("stop").ok().err
    eventually(lambda: is_gone(pid))
    assert "No server" in cli("stop").ok().err


@pytest.mark.slow
def test_a_killed_server_is_replaced_and_a_fallback_is_said(cli, home, tmp_path):
    if cheapest_sandbox() != "bubblewrap":
        lacking("bubblewrap")
    foreground = cli.start("serve")
    try:
        assert f'"pid": {foreground.pid},' in eventually(lambda: cli("status", "--json", "--no-start").out)
    finally:
        foreground.kill()
    finish(foreground)
    assert str(foreground.pid) in (home / "server.json").read_text()
    assert "No server" in cli("stop").ok().err

    done = cli("status", "--json", SKILLCELL_SANDBOX=None, DOCKER_HOST=f"unix://{tmp_path}/none.sock")
    assert done.json()["sandbox"] == "bubblewrap"
    assert "bubblewrap" in done.err
    assert str(done.json()["pid"]) in cli("reset").ok().err


def test_a_server_that_cannot_start_says_why(cli):
    done = cli("status", SKILLCELL_MAX_TABS="many")
    assert done.code == 2
    assert "SKILLCELL_MAX_TABS" in done.err
