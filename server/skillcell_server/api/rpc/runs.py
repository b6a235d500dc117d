"""RunService and UploadService."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import partial

from sqlalchemy import Connection

from skillcell.v1 import run_pb2, run_pb2_grpc, upload_pb2, upload_pb2_grpc
from skillcell_server.api import run_reports
from skillcell_server.api.peers import Peers
from skillcell_server.api.rpc.access import (
    Context,
    agents_may_call,
    current_caller,
    passed_on,
    reads_when_ready,
)
from skillcell_server.api.rpc.flow import read_request
from skillcell_server.runs.batches import Batches
from skillcell_server.runs.outcome import run_info
from skillcell_server.runs.runs import Runs
from skillcell_server.runs.uploads import Uploads
from skillcell_server.store import runs as stored
from skillcell_server.store.database import Database
from skillcell_server.store.history import History

_COMMANDS_A_PAGE = 2000


class RunHandlers(run_pb2_grpc.RunServiceServicer):
    def __init__(
        self, runs: Runs, batches: Batches, history: History, database: Database, peers: Peers
    ) -> None:
        self._runs = runs
        self._batches = batches
        self._history = history
        self._database = database
        self._peers = peers

    @agents_may_call
    @reads_when_ready
    async def Run(  # type: ignore[override]
        self, read: Callable[[], Awaitable[run_pb2.RunRequest]], context: Context
    ) -> AsyncIterator[run_pb2.RunResponse]:
        async with aclosing(self._runs.stream(current_caller(), read)) as messages:
            async for message in messages:
                yield message

    @agents_may_call
    async def RunEach(
        self, request_iterator: AsyncIterator[run_pb2.RunEachRequest], context: Context
    ) -> AsyncIterator[run_pb2.RunEachResponse]:
        batch = self._batches.stream(current_caller(), partial(read_request, context), request_iterator)
        async with aclosing(batch) as messages:
            async for message in messages:
                yield message

    @agents_may_call
    async def ListRuns(self, request: run_pb2.ListRunsRequest, context: Context) -> run_pb2.ListRunsResponse:
        caller, limit = current_caller(), min(request.limit or 20, 1000)
        await self._history.settle()
        subject = caller.only_subject
        found = await self._database.call(
            lambda db: run_reports.listed(db, limit, subject, request.skill, request.outcomes)
        )
        return run_pb2.ListRunsResponse(runs=found)

    @agents_may_call
    async def GetRun(self, request: run_pb2.GetRunRequest, context: Context) -> run_pb2.GetRunResponse:
        caller = current_caller()

        def read(connection: Connection) -> run_pb2.GetRunResponse:
            if request.search:
                run = run_reports.search(connection, caller, request.id)
            else:
                run = run_info(run_reports.find(connection, caller, request.id))
            return run_reports.report(connection, run, _COMMANDS_A_PAGE, request.skip_commands)

        await self._history.settle()
        return await self._database.call(read)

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
        caller = current_caller()
        return await self._database.call(lambda db: run_reports.find(db, caller, run_id))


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
