"""A newcomer's usual slips each get the advice that fits."""

from tests.support.cli import write_skill
from tests.support.service import skill


def test_another_tools_verb_leads_to_ours(cli):
    assert "`skillcell list`" in cli("ls").err


def test_a_browser_command_explains_itself(cli):
    assert (
        cli("browse", "extract", "--help").ok().out.startswith("usage: skillcell browse extract ROW_SELECTOR")
    )


def test_an_agents_token_at_a_terminal_is_named(cli, service):
    done = cli.as_person("console", "--no-open", SKILLCELL_TOKEN=service.token())
    assert done.code == 3
    assert "Unset SKILLCELL_TOKEN" in done.err


def test_a_folder_made_by_hand_gets_the_sdk(cli):
    folder = cli.cwd / "mine"
    folder.mkdir()
    (folder / "SKILL.md").write_text("---\nhost: example.com\n---\n")
    (folder / "script.py").write_text("from _lib.browse_client import emit\nemit(42)")
    assert "`skillcell upgrade ./mine`" in cli("run", "./mine").err
    cli("upgrade", "./mine").ok()
    assert cli("run", "./mine").json() == 42


def test_a_missing_library_or_a_debugger_gets_its_own_hint(service):
    for code, hint in [
        ("import playwright.sync_api", "SDK's `browse`"),
        ("import requests", "`browse.fetch`"),
        ("from bs4 import BeautifulSoup", "selectolax"),
        ("breakpoint()\nprint(1)", "by hand"),
    ]:
        assert hint in service.run(skill(code)).result.run.failure.hint, code


def test_a_stray_print_is_shown_to_the_caller_and_not_stored(cli):
    done = cli("run", write_skill(cli, "print('got here')\nprint(1)"))
    assert done.code == 1
    assert "printed this on stdout: got here" in done.err
    assert "got here" not in cli("logs").ok().out
