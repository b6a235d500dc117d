"""OpenCLI commands of our own writing, imported through a real cell and run against a local site."""

import json

import pytest

from skillcell.v1.approval_pb2 import AnswerApprovalRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED, File
from skillcell.v1.profile_pb2 import ImportProfileRequest
from skillcell.v1.profile_pb2_grpc import ProfileServiceStub
from tests.support.adapters import begin_imported, command, imported, run_imported, write_project
from tests.support.site import Response, Site, redirect

FORM = """<input id=name><button id=go onclick="load()">Go</button><script>
const load = async () => {
  const reply = await (await fetch('/items?name=' + document.querySelector('#name').value)).json();
  document.body.insertAdjacentHTML('beforeend', `<p class=done>${reply.items.length} items`);
}</script>"""
ITEMS = {"items": [{"id": 1, "tags": ["a", "b"]}, {"id": 10, "tags": []}, {"id": 2, "tags": ["c"]}]}
HTML = (
    "<h2>A &amp; B</h2><p>Some <b>bold </b>a_b<br><a href='/x'>link</a></p><ol start=3><li>one<ul><li>in</ul>"
    "<li>two</ol><pre><code class=language-py>if a &lt; b:\n    go()</code></pre>"
    "<table><tr><th>k<th>v</tr><tr><td>1</td><td>x|y</td></tr></table>"
)
MARKDOWN = (
    "## A & B\n\nSome **bold** a\\_b\n[link](/x)\n\n3. one\n\n   - in\n4. two\n\n"
    "```py\nif a < b:\n    go()\n```\n\n| k | v |\n| --- | --- |\n| 1 | x\\|y |"
)


def sources(site):
    base, domain = site.origin, f"domain: '{site.host}:{site.port}'"
    http, page = f"{domain}, browser: false", f"{domain}, strategy: Strategy.COOKIE"
    public = f"{domain}, strategy: Strategy.PUBLIC, browser: true"
    return {
        "lib/get.js": f"export const get = (path, init) => fetch('{base}' + path, init);",
        "func.js": command(
            "func",
            f"""{http}, args: [{{name: 'limit', type: 'int', default: 2}}, {{name: 'by', choices: ['id']}}],
            func: async (args) => {{
              console.log('chatter');
              if (args.limit < 1) throw new ArgumentError('limit is too small', 'give 1 or more');
              const {{ items }} = await (await get('/items')).json();
              const moved = await new Promise((done) => https.get('{base}/short', done));
              return [items.slice(0, args.limit), moved.headers.location, htmlToMarkdown({json.dumps(HTML)})];
            }}""",
            """import https from 'node:https';
            import { ArgumentError } from '@jackwener/opencli/errors';
            import { htmlToMarkdown } from '@jackwener/opencli/utils';
            import { get } from './lib/get.js';""",
        ),
        "pipeline.js": command(
            "pipeline",
            f"""{http}, args: [{{name: 'path', default: 'item'}}], pipeline: [
              {{fetch: '{base}/items'}}, {{select: 'items'}}, {{filter: 'item.id > 1'}},
              {{fetch: {{url: '{base}/${{{{ args.path }}}}?id=${{{{ item.id }}}}'}}}}, {{sort: 'id'}},
              {{map: {{rank: '${{{{ index + 1 }}}}', name: '${{{{ item.name | upper }}}}!'}}}}]""",
        ),
        "post.js": command(
            "post",
            f"""{http}, func: async () =>
              (await get('/echo', {{ method: 'POST', body: process.env.WORDS }})).text()""",
            "import { get } from './lib/get.js';",
        ),
        "tab.js": command(
            "tab",
            f"{public}, func: (page) => page.evaluate('location.pathname')",
        ),
        "save.js": command(
            "save",
            f"""{http}, args: [{{name: 'to'}}],
            func: ({{ to }}) => (fs.writeFileSync(to, fs.readFileSync('given.txt')), {{ saved: to }})""",
            "import fs from 'node:fs';",
        ),
        "form.js": command(
            "form",
            f"""{public}, func: async (page) => {{
              await page.installInterceptor('/items');
              await page.goto('{base}/form');
              await page.typeText('#name', 'tea');
              await page.click('#go');
              await page.wait({{ selector: '.done' }});
              const text = await page.evaluate((css) => document.querySelector(css).textContent, '.done');
              return [text, await page.getInterceptedRequests()];
            }}""",
        ),
        "cookies.js": command(
            "cookies",
            f"""{page}, args: [{{name: 'leak'}}], func: async (page, args) => {{
              const cookies = await page.getCookies({{ url: '{base}' }});
              const csrf = cookies.find((c) => c.name === 'csrf');
              const session = cookies.find((c) => c.name === 'sid');
              console.error(JSON.stringify(cookies));
              if (args.leak) return page.evaluate(`fetch('/me?sid=${{session.value}}')`).catch(() => []);
              const Cookie = cookies.map((c) => c.name + '=' + c.value).join('; ');
              return (await fetch('{base}/me', {{ headers: {{ Cookie, 'X-Csrf': csrf.value }} }})).json();
            }}""",
        ),
        "program.js": command(
            "program", f"{http}, func: () => execSync('ls')", "import { execSync } from 'child_process';"
        ),
        "cdp.js": command("cdp", f"{page}, func: async (page) => {{ await page.cdp('Page.crash'); }}"),
        "step.js": command("step", f"{page}, pipeline: [{{tap: {{}}}}]"),
        "desktop.js": command("desktop", "domain: 'localhost', func: async () => []"),
        "exits.js": command("exits", http, "process.exit(0);"),
        "broken.js": command("broken", http, "import './missing.js';"),
    }


