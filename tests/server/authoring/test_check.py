import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.ports import reserve_port
from skillcell_server.authoring.shape import losses
from tests.server.authoring.agents import CliAgent
from tests.server.authoring.sites import PASSWORD, Billing, Catalogue
from tests.support.cli import write_skill
from tests.support.site import Response, redirect

documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=12,
)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"n": 3, "l": [{"a": "x"}]}, {"n": 0, "l": [{"a": "y", "new": 1}, {"a": None}]}, []),
        ({"n": 1, "ok": True}, {"n": 1.5, "ok": False}, []),
        ([{"sale": "x"}, {"sale": None}, {}], [{"sale": None}], []),
        ({"price": {"pan": 1}}, {"price": {"wok": 2}}, []),
        ({"l": []}, {"l": []}, []),
        ({"price": {"pan": 1}}, {"price": {"wok": None}}, ["price.* is now null"]),
        ({"l": [1, 2]}, {"l": []}, ["l is now empty; it had 2"]),
        ([1], [], ["the output is now empty; it had 1"]),
        ({"l": [{"a": "x"}]}, {"l": [{"a": None}, {"a": None}]}, ["l[].a is now null in every row"]),
        ({"a": "x", "b": "y"}, {"a": ""}, ["a is now empty", "b is gone"]),
        ({"a": {"b": 1}}, {"a": {"b": "1"}}, ["a.b was a number, and is now text"]),
    ],
)
def test_what_counts_as_lost(before, after, expected):
    assert [f"{found.where} {found.problem}" for found in losses(before, after)] == expected


@given(documents, documents)
def test_a_document_loses_nothing_against_itself(one, other):
    assert list(losses(one, one)) == []
    assert all(found.where and found.problem for found in losses(one, other))


def verdict(cli, *args):
    done = cli("check", *args, "--json")
    [check] = json.loads(done.out)
    assert done.code == check["exit_code"]
    return done.code, check["verdict"], [f"{f['where']} {f['problem']}" for f in check["findings"]]


def saved_pans(cli, site, name, *where):
    agent = CliAgent(cli)
    agent.open(site.host)
    agent.browse("goto", site.url("/list"))
    agent.browse("wait", "ul", "5000")
    agent.browse("extract", "li.product", "name=a", "price=.price")
    cli.as_person("skillify", name, "--yes", *where).ok()
    agent.close()


@pytest.mark.slow
def test_it_tells_the_causes_apart(cli, make_site):
    shop = Catalogue()
    site = make_site({**shop.pages, "/login": "<ul><li class=product>Sign in"}, port=reserve_port())
    saved_pans(cli, site, "pans", "--project", "--browser")

    def listed():
        [skill] = [skill for skill in cli("list", "--json").json() if skill["name"] == "pans"]
        return skill["last_check"] and skill["last_check"]["verdict"]

    shop.products = [("Wok", "30")]
    assert verdict(cli, "pans") == (0, "fine", [])
    shop.row = shop.row.replace("price", "cost", 1)
    assert verdict(cli, "pans") == (1, "site_changed", ["items[].price is now null"])
    assert listed() == "site_changed"
    site.pages["/list"] = "<ol></ol>"
    code, kind, [finding] = verdict(cli, "pans")
    assert (code, kind, finding.startswith("step 2, wait ul")) == (1, "site_changed", True)
    site.pages["/list"] = Response("<ul>busy<li class=product></ul>", 503)
    assert verdict(cli, "pans") == (4, "unreachable", [f"{site.url('/list')} answers 503"])
    site.pages["/list"] = redirect("/login")
    assert verdict(cli, "pans")[:2] == (3, "signed_out")
    site.close()
    assert verdict(cli, "pans")[:2] == (4, "unreachable")

    script = cli.cwd / ".skillcell/skills/pans/script.py"
    script.write_text(script.read_text().replace(".price", ".prize"))
    assert listed() is None
    assert verdict(cli, "pans") == (1, "skill_broken", ["items[].price is now null in every row"])


@pytest.mark.slow
def test_update_keeps_only_a_good_recording(cli, make_site):
    shop = Catalogue()
    site = make_site(shop.pages)
    saved_pans(cli, site, "pans", "--project")
    folder = cli.cwd / ".skillcell/skills/pans"
    recording = (folder / "fixtures/replay.har").read_bytes()

    shop.products, shop.row = [("Wok", "30")], shop.row.replace("price", "cost", 1)
    assert verdict(cli, "pans", "--update")[:2] == (1, "site_changed")
    assert (folder / "fixtures/replay.har").read_bytes() == recording
    (folder / "script.py").write_text((folder / "script.py").read_text().replace(".price", ".cost"))
    assert cli("check", "pans", "--update").ok().out == "pans: fine, recording updated\n"
    assert cli("run", "pans", "--replay").json()["items"] == [{"name": "Wok", "price": "30"}]

    shop.row = shop.row.replace("cost", "worth")
    assert verdict(cli, "pans", "--update", "--force")[:2] == (0, "fine")
    assert cli("run", "pans", "--replay").json()["items"] == [{"name": "Wok", "price": None}]


