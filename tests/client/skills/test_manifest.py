import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.manifest import FIELDS, Argument, Manifest, read_manifest
from tests.support.library import manifest

SAMPLE = """\
---
name: precos
description: Preços do café
host: example.com
version: 1.10
trusted: false
triggers:
  - coffee prices
args:
  - name: limit
    type: integer
    default: 5
output:
  type: object
  required: [items]
---

# Prose

---
host: elsewhere.test
---
"""
MEANT = Manifest(
    name="precos",
    hosts=("example.com",),
    description="Preços do café",
    version="1.10",
    triggers=("coffee prices",),
    args=(Argument("limit", type="integer", default="5"),),
    output={"type": "object", "required": ["items"]},
)
SAVED_AS = {
    "plain": SAMPLE.encode(),
    "byte-order mark": SAMPLE.encode("utf-8-sig"),
    "two marks": codecs.BOM_UTF8 + SAMPLE.encode("utf-8-sig"),
    "UTF-16 with CRLF": SAMPLE.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": codecs.BOM_UTF16_BE + SAMPLE.encode("utf-16-be"),
    "UTF-16 with no mark": SAMPLE.encode("utf-16-le"),
    "UTF-32": SAMPLE.encode("utf-32"),
    "Windows-1252": SAMPLE.encode("cp1252"),
    "CR": SAMPLE.replace("\n", "\r").encode(),
    "blank lines first": f"\n \n{SAMPLE}".encode(),
    "in a code fence": f"```markdown\n{SAMPLE}```\n".encode(),
    "trailing spaces": SAMPLE.replace("\n", " \t\n").encode(),
    "no final newline": SAMPLE.partition("\n\n")[0].encode(),
    "closed with dots": SAMPLE.replace("]\n---", "]\n...").encode(),
    "comments": SAMPLE.replace("\n", " # note: this\n# a line\n").encode(),
    "tabs": SAMPLE.replace("  ", "\t").encode(),
    "one tab among spaces": SAMPLE.replace("    type: integer", "\ttype: integer").encode(),
    "tabs after colons": SAMPLE.replace(": ", ":\t").encode(),
    "no-break spaces": SAMPLE.replace("  ", "\u00a0\u00a0").encode(),
    "no space after a colon": SAMPLE.replace("host: ", "host:").encode(),
    "all indented": SAMPLE.replace("\n", "\n  ").replace("---", "  ---", 1).encode(),
    "a capital": SAMPLE.replace("host:", "Host:").encode(),
    "a repeated line": SAMPLE.replace("version:", "host: example.com\nversion:").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_reads_as_the_author_meant(form):
    assert read_manifest("folder", SAVED_AS[form]) == MEANT


@pytest.mark.parametrize(
    ("front", "field", "meant"),
    [
        ("description: Use when: it's asked", "description", "Use when: it's asked"),
        ("description: Steps: one\n  and two\naccess: read", "description", "Steps: one and two"),
        ("description: A: b # a comment", "description", "A: b"),
        ("description: The #1 story", "description", "The #1 story"),
        ("description: [beta] Prices", "description", "[beta] Prices"),
        ("description: [beta]", "description", "[beta]"),
        ('description: "Hot" deals', "description", '"Hot" deals'),
        ("description: `code` and *bold*", "description", "`code` and *bold*"),
        ("description: **Bold** first", "description", "**Bold** first"),
        ("description: !important thing", "description", "!important thing"),
        ('description: "C:\\data"', "description", "C:\\data"),
        ("description: >\n  a: b\n  ---\n  c", "description", "a: b --- c"),
        ("description: no", "description", "no"),
        ("version: 1.0", "version", "1.0"),
        ("version: 2026-01-02", "version", "2026-01-02"),
        ("triggers:\n- hn: top\n- 404\n- @me: now", "triggers", ("hn: top", "404", "@me: now")),
        ("triggers: [hn: top, news]", "triggers", ("hn: top", "news")),
        ("triggers: one phrase", "triggers", ("one phrase",)),
        ("triggers:\nargs: []", "triggers", ()),
        ("login_marker: #account", "login_marker", "#account"),
        ("login_marker: nav #me", "login_marker", "nav #me"),
        ("login_marker: [data-user]", "login_marker", "[data-user]"),
        ("login_marker: # none yet", "login_marker", None),
        ("trusted: true", "trusted", True),
        ('trusted: "false"', "trusted", False),
        ('trusted: "true"', "trusted", False),
        ("trusted: yes", "trusted", False),
        ("trusted: 1", "trusted", False),
        ("access: READ", "access", "read"),
        ("access: ｒｅａｄ", "access", "read"),
        ("args:\n- name: q\n  default: pears #the fruit", "args", (Argument("q", default="pears"),)),
        ("args:\n- name: q\n  default: #fff", "args", (Argument("q", default="#fff"),)),
        ("network: strict", "strict_network", True),
        ("secrets: A, B", "secrets", ("A", "B")),
        ("args: [a]", "args", (Argument("a"),)),
        ("args:\n  q: What to find", "args", (Argument("q", "What to find"),)),
        ("args:\n- name: zip\n  default: 01234", "args", (Argument("zip", default="01234"),)),
        ("args:\n- name: q\n  default: ''\n  required: no", "args", (Argument("q", default=""),)),
        (
            "args:\n- name: q\n  description: Like: this\n  required: yes",
            "args",
            (Argument("q", "Like: this", required=True),),
        ),
        ("author: {team: 7}", "unknown", {"author": {"team": 7}}),
        ("x: &t {type: object}\noutput: {<<: *t, title: no}", "output", {"type": "object", "title": "no"}),
        ("output: {type: [string, null]}", "output", {"type": ["string", "null"]}),
    ],
)
def test_values(front, field, meant):
    assert getattr(manifest(front), field) == meant


@pytest.mark.parametrize(
    ("host", "meant"),
    [
        ("EXAMPLE.Com", ("example.com",)),
        ("Bücher.de", ("xn--bcher-kva.de",)),
        ("https://example.com:8443/a,b?c=d#e", ("example.com:8443",)),
        ("a.test, b.test", ("a.test", "b.test")),
        ("[a.test, A.test, localhost:3000]", ("a.test", "localhost:3000")),
        ("\n- a.test\n- http://b.test/", ("a.test", "b.test")),
        ("*.example.com", ("example.com",)),
        ("“example.com”", ("example.com",)),
        ("[::1]:8080", ("[::1]:8080",)),
    ],
)
def test_hosts(host, meant):
    assert manifest(f"host: {host}", host="").hosts == meant


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("front", "line", "cause"),
    [
        ("host: other.test", 3, "twice"),
        ("HOST: other.test", 3, "twice"),
        ("trusted: false\ntrusted: true", 4, "twice"),
        ("triggers: [a, b\naccess: read", 3, "not valid YAML"),
        ('description: "open\naccess: read', 3, "not valid YAML"),
        ("description: text\n  access: read", 4, "not valid YAML"),
        ("description:\n  a: b\n  c: d", 4, "must be text"),
        ("access: reed", 3, "'reed'"),
        ("network: stirct", 3, "'stirct'"),
        ("name: My Skill", 3, "cannot be a skill's name"),
        ("login: /account", 3, "URL"),
        ("secrets:\n  KEY: value", 4, "single value"),
        ("args:\n- description: nameless", 4, "name"),
        ("args:\n- name: a\n- name: a", 5, "twice"),
        ("args:\n- name: a\n  type: colour", 5, "'colour'"),
        ("args:\n- name: a\n  type: int\n  default: many", 6, "whole number"),
        ("output:\n  properties:\n    a:\n      type: text", 6, "JSON Schema"),
        ("output: {pattern: '('}", 3, "JSON Schema"),
        ("output: {$ref: 'https://example.com/s.json'}", 3, "never fetched"),
        ("output: a list", 3, "JSON Schema"),
        ("x: !!python/object/apply:os.getpid []", 3, "tag"),
        ("x: &x [*x]", 3, "refers to nothing"),
        ("x: \x00", 3, "control character"),
        ("output:\n    properties:\n\ttype: object", 5, "ambiguous"),
        pytest.param(BOMB, 7, "aliases", id="bomb"),
        pytest.param("x: " + "[" * 100_000, 3, "nest", id="deep flow"),
        pytest.param("x:\n" + "- " * 100_000 + "y", 4, "nested", id="deep block"),
    ],
)
def test_what_is_broken_names_its_file_line_and_cause(front, line, cause):
    with pytest.raises(SkillcellError) as caught:
        manifest(front)
    assert caught.value.reason is Reason.BAD_SKILL
    assert f"SKILL.md, line {line}: " in caught.value.message
    assert cause in caught.value.message
    assert caught.value.hint


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "does not begin"),
        (b"# Title\n---\nhost: a.test\n---\n", "does not begin"),
        (b"---\nhost: a.test\n", "not closed"),
        (b"---\n---\n", "`host` is missing"),
        (b"---\n- a\n---\n", "not a set of fields"),
        (b"---\nhost: '*'\n---\n", "`host`"),
        (b"---\nhost: two words\n---\n", "`host`"),
        (b"---\nhost: [from-args, a.test]\n---\n", "mixed"),
        (b"---\nhost: from-args\n---\n", "type: url"),
        (b"---\nhost: from-args\naccess: admin\n---\n", "cannot be used with"),
        (b"---\nhost: from-args\nsecrets: [A]\n---\n", "cannot be used with"),
        (b"---\nhost: from-args\nlogin: https://a.test/\n---\n", "cannot be used with"),
        ("---\nhost: a.test\n---\n".encode("utf-16")[:-1], "cut short"),
    ],
)
def test_broken_files(data, cause):
    with pytest.raises(SkillcellError, match=cause):
        read_manifest("probe", data)