@pytest.fixture(scope="module")
def site():
    pages = {
        "/": "<p>Signed in",
        "/form": FORM,
        "/items": json.dumps(ITEMS),
        "/item": lambda r: json.dumps({"id": r.query["id"], "name": f"n{r.query['id']}"}),
        "/flaky": lambda r: Response("{}", 500 if r.query["id"] == "2" else 200),
        "/short": redirect("/items"),
        "/echo": lambda r: r.body,
        "/me": '{"name": "buyer"}',
    }
    with Site(pages, name="opencli.localhost") as site:
        yield site


@pytest.fixture(scope="module")
def shop(service, site, tmp_path_factory):
    return imported(write_project(tmp_path_factory.mktemp("opencli"), sources(site)), service)


def test_what_cannot_work_is_refused_by_name_and_the_rest_gets_the_least(shop, site):
    causes = {refusal.source.path: refusal.cause for refusal in shop.refusals}
    assert "missing.js" in causes.pop("broken.js")
    assert causes == {
        "program.js": "child_process.execSync starts a local program",
        "cdp.js": "page.cdp is not supported",
        "step.js": "the pipeline step tap is not supported",
        "desktop.js": "it drives a local program, not a website (domain: localhost)",
        "exits.js": "it does not load: it exits or hangs as it is loaded",
    }
    drafts = {skill.folder.name: skill.draft for skill in shop.skills}
    assert (drafts["shop-func"].access, drafts["shop-func"].fields) == ("read", {"browser": False})
    assert (drafts["shop-form"].access, drafts["shop-form"].fields) == ("script", {})
    assert drafts["shop-cookies"].fields == {"login": site.url()}
    assert [file.path for file in drafts["shop-func"].helpers] == ["lib/get.js"]


def test_a_function_and_a_pipeline_run_without_a_browser(service, shop, site):
    assert run_imported(service, shop, "shop-func").json == [ITEMS["items"][:2], site.url("/items"), MARKDOWN]
    rows = run_imported(service, shop, "shop-pipeline").json
    assert rows == [{"rank": 1, "name": "N2!"}, {"rank": 2, "name": "N10!"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("shop-func", "limit=0", "limit is too small (give 1 or more)"),
        ("shop-func", "by=price", "must be one of: id"),
        ("shop-func", "limt=1", "There is no argument limt"),
        ("shop-pipeline", "path=flaky", "HTTP 500"),
    ],
)
def test_a_failure_is_never_a_result(service, shop, name, argument, cause):
    ran = run_imported(service, shop, name, argument)
    assert (ran.result.exit_code, ran.result.output) == (1, "")
    assert cause in ran.stderr


@pytest.mark.slow
def test_a_post_is_held_and_carries_the_variables_that_were_given(service, shop, site):
    inputs = [File(path="variables.env", content=b'WORDS="--two words"\n')]
    ran = begin_imported(service, shop, "shop-post", inputs=inputs)
    (asked,) = ran.until(lambda ran: ran.said(EVENT_KIND_APPROVAL_REQUESTED)).said(
        EVENT_KIND_APPROVAL_REQUESTED
    )
    assert not site.hits("/echo")
    yes = AnswerApprovalRequest(id=asked.details["id"], approve=True)
    ApprovalServiceStub(service.channel).AnswerApproval(yes, metadata=service.operator())
    assert ran.finish().json == "--two words"


@pytest.mark.slow
def test_a_command_that_expects_an_open_tab_finds_one(service, shop, site):
    assert run_imported(service, shop, "shop-tab").json == "/"
    assert run_imported(service, shop, "shop-tab", f"start-url={site.url('/form')}").json == "/form"


@pytest.mark.slow
def test_a_saved_file_comes_back_or_the_run_fails(service, shop):
    inputs = [File(path="given.txt", content=b"text")]
    kept = run_imported(service, shop, "shop-save", "to=copy.txt", inputs=inputs)
    assert kept.json == {"saved": "copy.txt"}
    assert {path: content for (_, path), content in kept.files.items()} == {"copy.txt": b"text"}
    lost = run_imported(service, shop, "shop-save", "to=/tmp/copy.txt", inputs=inputs)
    assert lost.result.exit_code == 1
    assert "ends with the cell" in lost.stderr


@pytest.mark.slow
def test_calls_on_the_page_act_and_read(service, shop, site):
    assert run_imported(service, shop, "shop-form").json == ["3 items", [ITEMS]]
    assert site.hits("/items")[-1].query == {"name": "tea"}


@pytest.mark.slow
def test_cookies_go_back_to_the_site_and_an_http_only_value_is_never_shown(service, shop, site):
    jar = [
        {"name": "sid", "value": "hidden-value", "domain": site.host, "path": "/", "httpOnly": True},
        {"name": "csrf", "value": "open-value", "domain": site.host, "path": "/"},
    ]
    request = ImportProfileRequest(slot="opencli", file=File(content=json.dumps(jar).encode()))
    ProfileServiceStub(service.channel).ImportProfile(request, metadata=service.operator())

    ran = run_imported(service, shop, "shop-cookies", slot="opencli")
    assert ran.json == {"name": "buyer"}
    assert "open-value" in ran.stderr
    assert "hidden-value" not in ran.stderr
    leaked = run_imported(service, shop, "shop-cookies", "leak=yes", slot="opencli")
    assert leaked.result.exit_code == 1
    assert "needs the value of the cookie sid" in leaked.stderr
    (sent,) = site.hits("/me")
    assert sorted(sent.headers["Cookie"].split("; ")) == ["csrf=open-value", "sid=hidden-value"]
    assert sent.headers["X-Csrf"] == "open-value"
