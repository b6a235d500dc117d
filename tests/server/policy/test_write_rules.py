import json
from urllib.parse import quote, unquote, urlencode

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skillcell.skills.write_words import plain_words
from skillcell.skills.writes import WriteRule, parse_rule
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write import read_write
from skillcell_server.policy.write_fields import MAX_BODY_BYTES
from skillcell_server.policy.write_narrowing import block_rule, narrowest_rules
from skillcell_server.policy.write_rules import GuardRules, allows, blocks

HOSTS = Sites.of(["git.example"])
FORM, JSON = "application/x-www-form-urlencoded", "application/json"
MULTIPART = "multipart/form-data; boundary=XyZ"
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
words = st.text("abcxyz", min_size=1, max_size=5)


def sent(path, body="", kind=FORM, method="POST", **headers):
    url = path if "://" in path else "https://git.example" + path
    data = body.encode() if isinstance(body, str) else body
    return read_write(method, url, {"Content-Type": kind, **headers}, data)


def goes(lines, write):
    return allows(map(parse_rule, lines.split("\n")), write, HOSTS)


def multipart(*parts):
    head = '--XyZ\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    return "".join(head.format(*part) for part in parts) + "--XyZ--\r\n"


def graphql(query, path="/graphql", **members):
    return sent(path, json.dumps({"query": query, **members}), JSON)


def lines(*writes, **options):
    return [str(rule) for rule in narrowest_rules(writes, HOSTS, **options)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "one method"),
        ("/a", "one method"),
        ("PSOT /a", "one method"),
        ("GET /a", "not a write"),
        ("POST", "path must follow"),
        ("POST issues", "has no path"),
        ("POST /a?b=c", "NAME=VALUE"),
        ("POST /**/a", "come last"),
        ("POST /a*", "whole segment"),
        ("POST /a/%2e%2e/b", r"\.\. segment"),
        ("POST /a/{id}", "in place of"),
        ("POST *.example/a", "wildcards"),
        ("POST /a b=1 b=2", "twice"),
        ("POST /a b='c", "not closed"),
        ("POST /a mutation", "one field"),
        ("POST /a\x1b", "control"),
        ("WS /socket", "stands alone"),
    ],
)
def test_a_bad_rule_says_why(line, cause):
    with pytest.raises(ValueError, match=cause):
        parse_rule(line)


def test_a_rule_has_one_spelling():
    rule = parse_rule('Block  post HTTPS://Git.Example:8443/é/* do="Save it" a=*')
    assert str(rule) == "block POST git.example:8443/%C3%A9/* a=* do=Save%20it"


@seeded
@given(st.text(min_size=1), st.none() | st.text())
def test_any_field_survives_its_line_and_yaml(name, value):
    rule = WriteRule("POST", "", "/a", ((name, value),))
    assert [parse_rule(line) for line in yaml.safe_load(f"- {rule}")] == [rule]


def test_plain_words():
    def said(*rules):
        return plain_words([parse_rule(rule) for rule in rules], ["git.example"])

    assert said("POST /*/*/issues/new") == "may create issues on git.example; may send nothing else"
    assert said("DELETE api.example/v2/items/*").startswith("may delete items on api.example;")
    assert said("POST /app.php do=save").startswith("may send data to /app.php on git.example with do=save;")
    assert said("POST /issues/*").startswith("may send data to /issues/* on")
    assert said("POST /**").startswith("may send anything on git.example")
    assert said("block POST /collect") == said() == "may send nothing"
    assert plain_words(None, []) == "may send anything"


def test_an_override_makes_a_write_and_gives_its_method():
    assert sent("/a?method=delete&x=1;y", method="GET") is None
    for write in (
        sent("/a?_method=delete", method="GET"),
        sent("/a?%5Fmethod=DELETE"),
        sent("/a", "_method=DELETE"),
        sent("/a", '{"\\u005fmethod": "DELETE"}', JSON),
        sent("/a", multipart(("_method", "DELETE")), MULTIPART),
        sent("/a", method="GET", X_HTTP_Method_Override="DELETE"),
    ):
        assert goes("DELETE /a", write) and not goes("POST /a", write)


