import re
from pathlib import Path, PurePosixPath

import pytest

from skillcell.rpc.browses import path_asked_for, paths_read
from tests.support.cli import write_skill
from tests.support.site import Response

PAGE = """<ul><li><a href=/a>Kettle</a><li><a href=/b>Mug</a></ul>
<form method=post action=/sent enctype=multipart/form-data>
<input name=q aria-label=Query><input type=file name=f><button>Go</button></form>"""


@pytest.fixture
def cli(cli, service, tmp_path):
    """A subject of its own, so that no other test's browse is in its slot."""
    cli = cli.using(SKILLCELL_TOKEN=service.issue().token, TMPDIR=tmp_path)
    yield cli
    for browse in cli("browse", "list", "--json").json():
        cli("browse", "close", browse["id"]).ok()


@pytest.mark.slow
def test_from_open_to_close(cli, make_site):
    report = Response("a,b", headers={"Content-Disposition": "attachment; filename=notes.txt"})
    site = make_site({"/": PAGE, "/sent": "thanks", "/notes.txt": report})
    write_skill(cli, "", name="local-prices")
    (cli.cwd / "notes.txt").write_text("my notes")

    cli("browse", "open", "--host", site.host, "--intent", "look around").ok()
    assert "local-prices" in cli("browse", "goto", site.url()).ok().err
    snapshot = cli("browse", "snapshot", "-i").ok().out
    assert "UNTRUSTED" in snapshot
    items = cli("browse", "--bare", "extract", "li", "name=a").json()["items"]
    assert items == [{"name": "Kettle"}, {"name": "Mug"}]

    cli("browse", "screenshot", "shots/page.png").ok()
    assert (cli.cwd / "shots/page.png").read_bytes().startswith(b"\x89PNG")
    (downloaded,) = cli("browse", "--json", "download", site.url("/notes.txt")).json()["files"]
    assert Path(downloaded).read_text() == "a,b"

    cli("browse", "fill", re.search(r'(@e\d+) \[textbox\] "Query"', snapshot)[1], "--help").ok()
    cli("browse", "upload", "[name=f]", cli.cwd / "notes.txt").ok()
    cli("browse", "click", "button").ok()
    (sent,) = site.hits("/sent")
    assert b"--help" in sent.body
    assert b"my notes" in sent.body
    cli("browse", "close").ok()
    assert cli("browse", "url").code == 2


def test_with_two_open_a_command_must_name_its_own(cli, make_site):
    site = make_site({"/": PAGE})
    reader = cli("browse", "open", "--read-only").ok().out.strip()
    cli("browse", "open").ok()
    assert cli("browse", "goto", site.url()).code == 2
    cli("browse", "--id", reader, "goto", site.url()).ok()
    assert cli("browse", "--id", reader, "click", "button").code == 3
    assert "Pass it to `skillcell browse open`" in cli("browse", "--read-only", "click", "button").err
    assert not site.hits("/sent")


def test_each_step_is_asked_at_the_terminal(cli, service, make_site):
    site = make_site({"/": PAGE, "/sent": "thanks"})
    person = cli.using(SKILLCELL_TOKEN=None)
    browse = person("browse", "open", "--confirm-each", "--json").json()["id"]
    person("browse", "--id", browse, "goto", site.url()).ok()
    with person.terminal("browse", "--id", browse, "click", "button") as terminal:
        terminal.expect(r"Allow it\? \[yes/NO\]")
        assert not site.hits("/sent")
        terminal.type("ok\n")
        terminal.finish().ok()
    person("browse", "close", browse).ok()
    assert len(site.hits("/sent")) == 1


def test_which_arguments_are_files():
    assert paths_read("upload", ["#f", "a", "b/c"]) == ["a", "b/c"]
    assert paths_read("load-html", ["--wait-until", "load", "--from-file", "p.json"]) == ["p.json"]
    assert paths_read("fill", ["#f", "/etc/passwd"]) == []
    assert path_asked_for("a.csv", "download", ["--navigate", "/files/a.csv"]) is None
    assert path_asked_for("a.csv", "download", ["/files/a.csv", "out/a.csv"]) == PurePosixPath("out/a.csv")
    assert path_asked_for("1.png", "scrape", ["images", "--dir", "pics"]) == PurePosixPath("pics/1.png")
