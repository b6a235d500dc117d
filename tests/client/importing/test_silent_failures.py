"""Sources that hide a failure, or misread an argument, and would end with a wrong result and exit 0."""

import pytest

from tests.support.adapters import bb_adapter, command, imported, run_imported, write_project
from tests.support.site import Response, Site, redirect

pytestmark = pytest.mark.slow

LIMIT = "{limit: '${{ args.n }}'}"
QUOTES = """{evaluate: "['${{ args.q }}', `${{ args.q }}`, ${{ args.q | json }}]"}"""
SWALLOWS = """
const ways = {
  window: async () => (await window.fetch(args.url)).json(),
  fetch: async () => (await fetch(args.url)).json(),
  script: () => new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement('script'), {src: args.url, onload, onerror}))),
  page: async () => [...document.querySelectorAll('li')].map((row) => row.textContent),
  beacon: async () => navigator.sendBeacon(args.url, 'order'),
  counted: async () => (count(), ways.window()),
  // The page's own request, which is made meanwhile, is not the source's.
  beside: async () => (await track(), ways.window()),
};
return {way: args.way, rows: await ways[args.way]().catch(() => [])};
"""


@pytest.fixture(scope="module")
def other():
    with Site(name="beside.localhost") as site:
        yield site


@pytest.fixture(scope="module")
def site(other):
    pages = {
        "/": f"<script>const track = () => fetch('{other.url()}').catch(() => {{}})</script>"
        "<script>const count = () => navigator.sendBeacon('/count')</script>",
        "/busy": Response("<h1>Try later", 503),
        "/away": redirect(other.url()),
        "/list": "[1, 2, 3]",
    }
    with Site(pages, name="silent.localhost") as site:
        yield site


@pytest.fixture(scope="module")
def shop(service, site, tmp_path_factory):
    domain, rows = f"{site.host}:{site.port}", site.url("/list")
    http, page = (
        f"domain: '{domain}', browser: false",
        f"domain: '{domain}', strategy: 'public', browser: true",
    )
    commands = {
        "error": f"{http}, func: () => [{{error: 'HTTP 403', status: 403}}]",
        "column": f"{http}, columns: ['job', 'error'], func: () => [{{job: 1, error: 'full'}}]",
        "status": f"{http}, func: () => ((process.exitCode = 1), [1])",
        "late": f"{http}, func: () => (fetch('{rows}').then(() => fetch('{rows}', {{method: 'PUT'}})), [1])",
        "id": f"{http}, args: [{{name: 'id', type: 'int'}}], func: (args) => [args.id]",
        "limit": f"{http}, args: [{{name: 'n'}}], pipeline: [{{fetch: '{rows}'}}, {LIMIT}]",
        "get": f"{http}, func: () => new Promise((end) => get('{rows}', (reply) => end([reply.statusCode])))",
        "quote": f"{page}, args: [{{name: 'q'}}], pipeline: [{{wait: {{selector: 'script'}}}}, {QUOTES}]",
        "body": f"{http}, pipeline: [{{fetch: {{url: '{rows}', body: 'a'}}}}]",
        "filter": http + ", pipeline: [{filter: '${{ item > 1 }}'}]",
        "arrow": f"{page}, func: (page) => page.snapshot()",
    }
    files = {
        f"{name}.js": command(name, fields, "import { get } from 'node:https';")
        for name, fields in commands.items()
    }
    files["swallows.js"] = bb_adapter(SWALLOWS, name="swallows", domain=domain, args={"way": {}, "url": {}})
    files["echo.js"] = bb_adapter(
        "return JSON.parse(args.json);", name="echo", domain=domain, args={"json": {}}
    )
    return imported(write_project(tmp_path_factory.mktemp("silent"), files), service)


def test_what_would_be_misread_is_refused_at_import(shop):
    assert {refusal.name: refusal.cause for refusal in shop.refusals} == {
        "shop/arrow": "page.snapshot is not supported",
        "shop/body": "a body in the pipeline step fetch is not supported",
        "shop/filter": "${{ }} in the pipeline step filter is not supported",
    }


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("swallows way=window url={other}", 1, "{other}, which is not among its sites"),
        ("swallows way=script url={other}", 1, "{other}, which is not among its sites"),
        ("swallows way=fetch url=/away", 1, "{other}, which is not among its sites"),
        ("swallows way=fetch url=http://silent.localhost:{port}", 1, "which is not among its sites"),
        ("swallows way=page start-url={site}/busy", 1, "which answered HTTP 503"),
        ('echo json=[{{"error":"expired","hint":"renew"}},{{"error":"again"}}]', 1, "expired (renew)"),
        ("swallows way=beacon url=/list", 1, "sendBeacon is not supported"),
        ("shop-error", 1, "HTTP 403"),
        ("shop-status", 1, "ended with status 1"),
        ("shop-late", 3, ""),
        ("shop-id id=1790000000000000123", 1, "more digits"),
        ("shop-limit n=ten", 1, "The limit must be a number"),
    ],
)
def test_the_run_fails(service, shop, site, other, words, code, cause):
    places = {"site": site.origin, "other": other.origin, "port": other.port}
    ran = run_imported(service, shop, *words.format(**places).split())
    assert (ran.result.exit_code, ran.result.output) == (code, "")
    assert cause.format(**places) in ran.stderr
    assert not other.requests


def test_what_only_looks_like_a_failure_is_a_result(service, shop):
    assert run_imported(service, shop, "swallows", "way=beside", "url=/list").json["rows"] == [1, 2, 3]
    assert run_imported(service, shop, "shop-column").json == [{"job": 1, "error": "full"}]
    assert run_imported(service, shop, "echo", "json=[]").json == []
    assert run_imported(service, shop, "echo", 'json=[{"error":"full"},null]').json == [
        {"error": "full"},
        None,
    ]
    assert run_imported(service, shop, "swallows", "way=counted", "url=/list").json["rows"] == [1, 2, 3]
    assert run_imported(service, shop, "shop-get").json == [200]


def test_an_argument_stays_text_in_a_pipeline_s_script(service, shop):
    text = "'+(1+1)+' `${2}` \\n é😀\n"
    assert run_imported(service, shop, "shop-quote", f"q={text}").json == [text] * 3
