"""Runs over gRPC, in real cells, with a real browser."""

import json
import sqlite3
import zlib
from contextlib import closing

import grpc
import pytest

from skillcell.v1 import common_pb2, run_pb2, upload_pb2, upload_pb2_grpc
from skillcell.v1.common_pb2 import File
from tests.support.service import eventually, refusal, skill
from tests.support.site import Response, redirect

MIB = 1024 * 1024
HELLO = skill("print('{}')")


def upload(service, data, token=None):
    chunks = (upload_pb2.UploadRequest(chunk=data[at : at + MIB]) for at in range(0, len(data), MIB))
    return (
        upload_pb2_grpc.UploadServiceStub(service.channel)
        .Upload(chunks, metadata=service.auth(token))
        .upload_id
    )


def test_the_bundled_skill_replays_thirty_stories(service):
    ran = service.run("hackernews-frontpage", replay=True)
    info = ran.result.run
    assert len(ran.json["stories"]) == ran.json["count"] == 30
    assert (info.outcome, info.tier, info.backend) == (
        run_pb2.OUTCOME_SUCCEEDED,
        common_pb2.TIER_BUNDLED,
        service.status().sandbox,
    )
    assert info.digest.startswith("sha256:")
    assert 0 < info.timings.browser_ms < info.timings.script_ms < info.timings.total_ms
    assert service.get_run(ran.id).run == info


@pytest.mark.slow
def test_twenty_runs_at_once_each_get_their_own_page_and_cookies(service, make_site):
    arrived = set()

    def enter(request):
        arrived.add(request.query["who"])
        return Response("<p>in", headers={"Set-Cookie": f"who={request.query['who']}"})

    site = make_site(
        {
            "/enter": enter,
            "/count": lambda _: f"[{len(arrived)}]",
            "/me": lambda r: f"<p>{r.headers['Cookie']}",
        }
    )
    script = skill("""
        def visit(path):
            while call("goto", ARGS["site"] + path)[0] != 200:
                pass  # twenty browsers on a small machine can outlast one goto
        visit("/enter?who=" + ARGS["who"])
        while visit("/count") or "[20]" not in do("html"):
            time.sleep(1)
        visit("/me?who=" + ARGS["who"])
        print(json.dumps([do("text"), do("url")]))
    """)
    runs = [
        service.begin(script, args=[f"site={site.origin}", f"who={n}"], timeout_seconds=170)
        for n in range(20)
    ]
    assert [ran.finish().json for ran in runs] == [[f"who={n}", site.url(f"/me?who={n}")] for n in range(20)]


@pytest.mark.parametrize(
    ("script", "reason", "cause"),
    [
        ("print('hello')", "BAD_OUTPUT", "is not JSON"),
        ("pass", "BAD_OUTPUT", "is empty"),
        (f"sys.stdout.write(json.dumps('x' * {MIB - 1}))", "OUTPUT_TOO_LARGE", "1,048,576"),
        ("print('{}'); sys.exit(7)", "SCRIPT_FAILED", "status 7"),
        ("os.kill(os.getpid(), 9)", "SCRIPT_FAILED", "signal 9"),
        ("do('goto')", "COMMAND_FAILED", "goto"),
        ("call('js', '1'); do('url'); sys.exit(1)", "SCRIPT_FAILED", "status 1"),
        ("while True: sys.stderr.write('x' * 65536)", "CELL_MISBEHAVED", "stderr"),
    ],
)
def test_a_failing_skill_exits_1_with_the_cause(service, script, reason, cause):
    ran = service.run(skill(script))
    assert ran.ending == (1, reason)
    assert cause in ran.result.run.failure.message
    assert ran.result.output == ""
    assert len(ran.stderr) <= 4 * MIB


def test_output_of_exactly_the_limit_passes(service):
    assert len(service.run(skill(f"sys.stdout.write(json.dumps('x' * {MIB - 2}))")).result.output) == MIB


def test_a_page_that_never_loads_times_out_and_the_next_run_works(service, make_site):
    site = make_site()
    site.pages["/"] = site.hang
    assert service.run(skill(f"do('goto', {site.url()!r})"), timeout_seconds=1).ending == (124, "TIMED_OUT")
    assert service.run(HELLO).json == {}


def test_a_skill_that_dies_of_a_refusal_exits_3(service, make_site):
    forbidden = make_site({"/": "no"}, name="forbidden.localhost")
    site = make_site({"/": redirect(forbidden.url())})
    tidy = f"status, body = call('goto', {site.url()!r}); do('url'); sys.exit(json.loads(body)['error'])"
    assert service.run(skill(tidy)).ending == (3, "SITE_NOT_ALLOWED")
    assert service.run(skill("do('js', '1')")).ending == (3, "COMMAND_NOT_ALLOWED")
    assert forbidden.requests == []
    service.run(skill(f"do('goto', {site.url()!r})", host="[127.0.0.1, forbidden.localhost]"))
    assert forbidden.hits("/")


