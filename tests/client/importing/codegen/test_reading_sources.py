"""What the import makes of a Playwright script, without running it."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.importing.codegen.checking import needs_of
from skillcell.importing.codegen.js_source import read_js
from skillcell.importing.draft import CannotWork
from skillcell.importing.importer import convert
from skillcell.skills.folder import DEFAULT_LIMITS
from skillcell.skills.manifest import parse_manifest

RECORDED = sorted(Path(__file__).with_name("recorded").iterdir())
FORMS = {
    "py": "from playwright.sync_api import expect\ndef test_a(page):\n"
    "    page.goto('https://a.test/')\n    %s",
    "ts": "import { test, expect } from '@playwright/test';\ntest('a', async ({ page }) => {\n"
    "await page.goto('https://a.test/');\n%s\n});",
}


@pytest.fixture
def imported(tmp_path):
    def run(name, text):
        (tmp_path / name).write_text(text)
        return convert(tmp_path / name, None, user_home=tmp_path, limits=DEFAULT_LIMITS)

    return run


@pytest.mark.parametrize("file", RECORDED, ids=lambda file: file.stem)
def test_codegens_output_gets_its_host_and_no_write(imported, file):
    text = file.read_text().replace("ORIGIN", "https://shop.test:8443")
    [skill] = imported(file.stem, text).skills
    assert skill.folder.files[f"source/{file.stem}"] == text.encode()
    assert b"host:\n- shop.test:8443\naccess: write\nwrites: []\n" in skill.folder.files["SKILL.md"]
    parse_manifest(skill.folder)


@pytest.mark.parametrize(
    ("language", "line", "named"),
    [
        ("py", "page.evaluate('1')", "page.evaluate"),
        ("py", "row = page.locator('a').first; row.bounding_box()", "locator.bounding_box"),
        ("py", "page.get_by_text('a').click(force=True)", "the option force of click"),
        ("py", "print([page.mouse.click(1, 2)])", "page.mouse"),
        ("py", "page.on('request', print)", "page.on('request')"),
        ("py", "expect(page.locator('a')).to_have_css('a', 'b')", "expect.to_have_css"),
        ("py", "with page.expect_popup() as it: it.value.pause()", "page.pause"),
        ("py", "page.locator('a').set_input_files([])", "set_input_files([])"),
        ("py", "page.goto('file:///a')", "goto(file:…)"),
        ("py", "import subprocess", "subprocess"),
        ("py", "import requests", "the module requests"),
        ("py", "browser.new_context()", "new_context"),
        ("py", "playwright.firefox.launch()", "playwright.firefox"),
        ("py", "browser.new_context(storage_state='a.json')", "the option storage_state"),
        ("py", "getattr(page, 'evaluate')('1')", "page.evaluate"),
        ("py", "a, b = page, 1; a.pdf()", "page.pdf"),
        ("py", "self.page.pdf()", "page.pdf"),
        ("py", "def look(it): it.bounding_box()\n    look(it=page.locator('a'))", "locator.bounding_box"),
        ("py", "__import__('subprocess')", "subprocess"),
        ("ts", "const { mouse: it } = page;", "page.mouse"),
        ("ts", "await page['eval' + 'uate']('1');", "page.evaluate"),
        ("ts", "await save(page); async function save(it: Page) { await it.pdf(); }", "page.pdf"),
        ("ts", "const a = ({ pdf }) => pdf(), b = (it) => a(it); b(page);", "page.pdf"),
        ("ts", "const get = fetch;", "fetch"),
        ("ts", "await page.route('**', () => {});", "page.route"),
        ("ts", "const row: Locator = page.locator('a'); await row.evaluate(f);", "locator.evaluate"),
        ("ts", "console.log(`a ${await page.pdf()} b`);", "page.pdf"),
        ("ts", "await page.getByText(/[/'(]/).click({ delay: 5 });", "the option delay of click"),
        ("ts", "const p = page.waitForEvent('popup'); const it = await p; it.pause();", "page.pause"),
        ("ts", "await page.waitForEvent('filechooser');", "page.waitForEvent('filechooser')"),
        ("ts", "await expect(page).not.toHaveScreenshot();", "expect.toHaveScreenshot"),
        ("ts", "await expect.soft(page).toHaveTitle('a');", "expect.soft"),
        ("ts", "const { devices } = require('playwright');", "devices"),
        ("ts", "test.use({ locale: 'de' });", "the option locale of use"),
        ("ts", "test('b', async ({ request }) => {});", "the fixture request"),
        ("ts", "require('node:child_process');", "node:child_process"),
    ],
)
def test_what_cannot_work_is_refused_by_name(imported, language, line, named):
    [refusal] = imported(f"a.{language}", FORMS[language] % line).refusals
    assert refusal.cause.startswith(f"line 4 uses {named}")


@pytest.mark.parametrize(
    ("language", "line", "hosts"),
    [
        (
            "py",
            "print(page.title().strip(), 'page.evaluate()', 'https://b.test')  # page.click()",
            ["a.test"],
        ),
        (
            "py",
            "at = 'https://b.test'; page.goto(at); page.get_by_text('http://c.test')",
            ["a.test", "b.test"],
        ),
        ("ts", "// page.evaluate()\nconsole.log(4 / 2, 'page.route()', page.url().trim() / 1);", ["a.test"]),
        ("ts", "const a = (it) => it.url(), b = (it) => it.trim(); b(a(page));", ["a.test"]),
        ("ts", "await expect(page).not.toHaveURL('https://b.test/');", ["a.test"]),
        ("ts", "await page.goto(`https://me:pw@b.test/${1}`);", ["a.test", "b.test"]),
    ],
)
def test_a_script_that_only_reads_gets_the_least(imported, language, line, hosts):
    [skill] = imported(f"a.{language}", FORMS[language] % line).skills
    assert (skill.draft.access, skill.draft.hosts) == ("read", hosts)


def test_each_test_becomes_a_skill(imported):
    done = imported("test_cart.py", FORMS["py"] % "pass\ndef test_b(page): pass")
    assert [skill.folder.name for skill in done.skills] == ["cart-a", "cart-b"]


_PIECES = [*"(){}[]`'/\\,.=*\n", "${", "test", "import", "require", "'playwright'", "page", "import {test} "]


@given(st.lists(st.sampled_from(_PIECES), max_size=14).map("".join))
def test_any_javascript_is_read_or_refused(text):
    try:
        assert needs_of(read_js(FORMS["ts"] % text)).hosts == ["a.test"]
    except CannotWork as refusal:
        assert str(refusal).startswith("line ")
