"""The README's and the tutorial's commands, run as they are printed, against local sites."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from benchmarks.ports import reserve_port
from tests.support.cli import COMMAND, Terminal, cli_for

ROOT = Path(__file__).parents[3]

pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


def type_in(cli, commands):
    """What a person sees who types these into one shell, and says yes to each question."""
    script = f"""
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
skillcell() {{ {shlex.join(COMMAND)} "$@"; }}
{commands}
echo THE END >&2
"""
    cli = cli.using(PATH=f"{Path(sys.executable).parent}:{cli.environ['PATH']}")
    with Terminal(cli, ["-e", "-c", script], stdout_too=False, program=["/bin/bash"]) as terminal:
        while terminal.expect(r"(?i)\[y/n\]|THE END")[0] != "THE END":
            terminal.type("y\n")
        return terminal.finish().ok().out


@pytest.fixture
def newcomer(make_service, tmp_path):
    """No server runs yet, and it allows no private address."""
    cli = cli_for(make_service(start=False), tmp_path).using(SKILLCELL_ALLOW_PRIVATE=None)
    yield cli
    cli.as_person("stop")


def test_the_tutorial(newcomer):
    commands = "".join(blocks("docs/tutorial.md", "sh")).replace("8000", str(reserve_port()))
    printed = "".join(type_in(newcomer, commands).split())
    scaffold, mine = ("".join(block.split()) for block in blocks("docs/tutorial.md", "json"))
    assert (printed.count(scaffold), printed.count(mine)) == (1, 3)


def test_the_readme_saves_a_browse_as_a_skill(newcomer, make_site):
    site = make_site({"/": "<a href=/more>More information</a>"})
    [commands] = [block for block in blocks("README.md", "sh") if "skillify" in block]
    commands = commands.replace("https://example.com/", site.url()).replace("example.com", site.host)
    printed = type_in(newcomer.using(SKILLCELL_ALLOW_PRIVATE="127.0.0.0/8"), commands)
    assert printed.count("More information") == 2, "once from the browse, and once from the skill"
