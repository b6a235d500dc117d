"""From steps to files, with no browser."""

import ast
import json
import sys
from types import SimpleNamespace
from unittest.mock import Mock, call, patch
from urllib.parse import parse_qs, quote, quote_plus, unquote, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skillcell.errors import SkillcellError
from skillcell.skills.manifest import read_manifest
from skillcell.skills.output import check_output
from skillcell.v1.authoring_pb2 import DraftSkillRequest
from skillcell_server.authoring.draft import drafts
from skillcell_server.authoring.params import parse_params
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.commands.row import Trait
from skillcell_server.browser.commands.table import look_up

SITE = "https://shop.example.com"
ROWS = ("extract", "li", "name=b")
LINK = 'role=link[name="More"]'
HOSTILE = [
    '"""',
    "'\"\\",
    "{__import__('os')}",
    "\\N{DASH}",
    "a\nimport os",
    "\u202e",
    "---",
    "}{",
    "\r",
    "\x85",
]
texts = st.lists(st.sampled_from(HOSTILE) | st.text(max_size=6), min_size=1, max_size=4).map("".join)
values = texts.filter(lambda text: text.strip() and "\0" not in text)


def steps_of(*commands):
    """A command is its words, perhaps followed by a dict of its Step's other fields."""
    url, steps = "about:blank", []
    for second, command in enumerate(commands):
        (name, *args), extra = (command[:-1], command[-1]) if isinstance(command[-1], dict) else (command, {})
        entry, before = look_up(name), url
        url = extra.get("url", args[0] if name == "goto" else url)
        item = {field.partition("=")[0]: "x" for field in args[1:]}
        output = json.dumps({"items": [item], "count": 1}) if name == "extract" else ""
        facts = {"url": url, "output": output, "changed_cookies": False, "began_at": second, **extra}
        facts["clicked_link"] = name == "click" and "role=link" in args[0]
        steps.append(Step(name, tuple(args), entry.scope, Trait.LOOKS_ONLY in entry.traits, before, **facts))
    return steps


def entry(second, url, kind="text/html", to="", size=1):
    return {
        "startedDateTime": f"1970-01-01T00:00:{second:02}.500+00:00",
        "request": {"method": "GET", "url": url},
        "response": {"redirectURL": to, "content": {"mimeType": kind, "size": size, "text": "x" * size}},
    }


def draft(*commands, entries=(), profile=False, **fields):
    request = DraftSkillRequest(name="made", **fields)
    browse = SimpleNamespace(intent="", hosts=[], visited={}, profile=profile)
    har = json.dumps({"log": {"entries": list(entries)}}).encode()
    return next(drafts(request, parse_params(request.params), browse, steps_of(*commands), har))


def manifest_of(made):
    return read_manifest("made", made.files["SKILL.md"])


def calls(made, **arguments):
    """What the script does when it is run as a program, apart from its checks."""
    sdk = Mock(args=lambda: arguments, secret=lambda name: f"<{name}>", input_paths=lambda: ["in/any.pdf"])
    with patch.dict(sys.modules, {"_lib": sdk, "_lib.browse_client": sdk}):
        exec(made.files["script.py"], {"__name__": "__main__"})
    return [one for one in sdk.browse.method_calls if not one[0].startswith("expect_")]


