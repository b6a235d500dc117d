"""skillify leaves the browser out when the recording proves that it can."""

import pytest

from tests.server.authoring.agents import CliAgent
from tests.server.authoring.sites import Books, Catalogue
from tests.support.site import Response, redirect

SCRIPT = "<script src=/app.js></script>"
pytestmark = pytest.mark.slow


def save(cli, name, *flags):
    said = cli.as_person("skillify", name, *flags, "--project", "--yes").ok().err
    has_none = "\nbrowser: false\n" in (cli.cwd / f".skillcell/skills/{name}/SKILL.md").read_text()
    assert has_none == ("starts no browser" in said)
    return has_none


def test_a_search_is_sent_over_http_and_fails_once_the_site_needs_scripts(cli, make_site):
    books = Books()
    site, agent = make_site(books.pages), CliAgent(cli)
    agent.open(site.host)
    agent.browse("goto", site.url("/"))
    agent.browse("fill", agent.ref("textbox", "Title"), "dune")
    agent.browse("click", agent.ref("button", "Find"))
    agent.browse("extract", "article", "title=h2")
    assert save(cli, "books", "--param=query=dune")
    assert not save(cli, "kept", "--param=query=dune", "--browser")

    assert agent.run("books", query="r & p")["items"] == [{"title": "War & Peace"}]
    assert "skillcell" in site.hits("/search")[-1].headers["User-Agent"]
    assert agent.run("books", query="none")["items"] == []

    draw = "<script>document.write('<article><h2>Drawn</h2></article>')</script>"
    site.pages["/search"] = lambda request: books.search(request) + draw
    failed = cli("run", "books")
    assert (failed.code, failed.out) == (1, "") and "needs a browser" in failed.err
    manifest = cli.cwd / ".skillcell/skills/books/SKILL.md"
    manifest.write_text(manifest.read_text().replace("browser: false\n", ""))
    assert agent.run("books")["items"][-1] == {"title": "Drawn"}


def test_on_a_site_with_scripts_only_a_person_takes_the_browser_away(cli, make_site):
    shop, code = Catalogue(), Response("", headers={"Content-Type": "text/javascript"})
    site = make_site({"/list": lambda request: shop.page(request) + SCRIPT, "/app.js": code})
    agent = CliAgent(cli)
    agent.open(site.host)
    agent.browse("goto", site.url("/list"))
    agent.browse("extract", "li.product", "name=a", "price=.price")
    assert not save(cli, "pans")
    code.body = "document.querySelector('ul').append(document.querySelector('li').cloneNode(true))"
    assert agent.run("pans")["count"] == 3

    code.body, manifest = "", cli.cwd / ".skillcell/skills/pans/SKILL.md"
    manifest.write_text(manifest.read_text().replace("---\n", "---\nbrowser: false\n", 1))
    assert agent.run("pans")["count"] == 2
    listing = site.pages["/list"]
    for page, code_of_check in ((Response("busy", 503), 4), (redirect("/login"), 3), (listing, 0)):
        site.pages |= {"/list": page, "/login": "Sign in"}
        assert cli("check", "pans").code == code_of_check

    row = shop.row
    shop.row = row.replace("{price}", "")
    code.body = "document.querySelectorAll('.price').forEach((one, n) => (one.textContent = `${n + 1}.50`))"
    failed = cli("run", "pans")
    assert (failed.code, failed.out) == (1, "") and "scripts may fill that in" in failed.err
    repaired = cli.as_person("repair", "pans", "--yes")
    assert repaired.code == 1 and "only in a browser" in repaired.out + repaired.err
    agent.browse("reload")
    agent.browse("extract", "li.product", "name=a", "price=.price")
    assert not save(cli, "drawn")

    shop.row, code.body = row.replace('"price"', '"cost"'), ""
    cli.as_person("repair", "pans", "--yes").ok()
    assert agent.run("pans")["items"][0] == {"name": "Pan 1", "price": "1.50"}
