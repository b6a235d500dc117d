"""Unsupported calls that a source hides or catches, and the line that a failure cites."""

import pytest

from tests.support.adapters import bb_adapter, command, imported, run_imported, write_project
from tests.support.site import Site

pytestmark = pytest.mark.slow

SEEN = {
    "alias": ("const tab = page; tab.cdp()", "page.cdp is not supported"),
    "helper": ("shoot(page)", "page.snapshot is not supported"),
    "loaded": (
        "const {execSync: run} = await import('child_process'); run()",
        "child_process.execSync starts",
    ),
    "inline": ("(await import('node:child_process'))['spawn']()", "child_process.spawn starts"),
    "whole": ("const all = await import('child_process'); all[args.way]()", "child_process starts"),
    "package": ("await import('left-pad')", "left-pad is not supported"),
    "computed": ("await import(args.way)", "import() of a computed name"),
    "names": ("const all = utils, {saveFile} = all; saveFile()", "OpenCLI's saveFile is not supported"),
}
BEFORE = "import { shoot } from './lib.js'; import * as utils from '@jackwener/opencli/utils';"
# Its first line is line 3 of its file. `await` keeps a line in the stack, which a tail call would not.
UNSEEN = """const builtIn = (name) => process.getBuiltinModule(name), ways = {
  page: () => page[args.way + 'Source'](),
  part: () => page[args.way].press('a'),
  untested: () => page.cdp('a'),
  program: async () => await builtIn('child_process').execSync('no-such-program'),
  socket: async () => await page.evaluate(`new window[${JSON.stringify('WebSocket')}]('/')`),
  handler: () => (process.on('exit', () => process.exit(0)), page[args.way]()),
  throws: () => { throw new Error('No rows') },
  click: async () => await page.click('#none'),
  write: async () => await page.evaluate(`fetch('/save', {method: 'POST'})`),
  tested: () => typeof page.cdp === 'function' ? page.cdp('a') : console.table([{a: 1}]),
};
if (/throws|click/.test(args.way)) await ways[args.way]();
try { await ways[args.way]() } catch {}
return [1];"""


@pytest.fixture(scope="module")
def shop(service, tmp_path_factory):
    with Site({"/": "<p>Home"}, name="hidden.localhost") as site:
        domain = f"{site.host}:{site.port}"
        fields = f"domain: '{domain}', strategy: 'public', browser: true, args: [{{name: 'way'}}]"
        bodies = {name: f"try {{ {body} }} catch {{}}" for name, (body, _) in SEEN.items()} | {
            "unseen": UNSEEN
        }
        files = {
            f"{name}.js": command(name, f"{fields}, func: async (page, args) => {{ {body} }}", BEFORE)
            for name, body in bodies.items()
        }
        files["lib.js"] = "export const shoot = (tab) => tab.snapshot();"
        files["bb.js"] = bb_adapter("const rows = null;\nreturn rows.length;", name="bb", domain=domain)
        yield imported(write_project(tmp_path_factory.mktemp("hidden"), files), service)


def test_what_can_be_seen_is_refused_at_import(shop):
    causes = {refusal.name: refusal.cause for refusal in shop.refusals}
    assert set(causes) == {f"shop/{name}" for name in SEEN}
    for name, (_, cause) in SEEN.items():
        assert cause in causes[f"shop/{name}"]


@pytest.mark.parametrize(
    ("way", "code", "line", "cause"),
    [
        ("page", 1, 4, "page.pageSource is not supported"),
        ("part", 1, 5, "page.part is not supported"),
        ("untested", 1, 6, "page.cdp is not supported"),
        ("program", 1, 7, "child_process.execSync is not supported"),
        ("socket", 1, 8, "WebSocket is not supported"),
        ("handler", 1, 9, "page.handler is not supported"),
        ("throws", 1, 10, "No rows"),
        ("click", 1, 11, "Nothing matches #none"),
        ("write", 3, 12, ""),
    ],
)
def test_the_rest_fails_the_run_at_the_source_s_own_line(service, shop, way, code, line, cause):
    ran = run_imported(service, shop, "shop-unseen", f"way={way}")
    assert (ran.result.exit_code, ran.result.output) == (code, "")
    assert cause in ran.stderr
    assert ran.result.run.failure.context.script_line == f"source/unseen.js:{line}"


def test_a_call_that_is_tested_for_is_absent_and_a_table_is_no_output(service, shop):
    ran = run_imported(service, shop, "shop-unseen", "way=tested")
    assert ran.json == [1]
    assert "│ a │" in ran.stderr


def test_an_error_in_the_page_cites_the_adapter_s_line(service, shop):
    context = run_imported(service, shop, "bb").result.run.failure.context
    assert (context.script_line, context.script_code) == ("source/bb.js:7", "return rows.length;")
