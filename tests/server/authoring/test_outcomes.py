"""A saved skill is right, or it fails and says what the site said."""

import json
from base64 import b64encode
from html import escape

import pytest

from tests.server.authoring.agents import CliAgent
from tests.server.authoring.saving import as_json, fails, run, script
from tests.server.authoring.sites import PASSWORD
from tests.support.site import Response, redirect

pytestmark = pytest.mark.slow

FORM = (
    '<form method="post" action="/new"><label>Title <input name="title"></label><button>Save</button></form>'
)


@pytest.mark.parametrize("kind", ["redirect", "back", "200"])
def test_a_rejected_form(cli, make_site, save, kind):
    titles, flash = [], []

    def post(request):
        if request.method == "GET":
            return (flash.pop() if flash else "") + FORM
        if taken := request.form["title"] in titles:
            flash.append('<p class="flash ruim">Esse nome existe</p>')
        else:
            titles.append(request.form["title"])
            flash.extend(['<p class="flash bom">Pronto</p>'] if kind == "back" else [])
        if kind == "back":
            return redirect("/new")
        if taken:
            return flash.pop() + FORM
        return redirect(f"/notes/{len(titles)}") if kind == "redirect" else "<p>Pronto</p>"

    site = make_site({"/new": post, "/notes/1": "One", "/notes/2": "Two"})
    save(site, [("goto", site.url("/new")), ("fill", "input", "First"), ("click", "button")], "title=First")
    manifest = (cli.cwd / ".skillcell/skills/made/SKILL.md").read_text()
    assert "writes:\n  - POST /new\n" in manifest
    assert run(cli).code == 2
    assert run(cli, title="Second & last").json() == {"done": True}
    fails(run(cli, title="First"), "click button", "Esse nome existe")
    assert titles == ["First", "Second & last"]


def test_a_late_write_that_is_turned_down_lacks_its_text_or_is_never_sent(cli, make_site, save):
    page = """<textarea></textarea><button onclick="setTimeout(send, 1800)">Save</button><script>
      function send() { const text = document.querySelector("textarea").value
        if (text == "never") return
        const body = JSON.stringify({blocks: text == "lost" ? [] : text.split("\\n").map(l => ({text: l}))})
        fetch("/api", {method: "PUT", body: JSON.stringify({body})}) }</script>"""
    kept = []

    def api(request):
        if b"rude" in request.body:
            return as_json({"saved": False, "why": "Mind your words"})
        kept.append(request.body)
        return as_json({"saved": True})

    site = make_site({"/": page, "/api": api})
    steps = [("goto", site.url()), ("fill", "textarea", "Hello"), ("click", "button")]
    agent = CliAgent(cli)
    agent.open(site.host)
    for step in steps:
        agent.browse(*step)
    cli("browse", "expect-write", "PUT /api", "--text", "Hello").ok()
    cli.as_person("skillify", "made", "--param=text=Hello", "--project", "--yes").ok()
    agent.close()
    script = cli.cwd / ".skillcell/skills/made/script.py"
    script.write_text(script.read_text().replace('"PUT /api",', '"PUT /api", timeout=4000,'))
    assert run(cli, text='Two "é"\nlines').json() == {"done": True}
    assert len(kept) == 2
    fails(run(cli, text="rude"), "Mind your words")
    fails(run(cli, text="lost"), "was sent without")
    fails(run(cli, text="never"), "did not send PUT /api")


def test_a_sign_in_by_json(cli, make_site, save):
    page = """<div id="in"><input type="password"><button onclick="enter()">Go</button></div><ul></ul><script>
      async function enter() { const pw = document.querySelector("input").value
        const reply = await (await fetch("/session", {method: "POST", body: JSON.stringify({pw})})).json()
        if (reply.user) document.body.innerHTML = "<ul><li>A<li>B</ul>" }</script>"""
    right = [PASSWORD]

    def session(request):
        return as_json({"user": "ana"} if json.loads(request.body)["pw"] in right else {"message": "Wrong!"})

    site = make_site({"/": page, "/session": session})
    steps = [("goto", site.url()), ("fill", "input", PASSWORD), ("click", "button"), ("extract", "li", "n=")]
    save(site, steps)
    with cli.terminal("secret", "set", "made-password", "--host", site.host) as terminal:
        terminal.expect(": $")
        terminal.type(f"{PASSWORD}\n")
        terminal.finish().ok()
    assert run(cli).json()["count"] == 2
    right.clear()
    fails(run(cli), "Wrong!", code=3)


