"""A held write, answered at the terminal or from elsewhere. The site counts what it really received."""

import re

import pytest

from tests.support.cli import finish, read_until, write_skill

PAGE = """<input id=title><button id=go onclick="keep('edit')">Keep</button>
<button id=other onclick="keep('move')">Other</button>
<script>keep = action => fetch('/app?draft=private-query', {
  method: 'POST', body: new URLSearchParams({action, title: title.value, long: 'x'.repeat(500)})
}).catch(() => null)</script>"""


@pytest.fixture
def app(make_site):
    return make_site({"/": PAGE, "/app": "kept"})


@pytest.fixture
def editor(cli, app):
    script = f"""
        do("goto", "{app.url()}")
        do("fill", "#title", "Hello\\x1b[2J")
        do("click", ARGS.get("button", "#go"))
        print("{{}}")
    """
    return write_skill(cli, script, front="writes: []")


@pytest.mark.slow
def test_a_person_sees_the_fields_and_always_covers_only_that_action(cli, app, editor):
    with cli.terminal("run", editor) as terminal:
        terminal.expect(
            r'(?s)POST \S+/app\s.*\?draft = "private-query".*title = "Hello.*300 more char.*always/block'
        )
        assert not app.hits("/app")
        terminal.type("always\n")
        done = terminal.finish().ok()
    assert "\x1b" not in done.err
    cli("run", editor, "--unattended").ok()
    assert re.search(r"sent \(granted\).* POST \S+/app\n", cli("logs", editor).ok().out)

    moved = cli("run", editor, "--unattended", "--arg", "button=#other")
    assert moved.code == 3
    assert re.search(r"- POST \S*/app action=move", moved.err)
    assert [hit.form["action"] for hit in app.hits("/app")] == ["edit", "edit"]
    assert "private-query" not in moved.err + cli("logs", "--json").ok().out


def test_an_agent_cannot_answer_and_a_person_blocks_from_another_shell(cli, app, editor):
    process = cli.start("run", editor)
    request = read_until(process.stderr, r"skillcell approve (\w+)")[1]
    assert "x" * 500 in cli("approvals", request).ok().out
    assert re.search(r"outcome +waiting", cli("logs").ok().out)
    assert cli("approve", request, "--block").code == 3
    cli.as_person("approve", request, "--block").ok()
    finish(process).ok()
    assert not app.hits("/app")
    assert "not sent (blocked)" in cli("logs").ok().out


@pytest.mark.slow
def test_a_browse_may_use_an_endpoint_until_it_closes(cli, app):
    browse = cli("browse", "open", "--guard", LANG="pt_BR.UTF-8").ok().out.strip()
    cli("browse", "goto", app.url()).ok()
    with cli.terminal("browse", "click", "#go", LANG="pt_BR.UTF-8") as terminal:
        terminal.expect(r"(?s)quer enviar POST.*campos:.*sim/endereço/bloquear")
        terminal.type("endereço\n")
        terminal.finish().ok()
    cli("browse", "click", "#go").ok()
    assert len(app.hits("/app")) == 2
    assert browse in cli.as_person("grants").ok().out
    cli("browse", "close").ok()
    assert browse not in cli.as_person("grants").ok().out
    assert re.findall(r"sent \((\w+)\)", cli("logs", browse[:8]).ok().out) == ["approved", "granted"]
