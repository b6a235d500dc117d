"""Batches through the Python clients. The sites count what they really received."""

import asyncio
import itertools
import json
import threading
import time

import pytest

from skillcell.aio import AsyncClient
from skillcell.client import Client
from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import (
    approval_pb2,
    approval_pb2_grpc,
    profile_pb2,
    profile_pb2_grpc,
    token_pb2,
    token_pb2_grpc,
)
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED, File
from tests.support.service import eventually, skill
from tests.support.site import Response, redirect

PLAIN = "browser: false"
TOO_MANY = Response("slow down", 429, {"Retry-After": "1"})

LOOKS_AROUND = """
    import builtins, socket
    url = ARGS["url"]
    found = {
        "scratch": sorted(os.listdir("/tmp") + os.listdir("/tmp/out")),
        "memory": getattr(builtins, "left", None),
        "page": do("fetch", url) if ARGS["how"] == "fetch" else do("goto", url) and do("text"),
        "old token": call("fetch", url + "old", token=json.loads(do("fetch", url + "token"))["body"])[0],
        "cell": os.stat("/proc/1").st_ctime_ns,
    }
    do("fetch", url + "token?new=" + os.environ["GSTACK_SKILL_TOKEN"])
    builtins.left = open("/tmp/left", "w").write("x")
    open("/tmp/out/mine", "w").write(ARGS["who"])
    print(json.dumps(found))
"""
REMEMBERS = """<body><script>
document.body.append("stored=" + localStorage.left + " name=" + name); localStorage.left = name = "canary"
</script>"""


@pytest.fixture
def client(service):
    with Client.from_environment(service.environ) as client:
        yield client


def reasons(results):
    return [result.error and result.error.reason.name for result in results]


def numbered(count):
    return [{"n": n} for n in range(count)]


def refusing(times, answer="served", refusal=TOO_MANY):
    """A page that notes when it is asked for."""

    def page(_request):
        page.moments.append(time.monotonic())
        return refusal if len(page.moments) <= times else answer

    page.moments = []
    return page


def test_a_private_page_stops_no_batch_that_never_signs_in(client, make_site):
    site = make_site({"/0": redirect("/login"), "/login": "Sign in", "/1": "public"})
    script = f"""
        do("fetch", "{site.url()}" + ARGS["n"])
        do("expect-page", "/" + ARGS["n"])
        print(1)
    """
    with client.run_each(skill(script, front=PLAIN), numbered(2)) as results:
        assert reasons(results) == ["SIGN_IN_NEEDED", None]


@pytest.mark.parametrize(
    ("how", "same_session"),
    [
        ("fetch", False),
        pytest.param("fetch", True, marks=pytest.mark.slow),
        pytest.param("goto", False, marks=pytest.mark.slow),
        pytest.param("goto", True, marks=pytest.mark.slow),
    ],
)
def test_only_a_shared_session_passes_from_one_input_to_the_next(
    service, client, make_site, how, same_session
):
    tokens = ["none"]

    def token(request):
        tokens.extend(request.query.values())
        return tokens[-1]

    site = make_site({"/": Response(REMEMBERS, headers={"Set-Cookie": "seen=1"}), "/token": token})
    ref = skill(LOOKS_AROUND, front=PLAIN if how == "fetch" else "")
    shared = {"how": how, "url": site.url(), "who": "nobody"}
    results = list(client.run_each(ref, [{"who": "a"}, {"who": "b"}], args=shared, same_session=same_session))
    first, second = (result.json() for result in results)
    assert [result.files for result in results] == [{"mine": b"a"}, {"mine": b"b"}]
    assert first["cell"] == second["cell"]
    assert (second["scratch"], second["memory"], second["old token"]) == (["out"], None, 401)
    assert len(set(tokens)) == 3 and not site.hits("/old")
    assert [hit.headers["Cookie"] for hit in site.hits("/")] == [None, "seen=1" if same_session else None]
    if how == "goto":
        assert ("stored=canary name=canary" if same_session else "stored=undefined name=\n") in second[
            "page"
        ] + "\n"
    own, other = (service.get_run(result.run_id).commands for result in results)
    assert len(own) == len(other) > 2


