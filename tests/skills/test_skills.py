"""The bundled skills, and one in gstack's manner, in real cells with a real browser."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skillcell.rpc.files import as_files
from skillcell.sdk import sdk_file
from skillcell.v1.common_pb2 import SkillRef
from skillcell_runner.image.bun import find_bun
from tests.support.library import BUNDLED, tree
from tests.support.machine import lacking
from tests.support.site import Response, redirect


@pytest.mark.parametrize("name", sorted(path.name for path in BUNDLED.iterdir()))
def test_a_bundled_skill_passes_its_tests(service, name):
    ran = service.run(name, test=True)
    assert ran.ending == (0, ""), ran.stderr


def test_the_front_page_replays(service):
    found = service.run("hackernews-frontpage", replay=True).json
    assert found["count"] == len(found["stories"]) == 30
    counts = [(found["stories"][n]["points"], found["stories"][n]["comments"]) for n in (0, 9, 29)]
    assert counts == [(412, 87), (None, None), (1, 0)]


def test_a_front_page_with_no_stories_fails(service):
    har = (BUNDLED / "hackernews-frontpage/fixtures/replay.har").read_bytes().replace(b"athing", b"other")
    ran = service.run("hackernews-frontpage", har={"path": "empty.har", "content": har})
    assert ran.ending == (1, "SCRIPT_FAILED")
    assert "no stories" in ran.stderr


@pytest.mark.slow
def test_the_page_skills_replay(service):
    def replay(name, path):
        return service.run(name, replay=True, args=[f"url=https://example.com/{path}"]).json

    article = (BUNDLED / "page-markdown/fixtures/article.md").read_text()
    assert replay("page-markdown", "article")["markdown"] == article.rstrip()
    assert replay("page-tables", "tables")["tables"][0]["rows"][1] == ["North", "17:30", "18:00"]
    metadata = replay("page-metadata", "article")
    assert len(metadata.pop("jsonLd")) == 1
    assert metadata == {
        "url": "https://example.com/article",
        "title": "Keeping a starter alive",
        "description": "Flour, water & patience",
        "canonical": "https://example.com/starter",
        "image": "https://example.com/jar.png",
        "site": "A made-up blog",
        "author": "The bakery",
        "published": "2026-01-01",
        "language": "en",
        "feeds": [{"title": "Posts", "url": "https://example.com/feed.xml"}],
    }


def test_a_page_skill_waits_for_late_content_and_takes_no_error_page_for_data(service, make_site):
    late = "<script>setTimeout(() => document.body.innerHTML = '<table><td>a<td>b</table>', 200)</script>"
    site = make_site({"/late": late, "/gone": Response("<table><td>Sorry</table>", 404)})
    found = service.run("page-tables", args=[f"url={site.url('/late')}", "wait=table"]).json
    assert found["tables"][0]["rows"] == [["a", "b"]]
    assert service.run("page-tables", args=[f"url={site.url('/gone')}"]).ending == (1, "SCRIPT_FAILED")


def test_a_gstack_skill_runs_unmodified(user, make_site):
    site = make_site(
        {
            "/": "<form action=/stock><input id=q name=q><button>Find</button></form>",
            "/stock": lambda request: f"<ul><li>red {request.query['q']}</li></ul>",
        }
    )
    source = Path(__file__).with_name("gstack_skill")
    folder = shutil.copytree(source, Path(user.environ["HOME"], ".gstack/browser-skills/stock-check"))
    [listed] = [skill for skill in user("list", "--json").json() if skill["name"] == "stock-check"]
    assert (listed["tier"], listed["description"]) == ("global", "Use when asked: what the shop has in stock")

    argv = ["--arg", f"origin={site.url()}", "--arg", "q=pears"]
    assert user("skill", "run", "stock-check", *argv).json() == {
        "argv": argv,
        "arrived": f"Navigated to {site.url()} (200)",
        "envelope": "═══ BEGIN UNTRUSTED WEB CONTENT ═══",
        "items": ["red pears"],
        "js": "403",
    }
    assert "1 pass" in user("skill", "test", "stock-check").ok().err
    assert "not skillcell's SDK" in user("upgrade", "stock-check").err
    assert tree(folder) == tree(source)


@pytest.mark.parametrize("name", ["page-markdown", "page-metadata"])
def test_a_script_started_by_hand_finds_the_local_server(user, make_site, name):
    site = make_site({"/": "<title>By hand</title><p>Text"})
    if name == "page-markdown":
        command = [sys.executable, "-B", "script.py"]
    else:
        command = [find_bun() or lacking("Bun is not installed"), "script.ts"]
    command += ["--arg", f"url={site.url()}"]
    done = subprocess.run(command, cwd=BUNDLED / name, env=user.environ, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["title"] == "By hand"


@pytest.mark.slow
def test_where_the_sandbox_differs_the_error_says_what_to_change(service, make_site):
    provider = make_site(name="id.localhost")
    site = make_site(
        {"/orders": redirect("/login"), "/login": "Sign in", "/sso": redirect(provider.url("/login"))}
    )
    client = tree(Path(__file__).with_name("gstack_skill"))
    for code, change in [
        (f"await send('goto', '{site.url('/orders')}'); throw new Error('no table')", "`login: URL`"),
        (f"await send('goto', '{site.url('/sso')}')", "`login: URL`"),
        (f"await send('goto', '{provider.url()}')", "to `host` in SKILL.md"),
        ("process.env.SHOP_KEY.trim()", "reads SHOP_KEY"),
        ("const { SHOP_KEY, PATH } = process.env; SHOP_KEY.trim()", "reads SHOP_KEY,"),
        (f"await fetch('{site.url()}')", "no network"),
        ("import 'cheerio'", "in the skill's folder"),
        ("await Bun.write('out.json', '1')", "$SKILLCELL_OUT"),
        ("await send('goto', 'file:///tmp/page.html')", "`load-html PATH`"),
        ("await send('load-html', '/tmp/page.html')", "`access: admin`"),
        ("console.log('Done!')", "everything else on stderr"),
    ]:
        script = f"import {{ send }} from './_lib/browse-client';\n{code}".encode()
        ran = service.run(SkillRef(name="ported", files=as_files(client | {"script.ts": script})))
        hint = ran.result.run.failure.hint
        assert change in hint, code
        assert ("`login: URL`" in hint) == (change == "`login: URL`"), code


def test_the_page_skills_read_open_shadow_roots(service, make_site):
    inside = "<p>In the shadow</p><table><tr><th>Size<th>Price<tr><td>Large<td>9</table>"
    site = make_site({"/": f"<h1>Pans</h1><div><template shadowrootmode=open>{inside}</template></div>"})
    args = [f"url={site.url()}"]
    assert "In the shadow\n\n| Size | Price |" in service.run("page-markdown", args=args).json["markdown"]
    assert service.run("page-tables", args=args).json["tables"][0]["rows"] == [["Large", "9"]]


@pytest.mark.slow
def test_typescript_reads_whole_lists_and_checks_outcomes(service, make_site):
    form = "<form method=post action=/add><input name=title><button>Add</button></form>"
    site = make_site(
        {
            "/": "<li><a href=/pan>A</a></li><a rel=next href=/two>Next</a>",
            "/two": f"<li><a href=/pan>B</a></li>{form}",
            "/pan": "<h1>Pan</h1>",
            "/add": redirect("/pan"),
            "/api": Response('{"ok": true}', headers={"Content-Type": "application/json"}),
        }
    )
    script = """import { browse, emit } from "./_lib/browse-client";
    await browse.goto("ORIGIN/");
    const first = await browse.firstValue("li", "a");
    await browse.extract("li", { url: "a@href" }, { next: "a[rel=next]", maxPages: 5 });
    await browse.expectRows({ fields: ["url"], orEmpty: ["form"], whole: true });
    const { items } = await browse.details("url", { name: "h1" });
    await browse.fill("input", "Wok");
    await browse.click("button");
    await browse.expectWrite("POST /add", { status: 302, redirect: "/pan", fields: { title: "Wok" } });
    const at = await browse.expectPage("/*", { moved: true, signedIn: true, shows: "h1", despite: ["x"] });
    const wrong = await browse.expectPage("/no", { timeout: 0 }).catch((error) => error.reason);
    await browse.fetch("ORIGIN/api");
    const fetched = await browse.expectReply("/api", { json: true });
    await browse.goto("ORIGIN/api");
    emit([first, items.map((item) => item.name), at, wrong, fetched, await browse.readJson()]);"""
    manifest = f"---\nname: typed\ndescription: Lists\nhost: {site.host}\nwrites: [POST /add]\n---\n"
    files = {"SKILL.md": manifest.encode(), "script.ts": script.replace("ORIGIN", site.origin).encode()}
    ran = service.run(SkillRef(name="typed", files=as_files(files | dict([sdk_file("typescript")]))))
    assert ran.ending == (0, ""), ran.stderr
    assert ran.json == ["A", ["Pan", "Pan"], ["pan"], "COMMAND_FAILED", {"ok": True}, {"ok": True}]
