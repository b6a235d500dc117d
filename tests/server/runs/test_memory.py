"""What waits is on disk, encrypted, and is gone afterwards."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import grpc
import psutil
import pytest

from skillcell.aio import AsyncClient
from skillcell.config import socket_path
from skillcell.errors import SkillcellError
from skillcell.v1 import run_pb2
from skillcell.v1.common_pb2 import File
from skillcell.v1.run_pb2_grpc import RunServiceStub
from skillcell_server.api.rpc.access import AccessGuard
from skillcell_server.api.rpc.flow import UnreadReplies
from skillcell_server.auth.revocations import Revocations
from skillcell_server.base.activity import Activity
from skillcell_server.policy.caller import Caller, Role
from tests.server.runs.test_runs import upload
from tests.support.browsing import Browsing
from tests.support.har import entry, har
from tests.support.service import eventually, refusal, skill
from tests.support.site import Response

MIB = 2**20
CANARY = b"a canary in a file. "
READS_ALL = """
do("goto", "http://127.0.0.1/")
inputs = [open(os.environ["SKILLCELL_IN"] + "/" + name, "rb").read() for name in ("inline", "uploaded")]
print(json.dumps([do("text"), len(open("large", "rb").read()), *map(len, inputs), ARGS["word"]]))
"""


def filler(mebibytes):
    return CANARY * (mebibytes * MIB // len(CANARY))


def resident(service):
    return psutil.Process(service.process.pid).memory_info().rss / MIB


def spools(service):
    """The files without a name that it has open in its home."""
    found = []
    for path in Path(f"/proc/{service.process.pid}/fd").iterdir():
        with suppress(OSError):
            target = str(path.readlink())
            found += [path] if target.startswith(str(service.home)) and target.endswith("(deleted)") else []
    return found


@pytest.mark.slow
def test_a_queued_run_keeps_its_files_on_disk_and_gets_them_back(make_service):
    service = make_service(max_running=1)
    blocker = service.begin(skill("print(1, file=sys.stderr); time.sleep(150)")).until(lambda ran: ran.stderr)
    pages = entry("http://127.0.0.1/", "<p>recorded"), entry("http://127.0.0.1/x", filler(6).decode())

    def queue(recording):
        ref = skill(READS_ALL)
        ref.files.append(File(path="large", upload_id=upload(service, filler(10))))
        inputs = [
            File(path="inline", content=filler(3)),
            File(path="uploaded", upload_id=upload(service, filler(9))),
        ]
        recording = File(path="r.har", upload_id=upload(service, recording))
        assert not any(CANARY in path.read_bytes() for path in service.home.glob("uploads/*/*"))
        return service.begin(ref, inputs=inputs, har=recording, args=["word=kept"]).until(
            lambda ran: ran.events
        )

    small, large = queue(har(pages[0])), queue(har(*pages))
    before = resident(service)
    others = [queue(har(pages[0])) for _ in range(10)]
    assert resident(service) - before < 20  # of the 220 that they brought
    assert len(spools(service)) == 12
    assert not any(CANARY in path.read_bytes() for path in spools(service))
    assert "r.har, line 32" in refusal(lambda: queue(har(*pages)[:-9])).message

    for ran in (*others, blocker):
        ran.call.cancel()
    expected = ["recorded", len(filler(10)), len(filler(3)), len(filler(9)), "kept"]
    assert small.finish().json == large.finish().json == expected
    eventually(lambda: not spools(service))

    upload(service, CANARY)
    service.stop(signal.SIGKILL)
    assert list(service.start().home.glob("uploads/*/*")) == []


@pytest.mark.slow
def test_unread_results_wait_on_disk_and_go_with_their_callers(make_service):
    service = make_service()
    leaves = skill(f"open(os.environ['SKILLCELL_OUT'] + '/f', 'wb').write({CANARY!r} * 2_000_000); print(1)")
    service.run(leaves)
    before = resident(service)
    late, *gone = [service.begin(leaves).until(lambda ran: ran.files) for _ in range(4)]
    eventually(lambda: service.status().running == 0)
    assert resident(service) - before < 30  # of 152
    assert spools(service)
    assert not any(CANARY in path.read_bytes() for path in spools(service))
    assert late.finish().files[run_pb2.FILE_KIND_OUT, "f"] == CANARY * 2_000_000
    for ran in gone:
        ran.call.cancel()
    eventually(lambda: not spools(service))


@pytest.mark.slow
def test_an_unread_reply_holds_neither_memory_nor_its_browse(service, make_site):
    content = os.urandom(40 * MIB)
    site = make_site({"/f": Response(content)})
    with Browsing(service).open() as browse:
        call = browse.send("download", site.url("/f"), "f.bin")
        first = next(message for message in call if message.HasField("file"))
        eventually(lambda: spools(service))
        assert browse.do("url") == "about:blank"
        assert first.file.data + b"".join(message.file.data for message in call) == content
        eventually(lambda: not spools(service))


async def test_stalled_calls_end_by_age_or_when_they_hold_too_much(monkeypatch):
    monkeypatch.setattr("skillcell_server.api.rpc.flow._STALLED_SECONDS", 0)
    message, stalled = run_pb2.RunResponse(stderr=bytes(MIB)), asyncio.Event()
    with pytest.raises(SkillcellError, match="stopped reading"):
        await UnreadReplies(seconds=0).send("a", lambda _: stalled.wait(), message)

    replies = UnreadReplies(most_bytes=10 * MIB)
    calls = [
        asyncio.create_task(replies.send(subject, lambda _: stalled.wait(), message)) for subject in "abbb"
    ]
    await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
    stalled.set()
    endings = await asyncio.gather(*calls, return_exceptions=True)
    assert [ending is not None for ending in endings] == [False, True, False, False]


async def test_a_large_request_is_refused_unread_and_a_garbled_one_by_name(service):
    inputs = [File(path="large", content=filler(3))]
    assert refusal(lambda: service.run(skill(""), "forged", inputs=inputs)).reason == "BAD_TOKEN"
    async with AsyncClient(f"unix:{socket_path(service.home)}", "forged") as client:
        with pytest.raises(SkillcellError, match="token"):
            await client.run(skill(""), inputs={"large": filler(3)})
    garbled = service.channel.unary_stream("/skillcell.v1.RunService/Run")(b"\xff", metadata=service.auth())
    assert refusal(lambda: next(garbled)).reason == "BAD_USAGE"


async def test_a_caller_that_reads_too_late_hears_why_its_call_ended(tmp_path, monkeypatch):
    monkeypatch.setattr("skillcell_server.api.rpc.access.UnreadReplies", lambda: UnreadReplies(seconds=0.2))
    freed = asyncio.Event()

    async def verify(_token):
        return Caller("id", "agent", Role.OPERATOR, 0)

    async def endless(_request, _context):
        try:
            while True:
                yield run_pb2.RunResponse(stderr=bytes(MIB // 2))
        finally:
            freed.set()

    tokens = SimpleNamespace(verify=verify, revocations=Revocations())
    server = grpc.aio.server(interceptors=[AccessGuard(tokens, Activity(), lambda _: None)])
    handler = grpc.unary_stream_rpc_method_handler(
        endless, run_pb2.RunRequest.FromString, run_pb2.RunResponse.SerializeToString
    )
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler("skillcell.v1.RunService", {"Run": handler})]
    )
    server.add_insecure_port(f"unix:{tmp_path}/s")
    await server.start()
    try:
        async with AsyncClient(f"unix:{tmp_path}/s", "any") as client:
            call = RunServiceStub(client.channel).Run(run_pb2.RunRequest())
            await anext(messages := aiter(call))
            await freed.wait()
            with pytest.raises(SkillcellError, match="stopped reading"):
                [message async for message in messages]
    finally:
        await server.stop(None)