def test_an_unclear_method_or_body_matches_no_rule_but_can_be_blocked():
    for write in (
        sent("/a?_method=PUT", "_method=DELETE"),
        sent("/a?_method=GET", "_method=DELETE"),
        sent("/a?_method=POST", method="DELETE"),
        sent("/a?x=1;_method=DELETE"),
        *(
            sent("/a", f"{name}=DELETE")
            for name in (".method", "_METHOD", "_method[]", "+_method", "%u005fmethod")
        ),
        sent("/a", "_method=DELETE", ""),
        sent("/a", '{"_method": "DELETE"}'),
        sent("/a", '{"_method": "DELETE",}', JSON),
        sent("/a", "{}".encode("utf-16"), JSON),
        sent("/a", "[" * 100_000, JSON),
        sent("/a", "a=b", FORM + "; charset=ibm037"),
        sent("/a", "a=b", f"{JSON}, {FORM}"),
        sent("/a", "a=b", Content_Encoding="gzip"),
        sent("/a", X_Original_URL="/b"),
        sent("/a", b"a" * (MAX_BODY_BYTES + 1)),
        sent("/a", None),
        sent("/a", multipart(("a", "b")).replace('"a"', "_method"), MULTIPART),
        sent("/a", multipart(("a", "b")) + "more", MULTIPART),
    ):
        assert not goes("POST /**\nPUT /**\nDELETE /**", write), write.data[:80]
        assert not lines(write)
        assert blocks([block_rule(write)], write, HOSTS)


def test_a_field_must_have_its_value_wherever_it_stands():
    rule = "POST /a my_action=save"
    upload = multipart(("my_action", "save"), ('f"; filename="f.bin', "my_action=x" * 2_000_000))
    for write in (
        sent("/a?my_action=save"),
        sent("/a?my_action=save", "my_action=save&x=1"),
        sent("/a", '{"my_action": "save", "x": {"my_action": 1}}', JSON),
        sent("/a", upload, MULTIPART),
        sent("/a?my_action=save", b"\x89PNG\xff", "image/png"),
    ):
        assert goes(rule, write)
    variants = (
        "my_action",
        "my.action",
        "my+action",
        "my[action",
        "MY_ACTION",
        "my_action[]",
        "my.action[x]",
    )
    for write in (
        sent("/a"),
        sent("/a", "my_action=Save"),
        sent("/a", "my.action=save"),
        *(
            sent("/a?my_action=save", f"{name}=move")
            for name in (*variants, "my_action%00x", "+" * 600 + "my_action", "x=1;my_action")
        ),
        sent("/a", '{"my_action": "move", "my_action": "save"}', JSON),
        sent("/a", '{"my_action": "save", "x": "&my_action=move&"}', JSON),
        sent("/a?my_action=save", '[{"my_action": "move"}]', JSON),
        sent("/a?my_action=save", "<my_action>move</my_action>", "text/xml"),
    ):
        assert not goes(rule, write), write.data


def test_wildcards():
    assert goes("POST /a/*/c", sent("/a/b%20b/c?d=/e"))
    assert all(goes("POST /a/**", sent(path)) for path in ("/a/", "/a/b", "/a/b/c/"))
    assert not any(goes("POST /a/*", sent(path)) for path in ("/a", "/a/", "/a/b/", "/a/b/c"))
    assert not any(goes("POST /a/**", sent(path)) for path in ("/a", "/ab/c", "/a//b"))
    assert goes("POST /a/b%2Fc", sent("/a/b%2fc"))


@seeded
@given(words, words, st.sampled_from("/\\;\0"), st.integers(1, 3), st.booleans())
def test_no_wildcard_spans_an_encoded_separator(left, right, separator, times, lower):
    for _ in range(times):
        separator = quote(separator, safe="")
    assert goes("POST /a/*", sent(f"/a/{left}{right}"))
    assert not goes(
        "POST /a/*\nPOST /**", sent(f"/a/{left}{separator.lower() if lower else separator}{right}")
    )