class People:
    def __init__(self):
        self.names = dict(enumerate(["Ana", "Rui", "Bia", "Ivo", "Eva"], 11))
        self.pages = {"/list": self.list, **{f"/people/{n}": self.person for n in range(10, 20)}}
        self.pages["/people.json"] = lambda r: as_json({"people": [self.names[int(r.query["id"])]]})

    def list(self, request):
        page, asked = int(request.query.get("page", 1)), request.query.get("q", "")
        found = [(n, name) for n, name in sorted(self.names.items()) if asked in name]
        rows = "".join(f'<li><a href="/people/{n}">{name}</a>' for n, name in found[2 * page - 2 : 2 * page])
        more = f'<p><a href="/list?page={page + 1}">Next</a>' if found[2 * page :] else ""
        return f'<form><input name="q" value="{escape(asked)}"></form><ul id="people">{rows}</ul>{more}'

    def person(self, request):
        name = self.names.get(int(request.path.rpartition("/")[2]))
        return f"<h1>{name}</h1><i>{name}@example.com</i>" if name else "<h1>No such person</h1>"


def test_an_empty_search_is_right_but_a_wrong_page_or_a_part_is_not(cli, make_site, save):
    site = make_site(People().pages)
    save(site, [("goto", site.url("/list?q=v")), ("extract", "li", "name=a")], "q=v")
    assert run(cli, q="zzz").json() == {"items": [], "count": 0}
    fails(run(cli, q=""), "the list goes on", "next=")
    site.pages["/list"] = "<p>Back soon</p>"
    fails(run(cli, q="v"), "Back soon")


def test_a_record_that_does_not_exist(cli, make_site, save):
    site = make_site(People().pages)
    save(site, [("goto", site.url("/people/11")), ("extract", "body", "name=h1", "mail=i")], "id=11")
    assert run(cli, id=12).json()["items"][0]["name"] == "Rui"
    fails(run(cli, id=19), "No such person")
    fails(run(cli, id=99), "answered 404")


@pytest.mark.parametrize("way", ["click", "goto", "extract"])
def test_the_first_row_is_not_frozen(cli, make_site, save, way):
    people = People()
    site = make_site(people.pages)
    opening = {
        "click": [("click", ("link", "Ana"))],
        "goto": [("links",), ("goto", site.url("/people/11"))],
        "extract": [("extract", "li", "url=a@href"), ("goto", site.url("/people/11"))],
    }
    save(site, [("goto", site.url("/list")), *opening[way], ("extract", "body", "name=h1")])
    people.names[10] = "Zoe"
    assert run(cli).json()["items"] == [{"name": "Zoe"}]


def test_pages_read_by_hand_become_the_whole_list(cli, make_site, save):
    people = People()
    site = make_site(people.pages)
    page = [("extract", "li", "name=a", "url=a@href"), ("click", ("link", "Next"))]
    save(site, [("goto", site.url("/list")), *page, *page, page[0]])
    people.names |= {16: "Gil", 17: "Lia"}
    assert [item["name"] for item in run(cli).json()["items"]] == list(people.names.values())
    people.names = {11: "Ana"}
    assert run(cli).json()["count"] == 1


def test_next_and_details_are_kept_and_a_first_page_is_named(cli, make_site, save):
    people = People()
    site = make_site(people.pages)
    rows = ("extract", "li", "names=all:a", "url=a@href")
    save(site, [("goto", site.url("/list")), (*rows, "--next", "text=Next"), ("details", "url", "mail=i")])
    people.names[16] = "Gil"
    last = {"names": ["Gil"], "url": site.url("/people/16"), "mail": "Gil@example.com"}
    assert run(cli).json()["items"][5:] == [last]
    fails(cli("skillify", "made", "--project"), "exists", code=2)
    cli.as_person("rm", "made").ok()
    assert "reads only this one" in save(site, [("goto", site.url("/list")), rows])
    assert "the list goes on" in run(cli).ok().err


@pytest.mark.parametrize("scripts", ["", "<script>document.querySelector('ul').append(row.content)</script>"])
def test_a_record_whose_lines_have_shifted(cli, make_site, save, scripts):
    usual, shifted = "<dl><dt>Price<dd>30</dl>", "<dl><dt>Weight<dd>2<dt>Price<dd>80</dl>"
    listing = "<ul><li><a href=/wok>Wok</a></ul><template id=row><li><a href=/pot>Pot</a></template>"
    listing = listing.replace("</ul>", "<li><a href=/pan>Pan</a></ul>") + scripts
    site = make_site({"/": listing, "/wok": usual, "/pan": usual, "/pot": usual})
    steps = [
        ("goto", site.url()),
        ("extract", "li", "url=a@href"),
        ("details", "url", "price=dd:nth-of-type(1)"),
    ]
    assert "by position" not in save(site, steps)
    assert ("over_http" in script(cli)) != bool(scripts)
    assert {item["price"] for item in run(cli).json()["items"]} == {"30"}
    site.pages["/pan"] = shifted
    fails(run(cli), "/pan", 'the field price stands under "Weight", not "Price"')
    cli.as_person("rm", "made").ok()
    assert 'stood under both "Price" and "Weight"' in save(site, steps)