def test_a_swallowed_refusal_still_reaches_the_caller(service):
    ran = service.run(skill("print(call('js', '1')[0])"))
    assert ran.json == 403
    assert "js" in ran.said(common_pb2.EVENT_KIND_WARNING)[0].message


def test_each_change_of_site_is_announced(service, make_site):
    port = make_site({"/": "hello"}).port
    hosts = ["www.one.localhost", "mail.one.localhost", "two.localhost", "127.0.0.1", "one.localhost"]
    script = f"for host in {hosts}: do('goto', f'http://{{host}}:{port}/?key=1')\nprint(1)"
    events = service.run(skill(script, host=hosts)).said(common_pb2.EVENT_KIND_NAVIGATED)
    assert [event.details["site"] for event in events] == [
        "one.localhost",
        "two.localhost",
        "127.0.0.1",
        "one.localhost",
    ]
    assert events[0].details["url"] == f"http://www.one.localhost:{port}/"


def test_the_audit_has_each_command_and_no_typed_value(service, make_site):
    site = make_site({"/": "<input id=name><input id=word type=password>"})
    script = f"""
        do('goto', {site.url()!r}); do('fill', '#name', 'typed-name'); do('fill', '#word', ARGS['word'])
        call('js', '1'); print('it was', ARGS['word'], file=sys.stderr); print('"printed-output"')
    """
    ran = service.run(skill(script), args=["word=typed-password"])
    stored = service.get_run(ran.id)
    assert [(c.line.split()[0], c.status) for c in stored.commands] == [
        ("goto", 200),
        ("fill", 200),
        ("fill", 200),
        ("js", 403),
    ]
    assert ran.stderr == stored.stderr == "it was [redacted]\n"
    with closing(sqlite3.connect(service.home / "skillcell.db")) as database:
        everything = "\n".join(database.iterdump()) + service.log
    assert "#name" in everything
    assert [word for word in ("typed-name", "typed-password", "printed-output") if word in everything] == []


def test_an_agent_sees_and_cancels_only_its_own_runs(service):
    mine, theirs = service.issue().token, service.issue().token
    running = service.begin(skill("time.sleep(60)"), mine).until(lambda ran: ran.id)

    def listed(token):
        return [
            run.id
            for run in service.runs.ListRuns(run_pb2.ListRunsRequest(), metadata=service.auth(token)).runs
        ]

    def cancel(token):
        return service.runs.CancelRun(
            run_pb2.CancelRunRequest(id=running.id), metadata=service.auth(token)
        ).cancelled

    peek = run_pb2.GetRunRequest(id=running.id)
    assert (listed(mine), listed(theirs)) == ([running.id], [])
    assert refusal(lambda: service.runs.GetRun(peek, metadata=service.auth(theirs))).reason == "NOT_FOUND"
    assert refusal(lambda: cancel(theirs)).reason == "NOT_FOUND"
    assert (cancel(mine), cancel(mine)) == (True, False)
    assert running.finish().ending == (130, "CANCELLED")