def test_the_script_reads_like_one_written_by_hand():
    made = draft(
        ("goto", f"{SITE}/about"),
        ("goto", f"{SITE}/"),
        ("snapshot", "-i"),
        ("fill", 'role=textbox[name="Search tea"]', "te"),
        ("fill", 'role=textbox[name="Search tea"]', "tea"),
        ("click", 'role=button[name="Find tea"]', {"url": f"{SITE}/?q=tea"}),
        ("extract", "div", "all="),
        ("wait", ".hit", "9000"),
        ("extract", ".hit", "name=h2", "url=a@href"),
        ("text",),
        params=["query=tea"],
    )
    assert made.files["script.py"].decode().splitlines() == [
        "from _lib.browse_client import args, browse, emit",
        "",
        "",
        "def run(query):",
        '    browse.goto("https://shop.example.com/")',
        '    browse.expect_page("/")',
        """    browse.fill('role=textbox[name="Search tea"]', query)""",
        """    browse.click('role=button[name="Find tea"]')""",
        '    browse.expect_page("/?q=*")',
        '    browse.wait(".hit", 9000)',
        '    result = browse.extract(".hit", {"name": "h2", "url": "a@href"})',
        '    browse.expect_rows(fields=["name"], or_empty=["body"])',
        "    return result",
        "",
        "",
        'if __name__ == "__main__":',
        '    emit(run(args()["query"]))',
    ]
    manifest = manifest_of(made)
    assert (manifest.hosts, manifest.access, manifest.warnings) == (("shop.example.com",), "write", ())
    check_output(manifest, b'{"items": [{"name": "a", "url": null}], "count": 1}')
    with pytest.raises(SkillcellError):
        check_output(manifest, b'{"items": [{"name": "a"}], "count": 1}')


@settings(max_examples=80)
@given(texts, texts, texts, values)
@pytest.mark.slow
def test_text_from_a_page_stays_data(name, typed, selector, other):
    def made_with(name, typed, selector):
        target = f"role=link[name={json.dumps(f'zq7 {name}', ensure_ascii=False)}]"
        commands = [("fill", "#q", f"{typed} zq7"), ("click", target), ("extract", "li", f"a={selector}")]
        return draft(("goto", SITE), *commands, params=["q=zq7"])

    def skeleton(made):
        nodes = ast.walk(ast.parse(made.files["script.py"], feature_version=(3, 11)))
        return [(type(n), getattr(n, "id", ""), getattr(n, "attr", "")) for n in nodes]

    made = made_with(name, typed, selector)
    assert skeleton(made) == skeleton(made_with("a", "b", "c"))
    assert made.files["script.py"].decode().replace("\n", "").isprintable()
    _, fill, click, extract = calls(made, q=other)
    assert fill == call.fill("#q", f"{typed} {other}")
    assert json.loads(click.args[0].removeprefix("role=link[name=")[:-1]) == f"{other} {name}"
    assert extract == call.extract("li", {"a": selector})


@settings(max_examples=80)
@given(values, values, values.map(lambda text: "".join(text.replace("=", "").split()) or "f"))
@example("2024-13-45", "null", "no")
@example("a: b #c", "1e3", "1")
def test_text_stays_data_in_the_manifest(prose, value, field):
    made = draft(
        ("goto", SITE),
        ("fill", "#q", value),
        ("extract", "li", f"{field}=b"),
        params=[f"q={value}"],
        description=prose,
        triggers=[prose],
    )
    manifest, said = manifest_of(made), " ".join(prose.split())
    assert (manifest.description, manifest.triggers, manifest.args[0].default) == (said, (said,), value)
    assert (manifest.hosts, manifest.access, manifest.trusted) == (("shop.example.com",), "write", False)
    assert manifest.output["properties"]["items"]["items"]["required"] == [field]


@given(values.filter(lambda text: text not in ("in", "q", "x")), values)
@pytest.mark.slow
def test_an_argument_stays_within_its_part_of_a_url(recorded, other):
    url = f"{SITE}/in/{quote(recorded, safe='')}?q={quote_plus(recorded)}&x"
    [goto, _] = calls(draft(("goto", url), ROWS, params=[f"v={recorded}"]), v=other)
    parts = urlsplit(goto.args[0])
    assert (parts.netloc, parts.fragment) == ("shop.example.com", "")
    assert [unquote(segment) for segment in parts.path.split("/")] == ["", "in", other]
    assert parse_qs(parts.query) == {"q": [other]}


