"""RunService and UploadService."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import run_pb2, run_pb2_grpc, upload_pb2, upload_pb2_grpc
from skillcell_server.api.peers import Peers
from skillcell_server.api.rpc.access import Context, agents_may_call, current_caller, passed_on
from skillcell_server.base.convert import timestamp
from skillcell_server.runs.outcome import run_info
from skillcell_server.runs.runs import Runs
from skillcell_server.runs.uploads import Uploads
from skillcell_server.store import runs as stored
from skillcell_server.store.database import Database
from skillcell_server.store.history import History

_COMMANDS_A_PAGE = 2000


class RunHandlers(run_pb2_grpc.RunServiceServicer):
    def __init__(self, runs: Runs, history: History, database: Database, peers: Peers) -> None:
        self._runs = runs
        self._history = history
        self._database = database
        self._peers = peers

    @agents_may_call
    async def Run(self, request: run_pb2.RunRequest, context: Context) -> AsyncIterator[run_pb2.RunResponse]:
        async with aclosing(self._runs.stream(current_caller(), request)) as messages:
            async for message in messages:
                yield message

    @agents_may_call
    async def ListRuns(self, request: run_pb2.ListRunsRequest, context: Context) -> run_pb2.ListRunsResponse:
        caller, limit = current_caller(), min(request.limit or 20, 1000)
        await self._history.settle()
        subject = caller.only_subject
        records = await self._database.call(lambda db: stored.newest(db, limit, subject, request.skill))
        return run_pb2.ListRunsResponse(runs=map(run_info, records))

    @agents_may_call
    async def GetRun(self, request: run_pb2.GetRunRequest, context: Context) -> run_pb2.GetRunResponse:
        record = await self._own_run(request.id)
        stderr, lines = await self._database.call(
            lambda db: (
                stored.stderr_of(db, record.id),
                stored.audit_of(db, record.id, _COMMANDS_A_PAGE, min(request.skip_commands, 2**31 - 1)),
            )
        )
        commands = [
            run_pb2.CommandRecord(
                at=timestamp(line.at),
                line=line.line,
                status=line.status,
                reason=line.reason,
                duration_ms=line.duration_ms,
            )
            for line in lines
        ]
        return run_pb2.GetRunResponse(run=run_info(record), stderr=stderr, commands=commands)

    @agents_may_call
    async def CancelRun(
        self, request: run_pb2.CancelRunRequest, context: Context
    ) -> run_pb2.CancelRunResponse:
        record = await self._own_run(request.id)
        if record.outcome or self._peers.is_here(record.replica):
            return run_pb2.CancelRunResponse(cancelled=await self._runs.cancel(record.id))
        async with self._peers.channel(record.replica) as channel:
            return await run_pb2_grpc.RunServiceStub(channel).CancelRun(request, metadata=passed_on(context))

    async def _own_run(self, run_id: str) -> stored.RunRecord:
        await self._history.settle()
        record = await self._database.call(lambda db: stored.find(db, run_id))
        if record is None or not current_caller().sees(record.subject):
            raise SkillcellError(Reason.NOT_FOUND, f"There is no run {run_id[:64]!r}", "See `skillcell runs`")
        return record


class UploadHandlers(upload_pb2_grpc.UploadServiceServicer):
    def __init__(self, uploads: Uploads) -> None:
        self._uploads = uploads

    @agents_may_call
    async def Upload(
        self, request_iterator: AsyncIterator[upload_pb2.UploadRequest], context: Context
    ) -> upload_pb2.UploadResponse:
        chunks = (request.chunk async for request in request_iterator)
        return upload_pb2.UploadResponse(
            upload_id=await self._uploads.receive(current_caller().subject, chunks)
        )