@pytest.mark.slow
def test_only_an_operator_updates_a_global_skill(cli, make_site, workshop):
    shop = Catalogue()
    saved_pans(cli, make_site(shop.pages), "global-pans")
    recording = workshop.home / "skills/global-pans/fixtures/replay.har"
    shop.products = [("Wok", "30")]
    assert cli("check", "global-pans", "--update").code == 3
    assert "Wok" not in recording.read_text()
    cli.as_person("check", "global-pans", "--update").ok()
    assert "Wok" in recording.read_text()
    assert cli.as_person("check", "page-tables", "--update").code == 2


@pytest.mark.slow
def test_a_skill_that_may_write_goes_live_only_when_allowed(cli, make_site):
    site = make_site({"/": "<p>One</p>"})
    write_skill(cli, f"do('goto', {site.url()!r}); print(json.dumps([do('text'), ARGS['n']]))")
    assert cli("check", "probe").code == 2
    assert not site.requests
    assert verdict(cli, "probe", "--allow-write", "--update", "--arg", "n=1")[:2] == (0, "fine")
    assert verdict(cli, "probe") == (0, "replay_only", [])
    assert len(site.hits("/")) == 1

    write_skill(cli, "1 / 0", name="other", host='""')
    done = cli("check", "probe", "other", "absent", "--json")
    verdicts = [check["verdict"] for check in json.loads(done.out)]
    assert (done.code, verdicts) == (1, ["replay_only", "skill_broken", "unchecked"])


@pytest.mark.slow
def test_a_skill_for_any_site_is_replayed_on_its_recorded_page(cli, make_site):
    site = make_site({"/": "<title>Pans</title><h1>Pans</h1><p>We sell pans.</p>"})
    assert verdict(cli, "page-tables") == (0, "replay_only", [])
    code, kind, findings = verdict(cli, "page-tables", "--arg", f"url={site.url()}")
    assert (code, kind, findings[0].startswith("tables is now empty")) == (1, "site_changed", True)


@pytest.mark.slow
def test_a_list_behind_a_password_is_checked_live_and_sends_only_its_sign_in(cli, make_site):
    billing = Billing()
    site = make_site({**billing.pages, "/archive": "done"})
    agent = CliAgent(cli)
    agent.open(site.host)
    agent.browse("goto", site.url("/login"))
    agent.browse("fill", "[name=pw]", PASSWORD)
    agent.browse("press", "Enter")
    agent.browse("extract", "tbody tr", "number=td")
    cli.as_person("skillify", "dues", "--project", "--yes").ok()
    agent.close()
    with cli.terminal("secret", "set", "dues-password", "--host", site.host) as terminal:
        terminal.expect(": $")
        terminal.type(f"{PASSWORD}\n")
        terminal.finish().ok()
    folder = cli.cwd / ".skillcell/skills/dues"
    manifest, baseline = folder / "SKILL.md", folder / "fixtures/replay.json"

    def trusted_verdict(*options):
        cli.as_person("trust", "dues", "--yes").ok()
        return verdict(cli, "dues", *options)

    assert verdict(cli, "dues", "--update") == (0, "fine", [])
    assert json.loads(baseline.read_text())["reads_only"]
    guarded = manifest.read_text()
    manifest.write_text(guarded.replace("writes:\n", "writes:\n  - POST /archive\n"))
    assert trusted_verdict()[1] == "replay_only"

    # As the first release saved it.
    manifest.write_text(re.sub(r"writes:\n( +- .*\n)+", "", guarded))
    baseline.write_text(baseline.read_text().replace('"reads_only": true', '"reads_only": false'))
    code, kind, [offered] = trusted_verdict("--update")
    assert (code, kind, offered.startswith('SKILL.md writes: ["POST /login')) == (0, "fine", True)

    archiving = "<script>onkeydown = () => fetch('/archive', {method: 'POST', keepalive: true})</script>"
    billing.FORM += archiving
    assert trusted_verdict()[1] == "unchecked"
    assert not site.hits("/archive")
    verdict(cli, "dues", "--allow-write")
    assert site.hits("/archive")
