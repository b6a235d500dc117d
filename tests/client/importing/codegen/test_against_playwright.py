"""Imported scripts in real cells, beside the same scripts under real Playwright."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from skillcell.importing.importer import convert
from skillcell.rpc.files import as_files
from skillcell.skills.folder import DEFAULT_LIMITS
from skillcell.v1.common_pb2 import File, SkillRef
from skillcell_server.browser.engine import find_browser
from tests.client.importing.codegen.cases import CASES, in_javascript, in_python
from tests.client.importing.codegen.shop import PAGES, take_notes
from tests.support.cli import cli_for
from tests.support.site import Site

pytestmark = pytest.mark.slow

RECORDED = Path(__file__).with_name("recorded")
PYTHON = """import json, re
from playwright.sync_api import TimeoutError, expect, sync_playwright
with sync_playwright() as p:
    page = p.chromium.launch(headless=False).new_page()
    page.goto("ORIGIN/")
"""
JAVASCRIPT = """import { errors, expect, test } from "@playwright/test";
test("a", async ({ page }) => {
  await page.goto("ORIGIN/");
"""
STALLS = """require("playwright").chromium.launch().then(async (browser) => {
  const page = await browser.newPage();
  await page.goto("ORIGIN/");
  await new Promise((resolve) => page.once("dialog", resolve));
  await browser.close();
});"""


def python(*lines):
    return "a.py", PYTHON + "".join(f"    {line}\n" for line in lines)


def javascript(*lines):
    return "a.ts", JAVASCRIPT + "\n".join(lines) + "\n});"


@pytest.fixture(scope="module")
def shop():
    with Site(PAGES) as site:
        yield site


@pytest.fixture
def run(service, shop, tmp_path):
    def import_and_run(name, text, **fields):
        (tmp_path / name).write_text(text.replace("ORIGIN", shop.origin))
        done = convert(tmp_path / name, None, user_home=tmp_path, limits=DEFAULT_LIMITS)
        assert not done.refusals
        take_notes(shop)
        ref = SkillRef(name="a", files=as_files(done.skills[0].folder.files))
        return service.run(ref, unattended=True, timeout_seconds=150, **fields)

    return import_and_run


def under_playwright(shop, text):
    text = text.replace("headless=False", f"executable_path={str(find_browser(None))!r}")
    take_notes(shop)
    command = [sys.executable, "-c", text.replace("ORIGIN", shop.origin)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return printed.splitlines(), take_notes(shop)


@pytest.fixture(scope="module")
def recorded_notes(shop):
    return under_playwright(shop, (RECORDED / "sync.py.txt").read_text())[1]


@pytest.mark.parametrize("name", ["sync.py", "async.py", "pytest.py", "library.js", "test.ts"])
def test_what_codegen_wrote_does_what_it_does_under_playwright(run, shop, recorded_notes, name):
    output = run(name, (RECORDED / f"{name}.txt").read_text()).json
    assert take_notes(shop) == recorded_notes
    assert {"at 11 7", "answer false", "click thanks false 1  "} <= set(recorded_notes)
    assert output["assertions"] == (0 if name == "library.js" else 5), "codegen comments those out"
    assert (output["downloads"], output["caught"]) == (["report (1).csv"], [])
    assert output["printed"] == ([] if name.endswith(".py") else ["Dialog message: Sure?"])


def test_results_and_failures_are_playwrights(run, shop):
    name, script = python(
        "def show(case, is_assertion):",
        "    try: print(json.dumps([case()]))",
        "    except Exception as e: print(json.dumps(isinstance(e, TimeoutError) and not is_assertion))",
        *(f"show(lambda: {in_python(case)}, {case.startswith('expect')})" for case in CASES),
    )
    twin = javascript(
        "const show = async (one, isAssertion) => console.log(JSON.stringify(await one().then(",
        "  (value) => [value], (error) => error instanceof errors.TimeoutError && !isAssertion)));",
        *(f"await show(async () => {in_javascript(c)}, {c.startswith('expect'):d});" for c in CASES),
    )
    printed, notes = under_playwright(shop, script)
    expected = dict(zip(CASES, map(json.loads, printed), strict=True))
    assert printed.count("false") + printed.count("true") == 15, expected
    for source in ((name, script), twin):
        output = run(*source).json
        assert dict(zip(CASES, map(json.loads, output["printed"]), strict=True)) == expected, output["caught"]
        assert take_notes(shop) == notes


@pytest.mark.parametrize(
    "source",
    [
        python(
            'page.once("dialog", lambda dialog: dialog.accept("fig"))',
            'page.locator("#word").click()',
            'page.locator("#word").click()',
            'page.locator("#size").select_option(label="Large")',
            'page.locator("#photo").set_input_files("me.png")',
            'page.locator("#old").click()',
            'with page.expect_download() as info: page.locator("#export").click()',
            'print(info.value.suggested_filename, info.value.path().read_text(), end="")',
            "print(page.screenshot(path='/tmp/shots/a.png')[1:4].decode())",
        ),
        javascript(
            'page.once("dialog", (dialog) => dialog.accept("fig"));',
            'await page.locator("#word").click(); await page.locator("#word").click();',
            'await page.locator("#size").selectOption({ label: "Large" });',
            'await page.locator("#photo").setInputFiles("me.png");',
            'await page.locator("#old").click();',
            'const [got] = await Promise.all([page.waitForEvent("download"),',
            '  page.locator("#export").click()]);',
            "console.log(got.suggestedFilename(), (await Bun.file(await got.path()).text()).trim());",
            "expect(page.url()).toContain('127');",
            "console.log((await page.screenshot({ path: '/tmp/shots/a.png' })).toString('utf8', 1, 4));",
        ),
    ],
    ids=["python", "javascript"],
)
def test_dialogs_uploads_and_the_awaited_download(run, shop, source):
    ran = run(*source, inputs=[File(path="me.png", content=b"me")])
    assert ran.json["printed"] == ["report (1).csv a,b", "PNG"]
    assert sorted(path for _, path in ran.files) == ["report (1).csv", "tmp/shots/a.png"]
    assert [note.split()[-1] for note in take_notes(shop) if note.startswith(("answer", "change"))] == [
        *("fig", "answer", "l", "false")
    ]


@pytest.mark.parametrize(
    ("source", "ending", "said"),
    [
        (python('expect(page.locator("h1")).to_have_text("Inn", timeout=50)'), 1, "line 6: Expected h1"),
        (
            javascript('await expect(page.locator("h1")).toHaveText("Inn", { timeout: 50 });'),
            1,
            "line 4: Exp",
        ),
        (("a.js", STALLS), 1, "got no further"),
        (python("try: [page][0].evaluate('1')", "except BaseException: pass"), 1, "page.evaluate"),
        (javascript("try { await [page][0].evaluate('1') } catch {}"), 1, "page.evaluate"),
        (python("try: __import__('sub' + 'process').run('a')", "except OSError: pass"), 1, "subprocess"),
        (javascript("try { await globalThis['fe' + 'tch']('/') } catch {}"), 1, "support fetch"),
        (javascript("", "JSON.parse('{');"), 1, "line 5: SyntaxError"),
        (python('try: page.locator("#keep").click()', "except BaseException: pass"), 3, "POST"),
        (javascript('await page.locator("#keep").click().catch(() => {});'), 3, "POST"),
    ],
)
def test_a_failure_ends_the_run(run, shop, source, ending, said):
    ran = run(*source)
    assert (ran.ending[0], shop.hits("/save")) == (ending, [])
    assert said in ran.stderr + ran.result.run.failure.message
    if source[1] != STALLS:
        line = 6 if source[0] == "a.py" else 5 if "line 5" in said else 4
        assert ran.result.run.failure.context.script_line == f"source/{source[0]}:{line}"


def test_every_method_of_the_console_prints_into_the_output(run):
    calls = (
        "table([{ a: 1 }])",
        "group('b')",
        "dir({ c: 1 })",
        "groupEnd()",
        "count()",
        "dirxml('d')",
        "write('e')",
    )
    others = "time()", "timeEnd()", "trace()", "assert(false)", "warn('w')", "clear()"
    lines = [f"console.{call};" for call in others + calls]
    printed = run(*javascript(*lines)).json["printed"]
    assert printed[-5:] == ["b", "  { c: 1 }", "default: 1", "d", "e"]
    assert any("│ a │" in line for line in printed)


def test_a_user_imports_a_script_and_declares_its_write(service, shop, tmp_path):
    cli = cli_for(service, tmp_path)
    (cli.cwd / "keep.py").write_text(
        python('page.locator("#keep").click()')[1].replace("ORIGIN", shop.origin)
    )
    cli("import", "keep.py", "--out", ".").ok()
    manifest = cli.cwd / "keep/SKILL.md"
    manifest.write_text(manifest.read_text().replace("writes: []", "writes: [POST /save]"))
    assert cli("run", "./keep").json()["url"] == shop.url("/save")
    assert len(shop.hits("/save")) == 1