@pytest.mark.parametrize(
    ("front", "options"),
    [
        (PLAIN, {}),
        (PLAIN, {"jobs": 3}),
        pytest.param(PLAIN, {"jobs": 3, "same_session": True}, marks=pytest.mark.slow),
        pytest.param("", {"jobs": 3}, marks=pytest.mark.slow),
    ],
)
def test_each_input_gets_the_profile_as_the_last_one_left_it(service, client, make_site, front, options):
    tokens = ["t0"]

    def private(request):
        if request.headers["Cookie"] != f"s={tokens[-1]}":
            return redirect("/login")
        tokens.append(f"t{len(tokens)}")
        return Response("private", headers={"Set-Cookie": f"s={tokens[-1]}; Path=/"})

    site = make_site({"/me": private, "/login": "form"})
    state = {"cookies": [{"name": "s", "value": "t0", "domain": site.host}], "origins": []}
    request = profile_pb2.ImportProfileRequest(file=File(content=json.dumps(state).encode()), slot="batch")
    profile_pb2_grpc.ProfileServiceStub(service.channel).ImportProfile(request, metadata=service.operator())
    ref = skill(f'print(do("fetch", "{site.url("/me")}"))', front=f"{front}\nlogin: {site.url('/me')}")
    service.trust(ref)
    events, signed_in = [], {"slot": "batch", "unattended": True}
    results = client.run_each(ref, numbered(3), on_event=events.append, **signed_in, **options)
    assert [one.json()["body"] for one in results] == ["private"] * 3
    assert any("one input at a time" in event.message for event in events) == ("jobs" in options)
    assert client.run(ref, **signed_in).json()["body"] == "private" and not site.hits("/login")


def test_a_failure_in_the_cell_has_its_cause_in_the_inputs_result(client, make_site):
    site = make_site({"/": "<p>Text<script>draw()</script>"})
    script = f"""
        from _lib.browse_client import over_http
        page = over_http()
        page.goto("{site.url()}")
        page.extract("p", {{"words": ""}})
    """
    [result] = client.run_each(skill(script, front=PLAIN), numbered(1))
    assert "This needs a browser" in result.error.message


def test_a_bad_input_stops_no_other_and_results_keep_their_order(client):
    script = """
        time.sleep(0.3 if ARGS["n"] == "0" else 0)
        sys.exit(3) if ARGS["n"] == "2" else print(ARGS["n"])
    """
    ref = skill(script, front=f"{PLAIN}\nargs: [{{name: n, type: integer}}]")
    inputs = [{"n": 0}, {"n": "x"}, {"n": 2}, "n=1", {"n": "\ud800"}, ["n=5"], {"n": 6}]
    results = list(client.run_each(ref, inputs, jobs=2))
    assert [result.args for result in results] == inputs
    assert [result.json() for result in results if result.ok] == [0, 5, 6]
    assert reasons(results)[1:5] == ["BAD_ARGUMENT", "SCRIPT_FAILED", "BAD_ARGUMENT", "BAD_ARGUMENT"]


@pytest.mark.slow
def test_each_input_has_its_own_timeout(client):
    results = client.run_each(skill("time.sleep(100)", front=PLAIN), numbered(2), timeout=0.2)
    assert reasons(results) == ["TIMED_OUT"] * 2


def test_what_no_input_could_pass_fails_the_call(client):
    with pytest.raises(SkillcellError) as refused:
        next(client.run_each(skill("print(1)", front="access: admin"), numbered(1)))
    assert refused.value.reason is Reason.NOT_TRUSTED


