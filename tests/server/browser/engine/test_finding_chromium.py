"""Finding and starting Chromium on imitations of Ubuntu, and of a cache that Playwright has outgrown."""

import sys
from importlib.metadata import version
from types import SimpleNamespace

import pytest
from playwright.async_api import Error

from skillcell.errors import SkillcellError
from skillcell_runner.errors import SandboxUnavailable
from skillcell_server.browser.engine import EngineOptions, find_browser, launch
from skillcell_server.browser.engine.driver import TESTED_PLAYWRIGHT
from skillcell_server.browser.engine.launch_errors import launch_failure
from skillcell_server.browser.engine.locate import is_headless_shell
from skillcell_server.doctor import fix
from skillcell_server.doctor.machine import check_browser_choice
from tests.support.machine import lacking
from tests.support.packaging import run

REFUSAL = "[pid=1][err] FATAL: No usable sandbox!"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """It has no browser, and is not Debian. Playwright's installer is replaced, and notes its calls."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "cache"))
    monkeypatch.setattr(fix, "is_debian", lambda: False)

    def put(name, script=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    def download(revision):
        return put(f"cache/chromium_headless_shell-{revision}/linux64/chrome-headless-shell")

    made = SimpleNamespace(put=put, download=download, downloads=[])
    monkeypatch.setattr(fix, "run_program", lambda *_: made.downloads.append(download(99999)))
    return made


def test_ubuntus_script_for_the_snap_is_the_last_resort(machine):
    script = machine.put("bin/chromium-browser", 'exec /snap/bin/chromium "$@"')
    assert find_browser(None) == script
    assert "snap" in launch_failure(script, "exitCode=1, signal=null").message
    assert fix._get_browser({}, print) == []
    assert [find_browser(None)] == machine.downloads
    assert "snap" not in launch_failure(machine.downloads[0], "").hint


def test_an_outdated_download_is_named_and_replaced_once(machine):
    (finding,) = check_browser_choice(machine.download(999))
    assert (finding.state, finding.hint) == ("warning", "Run `skillcell doctor --fix`.")
    fix._get_browser({"SETUP_FROM_PACKAGES": "1"}, print)
    assert machine.downloads == []
    for _ in range(2):
        fix._get_browser({}, print)
    assert [find_browser(None)] == machine.downloads
    assert list(check_browser_choice(find_browser(None))) == []


def test_an_outdated_download_stays_if_no_newer_can_be_had(machine, monkeypatch):
    def fail(*_):
        raise SandboxUnavailable("no route")

    monkeypatch.setattr(fix, "run_program", fail)
    machine.download(999)
    said = []
    assert fix._get_browser({}, said.append) == []
    assert "keeping the outdated Chromium" in said[-1]


def test_a_full_build_comes_with_the_command_for_the_headless_shell(machine):
    (finding,) = check_browser_choice(machine.put("bin/chromium"))
    assert "playwright install chromium-headless-shell" in finding.hint


def test_the_tests_run_on_the_headless_shell():
    if not is_headless_shell(find_browser(None)):
        lacking("only a full Chromium is installed, so the headless shell goes untested")


@pytest.mark.parametrize("waived", [False, True])
async def test_where_apparmor_allows_only_chrome_it_is_used(machine, monkeypatch, tmp_path, waived):
    async def start(executable_path, chromium_sandbox, **_):
        if chromium_sandbox and "google-chrome" not in executable_path:
            raise Error(REFUSAL)
        return SimpleNamespace(version="1")

    async def launched(setting=None):
        playwright = SimpleNamespace(chromium=SimpleNamespace(launch=start))
        options = EngineOptions(setting, tmp_path, allow_unsandboxed=waived)
        try:
            return (
                await launch.launch(playwright, find_browser(setting), options, tmp_path, bool)
            ).description
        except SkillcellError as error:
            return error.message

    monkeypatch.setattr(launch, "is_root", lambda: False)
    shell, without_chrome = machine.download(99999), "no sandbox)" if waived else "cannot start its sandbox"
    assert without_chrome in await launched()
    chrome = machine.put("bin/google-chrome")
    assert await launched() == f"Chromium 1 ({chrome}, sandboxed)"
    assert without_chrome in await launched(shell)  # The operator's choice is never replaced.


@pytest.mark.parametrize(
    ("setting", "value", "fix_it", "chrome_helps"),
    [
        (
            "apparmor_restrict_unprivileged_userns",
            "1",
            "kernel.apparmor_restrict_unprivileged_userns=0",
            True,
        ),
        ("unprivileged_userns_clone", "0", "sudo sysctl kernel.unprivileged_userns_clone=1", False),
        ("apparmor_restrict_unprivileged_userns", "0", "where they are allowed", False),
    ],
)
def test_a_refused_sandbox_gets_this_machines_fix(tmp_path, setting, value, fix_it, chrome_helps):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel" / setting).write_text(value)
    hint = launch_failure("chromium", REFUSAL, tmp_path).hint
    assert fix_it in hint
    assert ("Google Chrome" in hint) is chrome_helps


CHANGES_TO_PLAYWRIGHT = {
    # The name is still there to be replaced, but its caller now finds the function elsewhere.
    "no longer asks us": """
import types
connect = transport.PipeTransport.connect
transport.PipeTransport.connect = types.FunctionType(connect.__code__, dict(vars(transport)))
""",
    "has no transport.get_driver_env": "sys.modules['playwright._impl.transport'] = None",
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", CHANGES_TO_PLAYWRIGHT)
def test_the_server_refuses_a_playwright_that_would_get_its_secrets(tmp_path, cause):
    program = "import runpy, sys, playwright.async_api\nfrom playwright._impl import transport\n"
    program += f"{CHANGES_TO_PLAYWRIGHT[cause]}\nrunpy.run_module('skillcell_server', run_name='__main__')"
    done = run(sys.executable, "-c", program, variables={"SKILLCELL_HOME": tmp_path / "home"}, timeout=120)
    assert done.code == 4
    assert cause in done.err
    assert "pip install 'playwright==" in done.err
    assert not (tmp_path / "home").exists()


def test_the_playwright_that_the_refusal_recommends_is_the_one_tested():
    assert version("playwright").startswith(f"{TESTED_PLAYWRIGHT}.")
