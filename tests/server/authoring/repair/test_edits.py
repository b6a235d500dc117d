"""The pure parts of repair: editing a literal, and what its live runs may send."""
# ruff: noqa: E501

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillcell.skills.writes import parse_rule
from skillcell_server.authoring.repair.literals import SkillCode
from skillcell_server.authoring.repair.uses import uses_in
from skillcell_server.browser.commands.command import Command
from skillcell_server.policy.fates import Fate, WriteFacts, fate_of
from skillcell_server.policy.rehearsal import may_sign_in, rehearsal_rules
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write import read_write
from skillcell_server.policy.write_rules import GuardRules


def edited(path, code, command, selector, nth=0, count=1):
    skill = SkillCode({path: code.encode(), "_lib/sdk.py": b'"#old"', "test_script.py": b'"#old"'})
    source = skill.source_of(uses_in(Command(command[0], command[1:]))[-1], nth, count)
    if isinstance(source, str) or not (parts := source.parts_for(selector)):
        return None
    return skill.edited({source.literal: parts})[path].decode()


@pytest.mark.parametrize(
    ("path", "code", "command", "selector", "expected"),
    [
        ("a.py", 'é = "é"; GO = "#old"  # "#old"', ("click", "#old"), "#new", 'é = "é"; GO = "#new"  # "#old"'),
        ("a.py", '\ufeffb.click("#old")\r\nb.expect_page("/", gone="#old")', ("click", "#old"), "#n", '\ufeffb.click("#n")\r\nb.expect_page("/", gone="#old")'),
        ("a.py", 'b.extract("li", {"h2": "h2"})[0]["h2"]', ("extract", "li", "h2=h2"), "h3", 'b.extract("li", {"h2": "h3"})[0]["h2"]'),
        ("a.py", 'do("extract", "li", "u=all:a@href")', ("extract", "li", "u=all:a@href"), "b a", 'do("extract", "li", "u=all:b a@href")'),
        ("a.py", "b.click(f'a:text(\"{who}\")')", ("click", 'a:text("Ada")'), 'b:text("Ada")', "b.click(f'b:text(\"{who}\")')"),
        ("a.py", "b.click(f'a:text(\"{who}\")')", ("click", 'a:text("Ada")'), "#row", None),
        ("a.py", 'b.click("""#o\\\nld"""); é = 1', ("click", "#old"), '[a="b"]', "b.click('[a=\"b\"]'); é = 1"),
        ("a.py", "x if y else'[a=' f'\"{who}\"]'", ("click", '[a="Ada"]'), '[b="Ada"]', "x if y else f'[b=\"{who}\"]'"),
        ("a.py", '# coding: latin-1\nb.click("#old")', ("click", "#old"), "#é", None),
        ("a.py", 'b.click("#" + name)', ("click", "#old"), "#new", None),
        ("a.py", 'b.click("#old") if x else b.click("#old")', ("click", "#old"), "#new", None),
        ("a.py", 'b.click("#old"', ("click", "#old"), "#new", None),
        ("a.ts", "x = /'#old'/; /* '#old' */ b.click('#old')", ("click", "#old"), "#new", "x = /'#old'/; /* '#old' */ b.click(\"#new\")"),
        ("a.ts", 'b.extract("li", { "h2": "h2" })["h2"]', ("extract", "li", "h2=h2"), "h3", 'b.extract("li", { "h2": "h3" })["h2"]'),
        ("a.ts", 'b.click(`a:text("${who}")`)', ("click", 'a:text("Ada")'), 'b:text("Ada")', 'b.click(`b:text("${who}")`)'),
    ],
)  # fmt: skip
def test_only_the_selectors_own_literal_is_edited(path, code, command, selector, expected):
    assert edited(path, code, command, selector) == expected


def test_a_repeated_literal_is_told_by_its_turn():
    code = 'b.click("#old")\nb.click("#old")'
    assert edited("a.py", code, ("click", "#old"), "#new", 1, 2) == 'b.click("#old")\nb.click("#new")'


page_text = st.text("\"'`\\{}$*/\n\u2028\0 aé😀", min_size=1, max_size=12)


@settings(max_examples=60)
@given(page_text)
def test_a_pages_text_stays_within_its_literal(text):
    (argument,) = ast.parse(edited("a.py", 'b.click("#old")', ("click", "#old"), text)).body[0].value.args
    assert argument.value == text
    selector = f'{text} b[x="Ada"]'
    if code := edited("a.py", "b.click(f'[y=\"{who}\"]')", ("click", '[y="Ada"]'), selector):
        before, hole, after = ast.parse(code).body[0].value.args[0].values
        assert (before.value + "Ada" + after.value, hole.value.id) == (selector, "who")
    typescript = edited("a.ts", 'b.click("#old"); b.click("#next")', ("click", "#old"), text)
    assert edited("a.ts", typescript, ("click", "#next"), "#z") == typescript.replace("#next", "#z")
    if text.isprintable():
        assert edited("a.ts", typescript, ("click", text), "#old") == 'b.click("#old"); b.click("#next")'


@pytest.mark.parametrize("hole", ["who", 'row["id"]', """row["id"] + "'s"!s:>{width}""", "(a\n+ b)"])
@pytest.mark.parametrize("text", ["", "'''", '"""', "'''\"\"\"", "\\'", "\n\t{}"])
def test_a_triple_quoted_f_string_keeps_its_meaning(hole, text):
    def pieces(code):
        *before, value, after = ast.parse(code, mode="eval").body.values
        return "".join(one.value for one in before), ast.dump(value), after.value

    code = f'f"""[y="{{{hole}}}"]"""'
    mended = edited("a.py", code, ("click", '[y="Ada"]'), f'b[x="Ada"]{text}')
    assert pieces(mended) == ('b[x="', pieces(code)[1], f'"]{text}')


def test_a_rehearsal_holds_what_was_declared_or_had_a_yes():
    save, sign_in = (read_write("POST", f"https://a.test/{path}", {}, b"") for path in ("save", "login"))
    rules = (parse_rule("POST /save"), parse_rule("POST /login"))
    usual = GuardRules(guarded=True, declared=rules, hosts=Sites.of(["a.test"]))
    facts = WriteFacts(
        after_script=False, by_command=False, own_site=True, during_command=True, yes_at_gate=True
    )
    for ordinary in usual, GuardRules():
        assert fate_of(save, facts, ordinary).goes
        assert fate_of(save, facts, rehearsal_rules(ordinary, frozenset())) is Fate.HELD
    assert may_sign_in(sign_in, rules[1:], usual)
    assert not may_sign_in(save, rules[1:], usual)
    assert not may_sign_in(sign_in, rules[1:], GuardRules(guarded=True, hosts=usual.hosts))