async def test_an_endless_source_is_read_only_a_little_ahead_and_a_stop_is_exact(service, make_site):
    site, source, ran = make_site({"/": ""}), itertools.count(), []
    ref = skill(f'do("fetch", "{site.url()}?n=" + ARGS["n"]); print(0)', front=PLAIN)
    async with AsyncClient.from_environment(service.environ) as client:
        results = client.run_each(ref, ({"n": n} for n in source))
        with pytest.raises(SkillcellError) as stopped:
            async for result in results:
                ran.append(str(result.args["n"]))
                assert result.ok
                results.stop()
    assert stopped.value.reason is Reason.CANCELLED
    assert [hit.query["n"] for hit in site.requests] == ran and next(source) <= len(ran) + 4


@pytest.mark.slow
def test_a_failing_source_costs_no_result_and_a_dirty_cell_is_replaced(client):
    def source():
        yield from numbered(2)
        raise KeyError

    script = "print(os.getpriority(os.PRIO_PROCESS, 0)); os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)"
    results = client.run_each(skill(script, front=PLAIN), source())
    assert next(results).json() == next(results).json() != 19
    with pytest.raises(KeyError):
        next(results)


@pytest.mark.slow
def test_jobs_share_the_sites_rate_and_waiting_is_not_timed(make_service, make_site):
    site = make_site({"/": (page := refusing(0))})
    ref = skill(f'[do("fetch", "{site.url()}") for _ in range(4)]; print(0)', front=PLAIN)
    with Client.from_environment(make_service(batch_rate=1).environ) as client:
        assert reasons(client.run_each(ref, numbered(2), jobs=2, timeout=5)) == [None, None]
    assert page.moments[-1] - page.moments[0] > 5


@pytest.mark.slow
def test_a_refused_read_is_sent_again_after_the_pause_and_a_write_never_is(service, client, make_site):
    site = make_site({"/read": (page := refusing(1)), "/write": refusing(1)})
    site.pages["/long"] = Response("", 429, {"Retry-After": "3600"})
    script = f'print(do("fetch", "{site.url()}" + ARGS["path"], *ARGS["more"].split()))'
    service.trust(
        ref := skill(script, front=f"{PLAIN}\nwrites: [POST /write]", host=f"127.0.0.1:{site.port}")
    )
    inputs = [{"path": "read"}, {"path": "write", "more": "--body a"}, {"path": "long"}, {"path": "read"}]
    results = client.run_each(ref, inputs, args={"more": ""})
    assert next(results).json()["body"] == "served" and page.moments[1] - page.moments[0] >= 1
    assert reasons([next(results), next(results)]) == ["RATE_LIMITED"] * 2
    with pytest.raises(SkillcellError, match="a pause of 60 minutes"):
        next(results)
    assert [hit.path for hit in site.requests] == ["/read", "/read", "/write", "/long"]


@pytest.mark.slow
def test_a_refused_page_is_loaded_again_but_not_the_form_before_it(client, make_site):
    site = make_site(
        {
            "/goto": refusing(1),
            "/empty": refusing(1, refusal=Response("", 429)),
            "/form": "<form method=post action=/save><button>Next</button></form>",
            "/save": redirect("/saved", 303),
            "/saved": refusing(1),
            "/app": "<script>r = new XMLHttpRequest(); r.open('GET', '/data', false); r.send()</script>",
            "/data": TOO_MANY,
        }
    )
    script = f"""
        went = do("goto", "{site.url()}" + ARGS["path"])
        ARGS["path"] == "form" and do("click", "button")
        print(json.dumps([went[-5:], do("text").strip()]))
    """
    inputs = [{"path": path} for path in ("goto", "empty", "form", "app")]
    *served, partial = client.run_each(skill(script), inputs)
    assert [result.json() for result in served] == [["(200)", "served"]] * 3
    assert len(site.hits("/save")) == 1
    assert partial.error.reason is Reason.RATE_LIMITED and "/data" in partial.error.message


