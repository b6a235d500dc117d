"""`trust` offers the guard, and only a person or `--guard` takes it."""

import pytest


@pytest.mark.slow
def test_the_guard_is_the_default_answer_and_never_comes_with_yes(cli):
    folder = cli.cwd / "older"
    folder.mkdir()
    (folder / "SKILL.md").write_text("---\nhost: older.example\n---\n")
    (folder / "script.py").write_text("print(1)")

    def sends():
        return cli("show", "./older").ok().err

    def trust(*flags):
        with cli.terminal("trust", "./older", *flags) as terminal:
            terminal.finish().ok()

    trust("--yes")
    assert "may send anything" in sends()
    with cli.terminal("trust", "./older") as terminal:
        terminal.expect(r"(?s)sends: +may send anything.*\[Y/n\] ")
        terminal.type("\n")
        terminal.finish().ok()
    trust("--revoke")
    trust("--yes")
    assert "may send nothing" in sends()
    trust("--no-guard", "--yes")
    assert "may send anything" in sends()
