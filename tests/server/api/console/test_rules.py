"""The console's pure rules, and its two languages."""

import json
import re
from importlib import resources

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import SkillcellError
from skillcell.v1 import console_pb2 as pb
from skillcell_server.api.console.live import is_sound
from skillcell_server.policy.console_origin import check_origin, is_loopback_authority, link_host

STATIC = resources.files("skillcell_server.api.console") / "static"


@pytest.mark.parametrize("host", ["127.0.0.1:7412", "127.8.0.1:1", "LOCALHOST:9", "localhost", "[::1]:80"])
def test_loopback_hosts_count_on_any_port(host):
    assert is_loopback_authority(host)


@pytest.mark.parametrize(
    "host",
    [
        "",
        "example.com:7412",
        "127.0.0.1.example.com",
        "localhost.example.com",
        "site.localhost:7412",
        "localhost@example.com",
        "example.com@localhost",
        "localhost:80.example.com",
        "localhost\n",
        "0.0.0.0:7412",
        "[::]:7412",
        "192.0.2.1:7412",
        "host.docker.internal:7412",
    ],
)
def test_other_hosts_do_not(host):
    assert not is_loopback_authority(host)


@given(st.text(), st.sampled_from(["", ":7412"]))
def test_no_name_under_a_public_domain_passes(label, port):
    assert not is_loopback_authority(f"{label}.example.com{port}")


@pytest.mark.parametrize(
    ("origin", "fetch_site"),
    [
        ("http://127.0.0.1:8000", None),
        ("http://localhost:7412", None),
        ("null", None),
        (None, "same-site"),
        (None, "cross-site"),
    ],
)
def test_another_port_is_another_site(origin, fetch_site):
    check_origin("127.0.0.1:7412", "http://127.0.0.1:7412", "same-origin")
    with pytest.raises(SkillcellError, match="other sites"):
        check_origin("127.0.0.1:7412", origin, fetch_site)


def test_a_link_names_loopback_whatever_is_bound():
    bound = ["127.0.0.2", "::1", "0.0.0.0", "::", "192.0.2.1"]
    assert list(map(link_host, bound)) == ["127.0.0.2", "[::1]", "127.0.0.1", "[::1]", "127.0.0.1"]


def test_live_input_is_bounded():
    def pointer(**fields):
        return {"pointer": {"kind": pb.POINTER_KIND_DOWN, **fields}}

    sound = [pointer(x=-3, button=2, clicks=3), {"key": "Tab"}, {"text": "ç"}, {"history": 3}]
    unsound = [{}, pointer(x=float("nan")), pointer(delta_y=1e9), pointer(button=3), pointer(clicks=4)]
    unsound += [pointer(kind=0), {"key": ""}, {"key": "k" * 65}, {"text": "t" * 10_001}, {"history": 9}]
    assert [fields for fields in sound + unsound if is_sound(pb.ViewInput(**fields))] == sound


def test_each_phrase_has_its_portuguese_with_the_same_blanks():
    quoted = r'"(?:[^"\\]|\\.)*"'
    pairs = re.findall(rf"({quoted}):\s+({quoted})", (STATIC / "portuguese.js").read_text())
    portuguese = {json.loads(english): json.loads(phrase) for english, phrase in pairs}
    scripts = "".join(file.read_text() for file in STATIC.iterdir() if file.name.endswith(".js"))
    assert set(portuguese) == set(map(json.loads, re.findall(rf"\bt\(\s*({quoted})", scripts)))
    for english, phrase in portuguese.items():
        assert sorted(re.findall(r"{\w+}", english)) == sorted(re.findall(r"{\w+}", phrase))