def test_what_may_be_a_slip_gets_a_warning():
    assert "did you mean `access`" in manifest("acess: read").warnings[0]
    assert "did you mean `required`" in manifest("args: [{name: q, requried: true}]").warnings[0]
    assert "unquoted `true`" in manifest("trusted: yes").warnings[0]
    assert manifest("license: MIT\ntrusted: 'false'").warnings == ()


def test_in_a_tier_the_folder_gives_the_name():
    found = read_manifest("folder", SAMPLE.encode(), in_tier=True)
    assert found.name == "folder"
    assert "'precos'" in found.warnings[0]


PIECES = [
    *FIELDS,
    *"\n\n\t:#-[]{}'\"&*!|>?,%@",
    ": ",
    "  ",
    "- ",
    "---",
    "a.test",
    "true",
    "<<",
    "\u2028",
    "type",
]


@settings(max_examples=400)
@given(
    st.binary(max_size=40)
    | st.lists(st.sampled_from(PIECES), max_size=25).map(
        lambda p: f"---\nhost: a.test\n{''.join(p)}\n---".encode()
    )
)
@pytest.mark.slow
def test_any_bytes_give_a_manifest_or_a_line(data):
    try:
        assert read_manifest("probe", data).hosts
    except SkillcellError as error:
        assert int(error.details["line"]) >= 1