@pytest.mark.parametrize(
    ("path", "param", "expected"),
    [
        ("/v2/list?page=2&size=2", "page=2", "/v2/list?page=a+b%2Fc&size=2"),
        ("/page-2.html?x=%20", "n=2", "/page-a%20b%2Fc.html?x=%20"),
        ("/shop?shop=shop", "q=shop", "/a%20b%2Fc?shop=a+b%2Fc"),
        ("/?q=red%20tea+pots", "q=tea", "/?q=red%20a+b%2Fc+pots"),
        ("/?q=p%c3%a3o%20doce", "q=pão doce", "/?q=a%20b%2Fc"),
        ("/psf/black/issues", "repo=psf/black", "/a%20b/c/issues"),
        ("/#/user/ana", "class=ana", "/#/user/a%20b%2Fc"),
        ("/x?q=20%20kg", "browse=20", "/x?q=a+b%2Fc%20kg"),
    ],
)
def test_a_value_in_a_url(path, param, expected):
    made = draft(("goto", SITE + path), ROWS, params=[param])
    assert calls(made, **{param.partition("=")[0]: "a b/c"})[0] == call.goto(SITE + expected)


def test_values_within_values_and_short_ones():
    made = draft(
        ("goto", SITE),
        ("fill", "#street", "2 York Road"),
        ("fill", "#city", "New York"),
        ("select", "#count", "2"),
        ("wait", "text=Rooms in New York"),
        ROWS,
        params=["road=York", "city=New York", "count=2"],
    )
    assert calls(made, road="Elm", city='Rio "X"', count="5")[1:5] == [
        call.fill("#street", "2 Elm Road"),
        call.fill("#city", 'Rio "X"'),
        call.select("#count", "5"),
        call.wait('internal:text="Rooms in Rio \\"X\\""i'),
    ]


A, B = ("goto", f"{SITE}/a"), ("goto", f"{SITE}/b")
FOLLOW = ("click", LINK, {"url": f"{SITE}/more"})


@pytest.mark.parametrize(
    ("commands", "options", "kept"),
    [
        ([A, ("scroll",), FOLLOW, B, ROWS], {}, {4, 5}),
        ([A, B, ROWS], {"keep_detours": True}, {1, 2, 3}),
        ([(*A, {"changed_cookies": True}), B, ROWS], {}, {1, 2, 3}),
        ([A, B, ROWS], {"entries": [entry(0, f"{SITE}/add", to="/a")]}, {1, 2, 3}),
        ([A, B, ROWS], {"params": ["p=a"]}, {1, 2, 3}),
        ([A, FOLLOW, ("back", {"url": A[1]}), ROWS], {}, {1, 4}),
        ([A, ("click", LINK, {"url": B[1], "held": ("delete",)}), A, ROWS], {}, {1, 2, 3, 4}),
        ([A, ("click", "#save"), ("wait", ".saved"), B, ROWS], {}, {1, 2, 3, 4, 5}),
        ([A, ROWS, FOLLOW], {}, {1, 2}),
        ([A, ROWS, ("click", "#pay")], {}, {1, 2, 3}),
        ([A, ("click", "#x"), ("click", "#y"), ROWS], {"from_step": 3}, {3, 4}),
    ],
)
def test_which_steps_are_kept(commands, options, kept):
    made = draft(*commands, **options)
    assert made.kept == kept
    assert calls(made, p="a")[0].args[0].startswith(SITE)


def test_access_hosts_and_fixture_are_those_of_the_kept_steps():
    entries = [
        entry(0, "https://other.example.org/"),
        entry(0, "https://cdn.example.net/app.js", "text/javascript"),
        entry(2, "https://go.example.org/b", to=B[1]),
        entry(2, B[1]),
        entry(2, f"{SITE}/photo", "image/png", size=100_000),
    ]
    commands = [
        ("goto", "https://other.example.org/"),
        FOLLOW,
        ("goto", "https://go.example.org/b", {"url": B[1]}),
    ]
    made = draft(*commands, ROWS, entries=entries)
    assert (manifest_of(made).access, manifest_of(made).hosts) == (
        "read",
        ("go.example.org", "shop.example.com"),
    )
    fixture = made.files["fixtures/replay.har"]
    assert [e["request"] for e in json.loads(fixture)["log"]["entries"]] == [
        e["request"] for e in entries[1:]
    ]
    assert len(fixture) < 5000


