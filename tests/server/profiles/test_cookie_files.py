import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell_server.profiles.cookie_files import read_cookie_file

NOW = 1_800_000_000
TEXT, EXTENSION, STORAGE = (
    (Path(__file__).parent / "data" / name).read_text(encoding="utf-8")
    for name in ("cookies.txt", "extension.json", "storage-state.json")
)
COOKIES = json.loads(STORAGE)["cookies"]


def read(saved):
    return read_cookie_file(saved if isinstance(saved, bytes) else saved.encode(), "f", NOW)


def one(**fields):
    return json.dumps([{"name": "n", "value": "canary", "domain": "a.example", **fields}])


SAME_COOKIES = {
    "cookies.txt": TEXT,
    "extension": EXTENSION,
    "storage state": STORAGE,
    "wrapped": f'{{"url": "https://loja.example", "cookies": {EXTENSION}}}',
    "notepad": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "mark": EXTENSION.encode("utf-8-sig"),
    "spaces for tabs": TEXT.replace("\t", "    "),
    "quoted": "\n".join('"' + line.replace("\t", '"\t"') + '"' for line in TEXT.splitlines()),
    "padded": STORAGE.replace('"sid"', '" sid "'),
    "no dot": TEXT.replace("\n.loja", "\nloja").replace("TRUE", "true"),
    "milliseconds": TEXT.replace("4102444800", "4102444800000"),
    "since 1601": TEXT.replace("4102444800", "15746918400000000"),
    "dates": EXTENSION.replace("4102444800", '"2100-01-01T00:00:00Z"'),
    "selenium": STORAGE.replace('"expires": -1,', "").replace("expires", "expiry"),
    "pasted": f"```json\n{EXTENSION}```\n",
}


@pytest.mark.parametrize("form", SAME_COOKIES)
def test_every_form_gives_the_same_cookies(form):
    imported = read(SAME_COOKIES[form])
    assert (imported.state.cookies, imported.warnings) == (COOKIES, [])


def test_storage_and_a_firefox_extensions_names_are_read():
    [origin] = read(STORAGE.encode("cp1252")).state.origins
    assert (origin["origin"], origin["localStorage"]) == (
        "https://loja.example",
        [{"name": "nome", "value": "João"}],
    )
    raw = {
        "Host raw": "https://.loja.example/",
        "Name raw": "idioma",
        "Path raw": "/",
        "Content raw": "pt-BR",
    }
    raw |= {"Expires": "01-01-2100 00:00:00", "Expires raw": "4102444800", "Send for raw": "true"}
    assert read(json.dumps([raw | {"This domain only raw": "false"}])).state.cookies == COOKIES[:1]


def test_what_no_browser_would_keep_is_left_out_with_a_warning():
    odd = [
        ".com\tTRUE\t/\tFALSE\t0\tn\tv",
        "a.example\tFALSE\t/\tFALSE\t1\tn\tv",
        "a.example\tFALSE\t/\tFALSE\t0\tm\tv;w",
    ]
    imported = read(TEXT + "\n".join(odd))
    assert imported.state.cookies == COOKIES
    assert imported.warnings == [
        "f, line 7 is left out: every site under com would get it",
        "f, line 9 is left out: its name or value is not one that a cookie can have",
        "1 of the cookies had expired",
    ]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("# only a comment", "holds no cookies"),
        ("sid=canary; other=1", "line 1: this is a Cookie header"),
        (TEXT + "a.example\tcanary", "line 7: a cookies.txt line has 7 fields, and this has 2"),
        ('{"url": "x", "version": 2, "data": "canary"}', "is encrypted"),
        ('{"log": {}}', "no list of cookies"),
        (one()[:-5], "ends too early"),
        (one(domain=None), "cookie 1: it has no `domain`"),
        (one(secure="canary"), "`secure` is neither"),
        (one(expires="01/02/2030"), "its expiry is neither"),
        (one(expires=5), "had expired"),
        (
            '{"origins": [{"origin": "https://a.example", "localStorage": {"k": "canary"}}]}',
            "origin 1: its `local",
        ),
    ],
)
def test_a_broken_file_is_refused_with_the_place_and_no_value(saved, cause):
    with pytest.raises(SkillcellError, match=cause) as caught:
        read(saved)
    assert caught.value.reason is Reason.BAD_FILE
    assert "canary" not in str(caught.value)


@given(
    st.sampled_from([*COOKIES[0], "hostOnly", "session", "partitionKey", "url"]),
    st.sampled_from(
        [None, True, -1, 1e99, 10**400, "", ".", "\ud800", "[::1]", "0001-01-01", "nan", [1], {}]
    ),
)
def test_any_damage_gives_sound_cookies_or_a_refusal(field, junk):
    try:
        state = read(json.dumps([COOKIES[0] | {field: junk}, COOKIES[1]])).state
    except SkillcellError as error:
        assert error.message.startswith("f, cookie 1: ")
    else:
        assert COOKIES[1] in state.from_bytes(state.to_bytes()).cookies