@seeded
@given(
    st.lists(words, max_size=3),
    st.lists(st.sampled_from([".", "%2e", "%2E", "%252e"]), min_size=1, max_size=2),
    st.sampled_from(["", ";", ";x", "%20"]),
)
def test_no_rule_matches_a_dot_segment(before, dots, tail):
    assert not goes("POST /**", sent("/".join(["", *before, "".join(dots) + tail, "b"])))


@seeded
@given(words, st.integers(1, 65535))
def test_case_counts_in_a_path_and_a_named_host_is_exact(word, port):
    assert goes(f"POST git.example/{word}", sent(f"https://GIT.example.:443/{word}"))
    assert not goes(f"POST /{word}", sent(f"/{word.upper()}"))
    assert goes(f"POST git.example:{port}/a", sent(f"http://git.example:{port}/a"))
    assert goes("POST git.example/a", sent(f"https://git.example:{port}/a")) == (port == 443)
    assert not goes("POST git.example/a", sent(f"https://{word}.git.example/a"))
    assert not goes("POST /a", sent(f"https://git.example@{word}.example/a"))


def test_a_declared_host_must_be_within_the_sessions_reach():
    rules, write = (parse_rule("POST api.test/a"),), sent("https://api.test/a")
    assert not GuardRules(True, rules, hosts=HOSTS).declares(write)
    assert GuardRules(True, rules, hosts=HOSTS, resources=Sites.of(["api.test"])).declares(write)


STAR = "POST /graphql query\nPOST /graphql mutation addStar"


@seeded
@given(
    st.lists(st.tuples(st.sampled_from(["addStar", "drop"]), st.integers(0, 3)), min_size=1, max_size=4),
    st.booleans(),
)
def test_every_field_that_a_mutation_runs_needs_a_rule(fields, batched):
    forms = ("{0}", "addStar: {0}(a: 1) {{ id }}", "... on Mutation {{ {0} }}", "...{0}")
    selections = [forms[form].format(field) for field, form in fields]
    rest = " fragment drop on M { ...drop drop } fragment addStar on M { addStar } query Q { drop }"
    chosen = [[one] for one in selections] if batched else [selections]
    batch = [{"query": f"mutation M {{ {' '.join(s)} }}{rest}", "operationName": "M"} for s in chosen]
    write = sent("/graphql", json.dumps(batch if batched else batch[0]), JSON)
    assert goes(STAR, write) == all(field == "addStar" for field, _ in fields)
    assert lines(write) == sorted({f"POST /graphql mutation {field}" for field, _ in fields})


def test_an_unclear_graphql_request_matches_nothing_and_gives_no_line():
    both = "query A { a } mutation B { drop }"
    for write in (
        graphql(both, operationName="A"),
        graphql(both, "/graphql?operationName=A", operationName="A"),
        graphql("{ a(b: $c) }", variables={"c": "x=1&y=2"}),
        sent("/graphql", "{ a }", "application/graphql"),
        sent("/graphql", urlencode({"query": "{ a }"})),
    ):
        assert goes(STAR, write)
    for write in (
        graphql(both),
        graphql(both, operationName="C"),
        graphql(both, "/graphql?operationName=B", operationName="A"),
        graphql("mutation A { drop } query A { a }", operationName="A"),
        graphql("{ a }", "/graphql?query=mutation{drop}"),
        graphql("{ a }", extensions={"persistedQuery": {"sha256Hash": "ab"}}),
        graphql(None, extensions={"persistedQuery": {"sha256Hash": "ab"}}),
        graphql("{ a }", id="7"),
        graphql("{ a }", Query="mutation { drop }"),
        graphql("{ a }", variables={"x": "&query=mutation{drop}&"}),
        graphql("subscription { a }"),
        graphql("mutation { ...missing }"),
        graphql("{ a " * 5000 + "}" * 5000),
        sent("/graphql", '{"query": "mutation { drop }", "query": "{ a }"}', JSON),
    ):
        assert not goes(STAR, write) and not lines(write), write.data[:80]
    assert not goes(STAR, graphql("{ a }", "/delete"))