def test_passwords_files_and_keys_are_not_written_down():
    secret = {"password_field": "pw"}
    made = draft(
        ("goto", f"{SITE}/?api_key=k-123456"),
        ("press", "", secret),
        ("type", "", {**secret, "url": B[1]}),
        ("fill", "#code", "{{secret:code}}"),
        ("upload", "#file", "/home/me/tax.pdf"),
        ("download", "#report", "/home/me/report.csv"),
        params=["key=k-123456"],
    )
    assert calls(made, key="new") == [
        call.goto(f"{SITE}/?api_key=new"),
        call.fill(":focus", "<made-password>"),
        call.press("Enter"),
        call.fill("#code", "<code>"),
        call.upload("#file", "in/any.pdf"),
        call.download("#report", "report.csv"),
    ]
    assert manifest_of(made).secrets == ("made-password", "code")
    assert not any(b"k-123456" in data or b"/home/me" in data for data in made.files.values())


def test_a_card_is_an_argument_whose_value_is_not_kept():
    card, typed = "4111 1111 1111 1111", {"typed": (1,)}
    commands = [
        ("goto", SITE),
        ("fill", "#number", card, typed),
        ("fill", "#cvc", "737", typed),
        ("click", "#go", {"held": ("card-form",)}),
    ]
    with pytest.raises(SkillcellError, match="Step 3 typed a card"):
        draft(*commands, params=[f"card={card}"])
    made = draft(
        *commands, params=[f"card={card}", "code=737"], entries=[entry(3, f"{SITE}/?n={quote_plus(card)}")]
    )
    assert not any(b"1111" in data or b"737" in data for data in made.files.values())


def test_a_profile_is_proved_on_the_page_where_the_work_begins():
    commands = [A, FOLLOW, ("click", "#pay", {"url": f"{SITE}/paid"}), ROWS]
    assert manifest_of(draft(*commands, profile=True)).login == f"{SITE}/more"
    assert manifest_of(draft(*commands)).login is None


@pytest.mark.parametrize(
    ("commands", "options", "says"),
    [
        ([A, ("text",)], {}, "only looked around"),
        ([A, (*ROWS, {"output": '{"items": [], "count": 0}'})], {}, "found nothing"),
        ([A, ROWS], {"from_step": 3}, "no step 3"),
        ([A, ROWS], {"params": ["q=hunter2"]}, "was not typed"),
        ([A, ROWS], {"params": ["q=shop"]}, "was not typed"),
        ([A, ROWS], {"params": ["q=a", "r=a"]}, "same value"),
        ([A, ROWS], {"params": ["a-b=a", "a_b=b"]}, "twice"),
        ([A, ROWS], {"params": ["q); import os #=hunter2"]}, "NAME=VALUE"),
        ([A, ROWS], {"params": ["q= "]}, "must be text"),
        ([A, ROWS], {"login": "nowhere"}, "--login"),
        ([A, ("cookie", "sid=hunter2"), ROWS], {}, "credential"),
        ([A, ("header", "Authorization:", "hunter2"), ROWS], {}, "credential"),
        ([("goto", f"{SITE}/?access_token=hunter2"), ROWS], {}, "credential"),
        ([("goto", "https://hunter2@shop.example.com/"), ROWS], {}, "credential"),
        ([A, ("eval", "x.js"), ROWS], {}, "read a file"),
    ],
)
def test_refusals_name_the_cause_and_no_value(commands, options, says):
    with pytest.raises(SkillcellError, match=says) as refusal:
        draft(*commands, **options)
    assert "hunter2" not in str(refusal.value)
