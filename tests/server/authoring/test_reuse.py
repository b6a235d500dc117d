"""`runs --reuse`, and its judge against a local stand-in for an OpenAI-compatible server."""

import json

import pytest

from skillcell.errors import SkillcellError
from skillcell.judge import Judge, read_verdict
from skillcell.v1.browse_pb2 import KnownSkill
from tests.server.authoring.agents import CliAgent
from tests.support.cli import write_skill
from tests.support.site import Response, redirect

CHAT = "/v1/chat/completions"


def completion(request):
    task = json.loads(json.loads(request.body)["messages"][-1]["content"])["task"]
    answer = "Yes, it lists them." if "owe" in task else "No. \x1b[2J"
    return json.dumps({"choices": [{"message": {"role": "assistant", "content": answer}}]})


def models(*names):
    return json.dumps({"data": [{"id": name} for name in names]})


@pytest.mark.slow
def test_it_reports_browses_that_a_skill_could_have_spared(cli, make_site, workshop):
    cli = cli.using(SKILLCELL_TOKEN=workshop.issue(subject="reuser").token)
    known, unknown = (make_site({"/": "Hello"}, name=f"{name}.localhost") for name in ("known", "unknown"))
    agent = CliAgent(cli)

    def explore(site, intent):
        agent.open(site.host, intent)
        agent.browse("goto", site.url())
        agent.close()

    explore(known, "list invoices before there is a skill")
    write_skill(cli, "sys.exit(1)", name="bills", host=known.host, front="triggers: [list invoices]")
    explore(unknown, "list invoices elsewhere")
    explore(known, "")
    explore(known, "what do I owe")
    assert cli("run", "bills").code == 1
    explore(known, "list my invoices")

    rows = cli("runs", "--reuse", "--json").json()
    assert [(row["intent"], row["skill"], row["fit"], row["tried"]) for row in rows] == [
        ("list my invoices", "bills", "intent", "failed"),
        ("", "bills", "host", None),
    ]
    stranger = workshop.issue(subject="stranger").token
    assert cli("runs", "--reuse", "--json", SKILLCELL_TOKEN=stranger).json() == []

    judge = make_site({CHAT: completion, "/v1/models": models("tiny")})
    rows = cli("runs", "--reuse", "--json", "--judge", judge.url("/v1"), SKILLCELL_JUDGE_KEY="k1").json()
    assert [(row["intent"], row["judge"] and row["judge"]["verdict"]) for row in rows] == [
        ("list my invoices", "not_covered"),
        ("what do I owe", "covered"),
        ("", None),
    ]
    sent = [(r.headers["Authorization"], json.loads(r.body)["model"]) for r in judge.hits(CHAT)]
    assert sent == [("Bearer k1", "tiny")] * 2

    judge.pages[CHAT] = Response(status=500)
    done = cli("runs", "--reuse", "--judge", judge.url("/v1"))
    assert (done.code, "bills" in done.out, "2 of the last 5 browses" in done.err) == (4, True, True)


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", CHAT])
def test_any_usual_form_of_the_url_will_do(make_site, path):
    site = make_site({CHAT: completion})
    assert Judge(site.url(path)).covers("what I owe", KnownSkill(name="bills"))[0] is True


def test_a_judge_that_cannot_be_used_says_why(make_site):
    elsewhere = make_site({CHAT: completion})
    for pages, says in [
        ({CHAT: "<html>"}, "not answer with JSON"),
        ({CHAT: '{"choices": []}'}, "not answer with a chat completion"),
        ({CHAT: Response(status=401)}, "answered 401"),
        ({CHAT: redirect(elsewhere.url(CHAT))}, "answered 302"),
        ({"/v1/models": models("a", "b")}, "several models"),
    ]:
        with pytest.raises(SkillcellError, match=says):
            Judge(make_site(pages).url("/v1"), key="k1").covers("x", KnownSkill())
    assert not elsewhere.requests
    with pytest.raises(SkillcellError, match="http or https"):
        Judge("localhost:11434")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("**Yes** - it does", True),
        ("<think>yes, maybe</think>\nNo.", False),
        ('```json\n{"covered": true}', True),
        ("Answer: no", False),
        ("Nothing says yes", None),
        ("", None),
    ],
)
def test_only_a_plain_verdict_counts(answer, expected):
    assert read_verdict(answer)[0] is expected