@pytest.mark.slow
def test_a_list_is_whole_although_one_of_its_pages_was_refused(client, make_site):
    site = make_site(
        {"/": "<li><b>one</b></li><a href=/2>Next</a>", "/2": refusing(1, "<li><b>two</b></li>")}
    )
    script = f'do("goto", "{site.url()}"); print(do("extract", "li", "name=b", "--next", "a"))'
    (result,) = client.run_each(skill(script), [{}])
    assert result.json()["items"] == [{"name": "one"}, {"name": "two"}] and len(site.hits("/2")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("same_session", [False, True])
def test_each_held_write_is_its_own_inputs_question(service, client, make_site, same_session):
    site, asked = make_site({"/save": ""}), []
    approvals = approval_pb2_grpc.ApprovalServiceStub(service.channel)

    def answer(event):
        if event.kind == EVENT_KIND_APPROVAL_REQUESTED:
            asked.append(event.details["run_id"])
            yes = event.details["input"] != "1"
            request = approval_pb2.AnswerApprovalRequest(id=event.details["id"], approve=yes)
            approvals.AnswerApproval(request, metadata=service.operator())

    ref = skill(f'do("fetch", "{site.url("/save")}", "--body", ARGS["n"]); print(0)', front=PLAIN)
    results = list(client.run_each(ref, numbered(3), on_event=answer, same_session=same_session))
    assert reasons(results) == [None, "APPROVAL_DENIED", None]
    assert [hit.body for hit in site.requests] == [b"0", b"2"]
    assert asked == [result.run_id for result in results]
    assert [[w.sent for w in service.get_run(run).writes] for run in asked] == [[True], [False], [True]]


@pytest.mark.slow
def test_trust_that_is_withdrawn_counts_from_the_next_input(service, client, make_site):
    def withdraw(_request):
        service.trust(ref, approved=False)
        return ""

    site = make_site({"/save": withdraw})
    script = f'do("fetch", "{site.url("/save")}", "--body", ARGS["n"]); print(0)'
    service.trust(ref := skill(script, front=f"{PLAIN}\nwrites: [POST /save]"))
    results = client.run_each(ref, numbered(2), guard=True, unattended=True, same_session=True)
    assert reasons(results) == [None, "APPROVAL_NEEDED"] and len(site.requests) == 1


@pytest.mark.slow
async def test_a_revoke_cuts_a_session_that_waits_for_its_next_input(service, make_site):
    issued, revoked = service.issue(), threading.Event()
    beating = (
        "<script>setInterval(async () => await (await fetch('/beat')).text() && fetch('/late'), 20)</script>"
    )
    site = make_site({"/": beating, "/beat": lambda _: "revoked" * revoked.is_set()})

    async def source():
        yield {}
        await asyncio.Event().wait()

    async with AsyncClient.from_environment(service.environ | {"SKILLCELL_TOKEN": issued.token}) as client:
        results = client.run_each(skill(f'do("goto", "{site.url()}"); print(0)'), source(), same_session=True)
        assert (await anext(results)).ok
        beats = len(site.hits("/beat"))
        eventually(lambda: len(site.hits("/beat")) > beats + 2)
        request = token_pb2.RevokeTokenRequest(id=issued.info.id)
        token_pb2_grpc.TokenServiceStub(service.channel).RevokeToken(request, metadata=service.operator())
        revoked.set()
        with pytest.raises(SkillcellError) as stopped:
            await anext(results)
    assert stopped.value.reason is Reason.BAD_TOKEN and not site.hits("/late")


@pytest.mark.slow
def test_a_caller_that_leaves_frees_its_jobs_and_a_lost_server_leaves_no_doubt_unsaid(make_service):
    service = make_service(max_running=2)
    ref = skill('time.sleep(100 * int(ARGS["n"])); print(0)', front=PLAIN)
    with Client.from_environment(service.environ) as client:

        def begun():
            results = client.run_each(ref, numbered(3), jobs=9)
            try:
                return next(results).ok and results
            except SkillcellError as error:
                assert error.reason is Reason.OVERLOADED
                return None

        with begun():
            assert not begun()
        results = eventually(begun)
        service.process.kill()
        assert reasons([next(results), next(results)]) == ["INTERRUPTED"] * 2
        with pytest.raises(SkillcellError) as lost:
            next(results)
    assert lost.value.reason is Reason.INTERRUPTED