def test_large_files_travel_in_chunks_both_ways(service):
    data = bytes(range(256)) * (6 * MIB // 256)
    script = skill("""
        data = open(os.environ["SKILLCELL_IN"] + "/big.bin", "rb").read()
        open(os.environ["SKILLCELL_OUT"] + "/copy.bin", "wb").write(data)
        print(len(data))
    """)
    inputs = [File(path="big.bin", upload_id=upload(service, data))]
    assert refusal(lambda: service.run(script, service.issue().token, inputs=inputs)).reason == "NOT_FOUND"
    ran = service.run(script, inputs=inputs)
    assert (ran.json, ran.files) == (len(data), {(run_pb2.FILE_KIND_OUT, "copy.bin"): data})
    assert refusal(lambda: service.run(script, inputs=inputs)).reason == "NOT_FOUND"


def test_a_recording_replays_with_the_site_gone(service, make_site):
    answers = iter(["first", "second"])
    site = make_site({"/": lambda _: f"<p>{next(answers)}", "/other": "other"})
    script = skill("print(json.dumps([do('goto', url) and do('text') for url in ARGS.values()]))")
    twice = [f"a={site.url()}", f"b={site.url()}"]
    har = File(content=service.run(script, args=twice, record=True).files[run_pb2.FILE_KIND_RECORDING, ""])
    site.requests.clear()
    assert service.run(script, args=twice, har=har).json == ["first", "second"]
    assert service.run(script, args=[f"a={site.url('/other')}"], har=har).ending == (1, "NOT_IN_RECORDING")
    assert site.requests == []


def test_tests_run_in_a_cell_with_no_browser(service):
    tests = b"from script import call\ndef test_no_browser():\n    assert call('url')[0] == %d\n"
    assert service.run(skill("", **{"test_script.py": tests % 403}), test=True).ending == (0, "")
    assert service.run(skill("", **{"test_script.py": tests % 200}), test=True).ending == (1, "TESTS_FAILED")


def test_a_skill_with_no_tests_is_told_so(service):
    assert refusal(lambda: service.run(HELLO, test=True)).details["hint"] == "Add test_script.py"


def test_a_download_that_a_click_starts_can_be_kept(service, make_site):
    export = "a = document.createElement('a'); a.href = window.URL.createObjectURL(new Blob(['1,2']));"
    export += "a.download = 'b.csv'; a.click()"
    attachment = Response(
        "a,b", headers={"Content-Disposition": 'attachment; filename="a.csv"', "Content-Type": "text/csv"}
    )
    site = make_site({"/": f'<a href=/a>Get</a><button onclick="{export}">Export</button>', "/a": attachment})
    start = f"do('goto', {site.url()!r}); do('click', 'a'); "
    kept = service.run(
        skill(start + "do('save-download'); do('click', 'button'); do('save-download'); print(1)")
    )
    assert kept.json == 1
    assert {path: data for (_, path), data in kept.files.items()} == {"a.csv": b"a,b", "b.csv": b"1,2"}
    assert kept.said(common_pb2.EVENT_KIND_WARNING) == []

    both = (
        start + "do('click', 'button'); do('click', 'a'); do('save-download'); do('save-download'); print(1)"
    )
    recorded = service.run(skill(both), record=True)
    har = File(content=recorded.files[run_pb2.FILE_KIND_RECORDING, ""])
    assert service.run(skill(both), har=har).files[run_pb2.FILE_KIND_OUT, "a.csv"] == b"a,b"


def test_a_download_that_inflates_past_the_limit_is_cut_off(service, make_site):
    headers = {"Content-Disposition": "attachment", "Content-Encoding": "gzip", "Content-Type": "text/csv"}
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join(packer.compress(bytes(MIB)) for _ in range(400)) + packer.flush()
    site = make_site({"/": "<a href=/big>Get</a>", "/big": Response(bomb, headers=headers)})
    ran = service.run(skill(f"do('goto', {site.url()!r}); do('click', 'a'); do('save-download')"))
    assert "was cut off" in ran.result.run.failure.message


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"timeout_seconds": 3601}, "BAD_USAGE"),
        ({"timeout_seconds": float("nan")}, "BAD_USAGE"),
        ({"args": ["a=" + "x" * 200_000]}, "TOO_LARGE"),
        ({"args": ["a=\0"]}, "BAD_ARGUMENT"),
        ({"slot": "../other"}, "BAD_USAGE"),
        ({"inputs": [File(path="a"), File(path="a")]}, "BAD_USAGE"),
        ({"inputs": [File(path="a"), File(path="a/b")]}, "BAD_USAGE"),
        ({"inputs": [File(path="../a")]}, "BAD_USAGE"),
        ({"inputs": [File(path="a", upload_id="../../master.key")]}, "BAD_USAGE"),
        ({"har": File(content=b"<html>")}, "BAD_FILE"),
    ],
)
def test_a_bad_request_is_refused_before_it_is_a_run(service, fields, reason):
    failure = refusal(lambda: service.run(HELLO, **fields))
    assert (failure.code, failure.reason) == (grpc.StatusCode.INVALID_ARGUMENT, reason)


@pytest.mark.slow
def test_limits_are_settings_and_a_full_queue_is_resource_exhausted(make_service):
    service = make_service(
        max_running=1,
        max_queued_runs=2,
        max_output_bytes="5MiB",
        max_transfer_bytes=10,
        max_skill_bytes="1MiB",
    )
    sleeper = skill("time.sleep(120)")
    first, second, third = (service.begin(sleeper).until(lambda ran: ran.events) for _ in range(3))
    assert second.events[0].kind == common_pb2.EVENT_KIND_QUEUED
    assert refusal(lambda: service.run(HELLO)).code == grpc.StatusCode.RESOURCE_EXHAUSTED

    other = service.begin(skill(f"print(json.dumps('x' * {4 * MIB}))"), service.issue().token)
    assert refusal(third.finish).code == grpc.StatusCode.RESOURCE_EXHAUSTED
    second.call.cancel()
    first.call.cancel()
    assert len(json.loads(other.finish().files[run_pb2.FILE_KIND_OUTPUT, ""])) == 4 * MIB
    assert (
        refusal(lambda: service.run(HELLO, inputs=[File(path="a", content=b"x" * 11)])).reason == "TOO_LARGE"
    )
    assert refusal(lambda: upload(service, b"x" * 2 * MIB)).reason == "TOO_LARGE"
    eventually(lambda: (service.status().running, service.status().queued) == (0, 0))