@pytest.mark.parametrize("command", ["goto", "fetch"])
def test_json_is_the_output(cli, make_site, save, command):
    site = make_site(People().pages)
    save(site, [(command, site.url("/people.json?id=11"))], "id=11")
    assert run(cli, id=12).json() == {"people": ["Rui"]}
    site.pages["/people.json"] = as_json({"error": "Slow down"})
    assert run(cli, id=12).code == 1


def test_a_generated_id_and_any_file_name(cli, make_site, save):
    sent = []

    def post(request):
        sent.append(request.body)
        return redirect(f"/files/{len(sent)}")

    form = '<form method="post" action="/up" enctype="multipart/form-data"><input type="file" name="f">'
    pages = {"/": f"{form}<button>Save</button></form>", "/up": post, "/files/1": "Kept", "/files/2": "Kept"}
    site = make_site(pages | {f"/files/{n}/info": f"<p>File {n}</p>" for n in (1, 2)})
    for name in ("a.txt", "my b.csv"):
        (cli.cwd / name).write_text(f"inside {name}")
    steps = [("upload", "input", "a.txt"), ("click", "button"), ("goto", site.url("/files/1/info"))]
    save(site, [("goto", site.url()), *steps, ("extract", "p", "text=")])
    fails(run(cli), "--input")
    assert run(cli, "--input", "my b.csv").json()["items"] == [{"text": "File 2"}]
    assert b"inside my b.csv" in sent[1]


def test_a_password_in_a_url_and_a_scrolled_list(cli, make_site, save):
    count, right = [6], [f"Basic {b64encode(f'ana:{PASSWORD}'.encode()).decode()}"]
    page = """<style>li {height: 500px}</style><ul id=list><li>0<li>1</ul><p id=end>.</p><script>
      new IntersectionObserver(async ([{isIntersecting}]) => isIntersecting && list.insertAdjacentHTML(
        "beforeend", await (await fetch("/rows?from=" + list.children.length)).text())
      ).observe(end)</script>"""

    def home(request):
        asks = Response("Who?", 401, {"WWW-Authenticate": 'Basic realm="x"'})
        return page if request.headers["Authorization"] in right else asks

    def rows(request):
        return "".join(f"<li>{n}" for n in range(int(request.query["from"]), count[0])[:2])

    site = make_site({"/": home, "/rows": rows})
    url = site.url().replace("//", f"//ana:{PASSWORD}@")
    said = save(site, [("goto", url), ("extract", "li", "n=", "--scroll")])
    assert "secret set made-http-password" in said
    files = (cli.cwd / ".skillcell/skills/made").rglob("*.*")
    assert [one for one in files if PASSWORD.encode() in one.read_bytes()] == []
    with cli.terminal("secret", "set", "made-http-password", "--host", site.host) as terminal:
        terminal.expect(": $")
        terminal.type(f"{PASSWORD}\n")
        terminal.finish().ok()
    count[0] = 9
    assert [item["n"] for item in run(cli).json()["items"]] == list("012345678")
    right.clear()
    fails(run(cli), "401")


@pytest.mark.parametrize("style", ["turbo", "htmx"])
def test_a_form_that_a_script_sends_and_swaps(cli, make_site, save, style):
    script = """<script>addEventListener("submit", async (e) => { e.preventDefault()
      const reply = await fetch("/new", {method: "POST", body: new URLSearchParams(new FormData(e.target))})
      document.body.innerHTML = await reply.text()
      if (reply.redirected) history.pushState(0, "", reply.url) })</script>"""
    titles = []

    def post(request):
        if request.method == "GET":
            return script + FORM
        if request.form["title"] in titles:
            return Response(f"<p>Title has already been taken</p>{FORM}", 422 if style == "turbo" else 200)
        titles.append(request.form["title"])
        return redirect(f"/notes/{len(titles)}", 303) if style == "turbo" else f"<p>{titles[-1]}</p>{FORM}"

    site = make_site({"/new": post, "/notes/1": "One", "/notes/2": "Two"})
    save(site, [("goto", site.url("/new")), ("fill", "input", "First"), ("click", "button")], "title=First")
    assert run(cli, title="Second").json() == {"done": True}
    fails(run(cli, title="First"), "already been taken")