def test_the_narrowest_rule_keeps_the_action_and_nothing_private():
    assert lines(sent("/ann/web/issues/12/edit"), arguments=["ann/web"]) == ["POST /*/*/issues/*/edit"]
    assert lines(sent("/v14/issue14"), arguments=["14"]) == ["POST /v14/*"]
    assert lines(sent("/oauth2/issue12"), arguments=["2"]) == ["POST /oauth2/issue12"]
    assert lines(sent("/v2/wiki/my-page"), arguments=["My page"]) == ["POST /v2/wiki/*"]
    assert lines(sent("https://api.test:8443/k/hunter2"), private=["hunter2"]) == ["POST api.test:8443/k/*"]
    edit = sent("/api.php", "action=edit&text=hello&csrf_action=abc&_save=Save&type=hunter2")
    [rule] = lines(edit, private=["hunter2"])
    assert rule == "POST /api.php _save=* action=edit type=*"
    assert not goes(rule, sent("/api.php", "action=move&_save=Save&type=a"))
    assert not lines(sent("/api.php?action=edit", "action=move"))


@pytest.mark.parametrize(
    ("path", "saving", "other"),
    [
        ("/pages/7/edit/", "title=a", "title=a&action-publish=Publish"),
        ("/pages/add/blog/", "title=a", "title=a&btnDelete="),
        ("/updateItem", "title=a", "title=a&op=moveItem"),
        ("/pages/7/change/", "_save=Save", "_save=Save&_delete=Delete"),
        ("/items/edit/7", "save=Save", "save=Save+as+new"),
        ("/items/create", "save=Save+and+add+another", "save=Save+%26+publish"),
        ("/items", "kind=edit", "kind=move"),
        ("/", "%40action=Login", "%40action=retire"),
        ("/", "%3Aaction=Login", "%3Aaction=retire"),
        ("/", "form%3Aaction=Login", "form%3Aaction=retire"),
        ("/", "%24task=Login", "%24task=retire"),
        ("/items", "publish=false", "publish=true"),
        ("/?edit=item", "save=1&qty=2", "save=1&qty=2&delete=Delete"),
        ("/index.php", "action=update", "action=update&btnRemove="),
        ("/wiki.php?do=edit", "text=a&do[save]=", "text=a&do[draftdel]="),
        ("/wiki.php", "do=admin&fn[next]=", "do=admin&fn[delete]="),
        ("/ajax.php", "call=qsearch", "call=draftdel"),
        ("/", "auth[user]=ann&auth[password]=hunter2", "query=drop+table+item"),
    ],
)
def test_a_rule_for_saving_allows_no_other_action(path, saving, other):
    [rule], [other_rule] = lines(sent(path, saving)), lines(sent(path, other))
    assert goes(rule, sent(path, saving)) and goes(other_rule, sent(path, other))
    assert not goes(rule, sent(path, other))
    assert goes("POST /**", sent(path, other))


def test_a_sign_in_is_known_by_its_path_or_else_by_its_password_field():
    assert lines(sent("/login", "user=ann&password=hunter2")) == ["POST /login"]
    assert lines(sent("/", "user=ann&password=hunter2")) == ["POST / password=*"]
    assert lines(sent("/", "passenger=ann&password=")) == ["POST /"]


def test_a_bulk_actions_rule_names_the_action_and_not_the_rows():
    for rows in "_selected_action=7", "_selected_action=ann&_selected_action=bo":
        assert lines(sent("/orders/", f"action=ship&{rows}")) == ["POST /orders/ action=ship"]
    assert lines(sent("/orders/", "selected_action=ship&id=7")) == ["POST /orders/ selected_action=ship"]


@seeded
@given(
    st.text(max_size=20), st.binary(max_size=40), st.sampled_from([FORM, JSON, MULTIPART, "", "text/plain"])
)
def test_whatever_is_sent_its_lines_allow_it(path, body, kind):
    write = sent("/" + quote(unquote(path), safe="/?=&;:*"), body, kind)
    found = lines(write)
    assert not found or goes("\n".join(found), write)


def test_a_verb_at_the_end_of_a_path_is_not_what_is_changed():
    said = plain_words([parse_rule("DELETE /admin/product/delete")], ["git.example"])
    assert said.startswith("may delete product on git.example;")
