"""The asyncio Python client. `skillcell.client` has the same for blocking code."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial, partialmethod
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack, cast

import grpc

from skillcell.aio_batch import AsyncBatchResults
from skillcell.errors import SkillcellError
from skillcell.rpc.base_client import BaseClient
from skillcell.rpc.batches import BatchCall, BatchOptions, Input
from skillcell.rpc.browses import BrowseOptions, CommandCall, CommandOptions, CommandResult, OnEvent, OpenCall
from skillcell.rpc.endpoint import Endpoint, Metadata
from skillcell.rpc.files import RequestT, chunks, plan_uploads
from skillcell.rpc.runs import Result, RunCall, RunOptions, StreamingCall
from skillcell.rpc.status import error_from_call
from skillcell.v1.browse_pb2 import BrowseRef, CloseBrowseRequest
from skillcell.v1.browse_pb2_grpc import BrowseServiceStub
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.run_pb2_grpc import RunServiceStub
from skillcell.v1.server_pb2 import GetStatusRequest, GetStatusResponse
from skillcell.v1.server_pb2_grpc import ServerServiceStub
from skillcell.v1.upload_pb2 import UploadRequest
from skillcell.v1.upload_pb2_grpc import UploadServiceStub

ResultT = TypeVar("ResultT")


class AsyncClient(BaseClient):
    """A connection to one server, for the event loop that made it. Failures raise SkillcellError.

    Any generated stub works on `channel`, with the token added, large files uploaded and errors
    translated: `await TokenServiceStub(client.channel).ListTokens(ListTokensRequest())`.
    """

    def _open(self, endpoint: Endpoint) -> None:
        target, options = endpoint.route.target, endpoint.options()
        if credentials := endpoint.credentials():
            self._grpc = grpc.aio.secure_channel(target, credentials, options)
        else:
            self._grpc = grpc.aio.insecure_channel(target, options)
        self._channel = _AsyncChannel(self._grpc, self)
        self.channel = cast(grpc.aio.Channel, self._channel)
        self._runs = RunServiceStub(self.channel)

    async def run(self, skill: str | Path | SkillRef, **options: Unpack[RunOptions]) -> Result:
        """Run a skill to its end, as `Client.run` does. Cancelling the task ends the run."""
        reads_disk = not isinstance(skill, SkillRef) or isinstance(options.get("har"), Path)
        call = await asyncio.to_thread(RunCall, skill, options) if reads_disk else RunCall(skill, options)
        while True:
            try:
                return await _follow(self._runs.Run, call)
            except SkillcellError as failure:
                call.check_not_cut_off(failure)
                if not call.add_environment(failure):  # True at most once.
                    raise

    def run_each(
        self,
        skill: str | Path | SkillRef,
        inputs: Iterable[Input] | AsyncIterable[Input],
        **options: Unpack[BatchOptions],
    ) -> AsyncBatchResults:
        """Run a skill once for each mapping of arguments, as `Client.run_each` does."""
        make_call = partial(BatchCall, skill, options)
        return AsyncBatchResults(make_call, inputs, self._runs.RunEach, self._channel.upload_large_files)

    async def open_browse(
        self, on_event: OnEvent | None = None, **options: Unpack[BrowseOptions]
    ) -> AsyncBrowse:
        """Open a browser context for commands one at a time. Leaving its `async with` block closes it."""
        opened = await _follow(BrowseServiceStub(self.channel).OpenBrowse, OpenCall(options, on_event))
        return AsyncBrowse(self, opened.id, opened.slot)

    async def status(self, timeout: float | None = 30) -> GetStatusResponse:
        return await ServerServiceStub(self.channel).GetStatus(GetStatusRequest(), timeout=timeout)

    async def upload(self, content: bytes) -> str:
        """Send a file in chunks, and return its id for `File.upload_id`."""
        pieces = (UploadRequest(chunk=chunk) for chunk in chunks(content))
        return (await UploadServiceStub(self.channel).Upload(pieces)).upload_id

    async def close(self) -> None:
        await self._grpc.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncBrowse:
    """An open browse. With no id, it is the caller's only one in the slot."""

    def __init__(self, client: AsyncClient, browse_id: str = "", slot: str = "") -> None:
        self.id = browse_id
        self._ref = BrowseRef(id=browse_id, slot=slot)
        self._browses = BrowseServiceStub(client.channel)

    async def command(self, name: str, *args: str, **options: Unpack[CommandOptions]) -> CommandResult:
        return await _follow(self._browses.Browse, CommandCall(self._ref, name, args, options))

    async def close(self) -> str:
        return (await self._browses.CloseBrowse(CloseBrowseRequest(browse=self._ref))).id

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(SkillcellError):  # it has closed already, or will when idle
            await self.close()


async def _follow(method: Callable[[Any], Any], call: StreamingCall[ResultT]) -> ResultT:
    replies = method(call.request)
    try:
        async for reply in replies:
            call.receive(reply)
    finally:
        replies.cancel()
    return call.finish()


class _AsyncChannel:
    """Wraps a grpc.aio.Channel: each call gets the token, uploads large files and raises SkillcellError."""

    def __init__(self, channel: grpc.aio.Channel, client: AsyncClient) -> None:
        self._channel = channel
        self._client = client

    def _method(self, shape: str, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        send = getattr(self._channel, shape)(*args, **kwargs)
        address = self._client.endpoint.address

        async def begin(request: Any, timeout: float | None) -> Any:
            if shape.startswith("unary"):
                request = await self.upload_large_files(request)
            return send(request, timeout=timeout, metadata=await self._metadata())

        async def one_reply(request: Any, timeout: float | None = None) -> Any:
            try:
                return await (await begin(request, timeout))
            except grpc.RpcError as failed:
                raise error_from_call(failed, address) from None

        def many_replies(request: Any, timeout: float | None = None) -> _AsyncStream:
            return _AsyncStream(lambda: begin(request, timeout), address)

        return many_replies if shape.endswith("stream") else one_reply

    unary_unary = partialmethod(_method, "unary_unary")
    unary_stream = partialmethod(_method, "unary_stream")
    stream_unary = partialmethod(_method, "stream_unary")
    stream_stream = partialmethod(_method, "stream_stream")

    async def _metadata(self) -> Metadata:
        endpoint = self._client.endpoint
        # A token function may read a file, or start the server.
        return await asyncio.to_thread(endpoint.metadata) if callable(endpoint.token) else endpoint.metadata()

    async def upload_large_files(self, request: RequestT) -> RequestT:
        request, oversized = plan_uploads(request)
        for file in oversized:
            file.upload_id = await self._client.upload(file.content)
        return request


class _AsyncStream(AsyncIterator[Any]):
    """Replies of a call that begins when the first is awaited."""

    def __init__(self, begin: Callable[[], Awaitable[Any]], address: str) -> None:
        self._begin = begin
        self._address = address
        self._call: Any = None

    async def __anext__(self) -> Any:
        try:
            if self._call is None:
                self._call = await self._begin()
            reply = await self._call.read()
        except grpc.RpcError as failed:
            raise error_from_call(failed, self._address) from None
        if reply is grpc.aio.EOF:
            raise StopAsyncIteration
        return reply

    def cancel(self) -> bool:
        return self._call is not None and bool(self._call.cancel())
