"""After the first script, a page reaches only the skill's hosts. What is left must not pass for a result."""

import pytest

from tests.support.adapters import bb_adapter, command, imported, run_imported, write_project
from tests.support.site import Response, Site, redirect

pytestmark = pytest.mark.slow

OPEN_TO_ALL = {"Access-Control-Allow-Origin": "*"}
HOME = """<li>first</li><script>
const add = (tag, src) => new Promise((onload) =>
  document.head.append(Object.assign(document.createElement(tag), {src, onload, onerror: onload})));
const more = (url) => fetch(url).catch(() => {});
</script>"""
# No host stands in it, so none is granted. The page's functions are called with a path on the other site.
IN_PAGE = """
const url = args.url.replace('|', '//');
const ways = {
  xhr: () => new Promise((end) => {
    const request = Object.assign(new window.XMLHttpRequest(), {onloadend: end});
    request.open('GET', url), request.send();
  }),
  module: () => import(url).catch(() => {}),
  script: () => add('script', url),
  data: () => more(url),
  image: () => add('img', url),
  font: () => new FontFace('a', `url(${url})`).load().catch(() => {}),
};
await ways[args.way]();
return [...document.querySelectorAll('li')].map((row) => row.textContent);
"""
LATER_PAGE = """args: [{name: 'url'}, {name: 'code'}], func: async (page, args) => {
  await page.evaluate('1');
  await page.goto(args.url);
  const rows = "[...document.querySelectorAll('li')].map((row) => row.textContent)";
  const result = await page.evaluate(args.code ?? rows);
  await page.goto(new URL('/', args.url).href);
  return result;
}"""


@pytest.fixture(scope="module")
def cdn():
    script = Response("document.body.insertAdjacentHTML('beforeend', '<li>second')", headers=OPEN_TO_ALL)
    with Site({"/app.js": script}, name="cdn.localhost") as site:
        yield site


@pytest.fixture(scope="module")
def site(cdn):
    pages = {
        "/": HOME,
        "/rows": "[1]",
        "/app": f"<li>first</li><script async src={cdn.url('/app.js')}></script>",
        "/moved": "<li>first</li><script src=/moved.js></script>",
        "/moved.js": redirect(cdn.url("/app.js")),
        "/data": f"{HOME}<script>more('{cdn.url('/rows')}')</script>",
        "/extras": f"{HOME}<img src={cdn.url('/a.png')}><script src={cdn.url('/analytics.js')}></script>"
        f"<script>more('{cdn.url('/collect')}')</script>",
    }
    with Site(pages, name="www.blocked.localhost") as site:
        yield site


@pytest.fixture(scope="module")
def project(site, tmp_path_factory):
    domain = f"{site.host}:{site.port}"
    files = {
        "a.js": bb_adapter(IN_PAGE, name="a", domain=domain, args={"way": {}, "url": {}}),
        "later.js": command("later", f"domain: '{domain}', strategy: 'public', browser: true, {LATER_PAGE}"),
        "get.js": command(
            "get",
            f"domain: '{domain}', browser: false, args: [{{name: 'url'}}], "
            "func: ({url}) => fetch(url).catch(() => [1])",
        ),
    }
    return write_project(tmp_path_factory.mktemp("blocked"), files)


@pytest.fixture(scope="module")
def run(service, project, site, cdn):
    conversion = imported(project, service)
    places = {
        "site": site.origin,
        "cdn": cdn.origin.replace("//", "|"),
        "whole": cdn.origin,
        "port": cdn.port,
    }
    return lambda words: run_imported(service, conversion, *words.format(**places).split())


@pytest.mark.parametrize(
    "words",
    [
        "a way=xhr url={cdn}/rows",
        "a way=module url={cdn}/app.js",
        "a way=script url={cdn}/app.js",
        "shop-later url={site}/app",
        "shop-later url={site}/moved",
        "shop-later url={site}/data",
        "shop-get url={whole}/rows",
    ],
)
def test_the_run_fails_with_the_host_to_add(run, cdn, words):
    before = len(cdn.requests)
    ran = run(words)
    # The server itself refuses a request that does not come from a page.
    assert (ran.result.exit_code, ran.result.output) == (3 if "shop-get" in words else 1, "")
    assert f"--host {cdn.host}:{cdn.port}" in ran.stderr
    assert len(cdn.requests) == before


def test_the_site_s_own_data_from_another_of_its_hosts_is_needed(run, cdn):
    ran = run("a way=data url=http:|api.blocked.localhost:{port}/rows")
    assert (ran.result.exit_code, ran.result.output) == (1, "")
    assert f"--host api.blocked.localhost:{cdn.port}" in ran.stderr


def test_with_that_host_the_result_is_whole(service, project, site, cdn):
    allowed = imported(project, service, hosts=[f"{cdn.host}:{cdn.port}"])
    assert run_imported(service, allowed, "shop-later", f"url={site.url('/app')}").json == ["first", "second"]


def test_images_fonts_and_trackers_are_harmless(run):
    for words in (
        "a way=image url={cdn}/a.png",
        "a way=font url={cdn}/a.woff",
        "shop-later url={site}/extras",
    ):
        assert run(words).json == ["first"]


def test_a_source_that_only_sends_requests_needs_none_of_the_page_s_scripts(run):
    assert run("shop-later url={site}/app code=fetch('/rows').then(r=>r.json())").json == [1]
