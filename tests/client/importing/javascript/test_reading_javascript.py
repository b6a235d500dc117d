"""Which hosts a source asks, and what it takes from its page. Nothing runs here."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.importing.draft import CannotWork
from skillcell.importing.javascript.addresses import addresses_of
from skillcell.importing.javascript.page_code import with_page_code
from skillcell.importing.javascript.page_uses import page_uses_of
from skillcell.importing.javascript.program import JsProgram

HELPER = """
const BASE = 'https://a.test';
export async function get(path, send = fetch) {
  return send(BASE + path, {headers: {Referer: 'https://b.test'}});
}
export const load = (url) => fetch(url);
export function unused(tab) { return tab.other(fetch('https://b.test')); }
export async function shoot(tab) { await tab.cdp('a'); }
"""


def program(code):
    return JsProgram(with_page_code(code), [with_page_code(HELPER)])


@pytest.mark.parametrize(
    "code",
    [
        "fetch('https://a.test/'); // 'https://b.test'\n/* fetch('https://b.test') */",
        "fetch('https://a.test/', {headers: {Origin: 'https://b.test'}}); throw Error('https://b.test')",
        "const rows = await fetch(`https://a.test/${q}`); return {url: 'https://b.test/' + rows.id}",
        "{ const url = 'https://a.test'; fetch(url) } { const url = 'https://b.test'; out.push(url) }",
        "let url; if (u.startsWith('https://b.test')) url = new URL('/', 'https://a.test'); fetch(url)",
        "const site = {api: 'https://a.test', link: 'https://b.test'}; fetch(site.api)",
        "const {api, link} = {api: 'https://a.test', link: 'https://b.test'}; fetch(api)",
        "const row = () => ({id: 1, url: 'https://b.test'}); r = row(); fetch('https://a.test/' + r.id)",
        "function at(q) { if (!q) throw Error('https://b.test'); return 'https://a.test/' + q } fetch(at(1))",
        "for (const url of ['https://a.test']) { x.open('GET', url) } say('https://b.test')",
        "const all = []; all.push('https://a.test'); all.filter(Boolean).map((url) => fetch(url))",
        "const NAME = 'a.test'; fetch(`https://${NAME}/`); fetch('https://' + NAME + '/b.test')",
        "const NAME = 'a.test', path = 'b.test'; fetch(`https://${NAME}${path}`)",
        "page.goto('/' + await page.evaluate(`fetch('https://a.test')`))",
        "fetch(`https://${args.language}.a.test/`)",
        "const ask = window.fetch; ask('https://a.test')",
        "script.src = 'https://a.test/a.js'; link.title = 'https://b.test'",
        "import {get} from './h.js'; get('/a')",
        "import {load as take} from './h.js'; take('https://a.test')",
        "import * as h from './h.js'; h.load('https://a.test')",
        "page.evaluate(`// 'https://b.test'\n fetch('https://a.test/${id}').then(() => 'https://b.test')`)",
        "const A = 'https://a.test', B = 'https://b.test'; page.evaluate(`fetch(${say(A)}), '${B}'`)",
        "page.evaluate((url) => fetch(url), 'https://a.test')",
        "cli({help: 'https://b.test', pipeline: [{fetch: {url: 'https://a.test/${{ args.q }}', "
        "headers: {Referer: 'https://b.test'}}}, {map: {url: 'https://b.test/${{ item.id }}'}}]})",
    ],
)
def test_only_a_url_that_reaches_a_request_counts(code):
    found = addresses_of(program(code))
    assert (found.asked, found.opened) == (["a.test"], [])


@pytest.mark.parametrize(
    "code",
    [
        "const go = (page, {to}) => page.goto(to); go(page, {to: 'https://a.test', why: 'https://b.test'})",
        "cli({pipeline: [{navigate: 'https://a.test'}]})",
        "page.evaluate(`location.href = 'https://a.test'`)",
    ],
)
def test_a_page_that_is_opened_is_told_apart(code):
    assert addresses_of(program(code)).opened == ["a.test"]


@pytest.mark.parametrize(
    ("function", "used", "tested"),
    [
        ("(tab) => { try { tab.cdp() } catch {} }", ["cdp"], []),
        ("(page) => { const p = page, q = p; q.cdp() }", ["cdp"], []),
        ("(page) => { const { cdp: send } = page; send() }", ["cdp"], []),
        ("({ cdp }) => cdp()", ["cdp"], []),
        ("(page) => page['c' + 'dp']()", ["cdp"], []),
        ("(page) => { const send = page.cdp; send() }", ["cdp"], []),
        ("(page) => page.keyboard.press('a')", ["keyboard"], []),
        ("(page) => shoot(page)", ["cdp"], []),
        ("shoot2 }); function shoot2(p) { p.cdp() } ({", ["cdp"], []),
        ("(page) => pages.map((page) => page.title.trim())", [], []),
        ("(p) => typeof p.cdp === 'function' && p.cdp()", ["cdp"], ["cdp"]),
        ("(p) => p.cdp?.()", [], ["cdp"]),
        ("(p) => { const { cdp } = p; if (cdp) cdp() }", [], ["cdp"]),
    ],
)
def test_the_page_is_followed_under_other_names(function, used, tested):
    uses = page_uses_of(program(f"import {{shoot}} from './h.js'; cli({{ func: {function} }})"))
    assert (uses.used, uses.tested) == (used, tested)


_PIECES = [
    *"(){}[]`',.:=+;",
    "${",
    "=>",
    " a ",
    " fetch",
    " const ",
    " function ",
    "func:",
    "'https://'",
    " import ",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=16).map("".join))
def test_any_text_is_read_or_refused(text):
    try:
        read = program(f"fetch('https://a.test/');\n{text}")
    except CannotWork as refusal:
        assert str(refusal).startswith("line ")
    else:
        assert (addresses_of(read).asked, set(page_uses_of(read).used) - {"a", "fetch"}) == (
            ["a.test"],
            set(),
        )
