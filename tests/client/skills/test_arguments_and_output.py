import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.arguments import check_arguments
from skillcell.skills.output import check_output
from skillcell.skills.schema import is_plain
from tests.support.library import manifest

TYPED = manifest("""args:
- {name: url, type: url, required: true}
- {name: n, type: integer, default: 3}
- {name: price, type: number}
- {name: all, type: boolean}
- {name: q}""")


def test_arguments_reach_the_script_as_gstack_passes_them():
    checked = check_arguments(
        TYPED, ["q= a=b\n--arg ", "url=HTTPS://Bücher.de:8443/a b", "all=Yes", "extra="]
    )
    assert checked.argv[::2] == ["--arg"] * 5
    assert checked.argv[1::2] == [
        "q= a=b\n--arg ",
        "url=HTTPS://Bücher.de:8443/a b",
        "all=true",
        "extra=",
        "n=3",
    ]
    assert checked.url_hosts == ("xn--bcher-kva.de:8443",)
    assert ["'extra'" in warning for warning in checked.warnings] == [True]


@pytest.mark.parametrize(
    "argument",
    [
        *("n=1.5", "n=", "n=1_0", "n=٣", "price=nan", "price=1,5", "all=perhaps", "q=\0", "q", "=x"),
        *(
            "url=example.com",
            "url=file:///etc/hosts",
            "url=https://a.test@b.test/",
            "url=https://a.test\\.b.test/",
        ),
        *("url=https://a.test\n.b.test/", "url=https://", "url=https://a.test:99999/"),
    ],
)
def test_a_bad_argument_is_refused_with_the_usage(argument):
    with pytest.raises(SkillcellError) as caught:
        check_arguments(TYPED, [argument, "url=https://example.com/"])
    assert caught.value.reason is Reason.BAD_ARGUMENT
    assert "--arg url=URL [--arg n=INTEGER]" in caught.value.hint


def test_missing_and_oversized_arguments():
    with pytest.raises(SkillcellError, match="needs the argument url"):
        check_arguments(TYPED, [])
    with pytest.raises(SkillcellError, match="--input"):
        check_arguments(TYPED, ["q=" + "x" * 200_000])


def refusal(stdout, schema=None, **options):
    with pytest.raises(SkillcellError) as caught:
        check_output(replace(manifest(""), output=schema), stdout, **options)
    assert caught.value.reason is Reason.BAD_OUTPUT
    return caught.value.message


@pytest.mark.parametrize("text", ["null", ' {"é": [1e999]}\n', "9" * 5000], ids=len)
def test_json_passes_unchanged(text):
    assert check_output(manifest(""), text.encode()) == text


@pytest.mark.parametrize(
    ("stdout", "cause"),
    [
        (b" \n", "empty"),
        (b"Loading\n{}", "line 1, column 1"),
        (b"{}\n{}", "more follows"),
        (b"[NaN]", "NaN"),
        (b"[-Infinity]", "Infinity"),
        (b'"\xff"', "UTF-8"),
        (b"\xef\xbb\xbf{}", "not JSON"),
        pytest.param(b"[" * 500_000, "nested", id="deep"),
    ],
)
def test_what_is_not_one_json_document(stdout, cause):
    assert cause in refusal(stdout)


def test_a_misfit_says_where_and_never_quotes_the_output():
    schema = {"properties": {"rows": {"items": {"type": "integer"}}}, "required": ["rows"]}
    assert check_output(replace(manifest(""), output=schema), b'{"rows": [1]}')
    message = refusal(b'{"rows": [1, "private"]}', schema)
    assert "$.rows[1]: it is a string" in message
    assert "private" not in message
    assert "'rows' is a required property" in refusal(b"{}", schema)


def test_references_and_patterns_work():
    skill = manifest("output: {items: {$ref: '#/$defs/id'}, $defs: {id: {pattern: '^[0-9]+$'}}}")
    assert check_output(skill, b'["12"]') == '["12"]'
    assert "$[0]: it breaks `pattern" in refusal(b'["x"]', skill.output)


def test_a_remote_reference_is_never_fetched(make_site):
    site = make_site({"/s.json": "{}"})
    assert "does not define" in refusal(b"1", {"$ref": site.url("/s.json")})
    assert site.requests == []
    with pytest.warns(DeprecationWarning, match="remote"):
        Draft202012Validator({"$ref": site.url("/s.json")}).validate(1)
    assert site.hits("/s.json"), "the control: left to itself, the library does fetch"


@pytest.mark.slow
def test_a_schema_that_would_never_end_is_stopped():
    assert "cannot be checked" in refusal(b"1", {"$ref": "#"})
    stdout = json.dumps("a" * 60 + "!").encode()
    assert "cannot be checked" in refusal(stdout, {"pattern": "^(a+)+$"}, cpu_seconds=1)


KEYWORDS = ["type", "properties", "items", "required", "enum", "minimum", "maxItems", "title", "const"]
SCHEMAS = st.recursive(
    st.sampled_from([None, True, -1, 2, 0.5, "string", "text"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(KEYWORDS), SCHEMAS, min_size=1, max_size=1))
def test_the_quick_check_passes_only_valid_schemas(schema):
    if is_plain(schema):
        Draft202012Validator.check_schema(schema)
