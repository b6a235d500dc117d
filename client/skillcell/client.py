"""The blocking Python client. `skillcell.aio` has the same for asyncio.

The CLI pays for every import here on every run, so other services' stubs are imported when used.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partialmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, cast

import grpc

from skillcell.errors import SkillcellError
from skillcell.rpc.base_client import BaseClient
from skillcell.rpc.endpoint import Endpoint
from skillcell.rpc.files import RequestT, chunks, plan_uploads, skill_ref
from skillcell.rpc.runs import Result, RunCall, RunFailed, RunOptions, StreamingCall
from skillcell.rpc.status import error_from_call
from skillcell.v1.run_pb2_grpc import RunServiceStub

if TYPE_CHECKING:
    from skillcell.batch import BatchResults
    from skillcell.rpc.batches import BatchOptions, Input
    from skillcell.rpc.browses import BrowseOptions, CommandOptions, CommandResult, OnEvent
    from skillcell.v1.authoring_pb2 import RepairSkillResponse
    from skillcell.v1.common_pb2 import SkillRef
    from skillcell.v1.server_pb2 import GetStatusResponse

__all__ = ["Browse", "Client", "Result", "RunFailed", "RunOptions", "skill_ref"]

StubT = TypeVar("StubT")
ResultT = TypeVar("ResultT")


class Client(BaseClient):
    """A connection to one server, safe to share between threads. Failures raise SkillcellError."""

    def _open(self, endpoint: Endpoint) -> None:
        target, options = endpoint.route.target, endpoint.options()
        if credentials := endpoint.credentials():
            self._grpc = grpc.secure_channel(target, credentials, options)
        else:
            self._grpc = grpc.insecure_channel(target, options)
        self._channel = _Channel(self._grpc, self)
        self.channel = cast(grpc.Channel, self._channel)
        self._runs = self.stub(RunServiceStub)

    def stub(self, kind: Callable[[grpc.Channel], StubT]) -> StubT:
        """Any generated stub, with the token added, large files uploaded and errors translated."""
        return kind(self.channel)

    def run(self, skill: str | Path | SkillRef, **options: Unpack[RunOptions]) -> Result:
        """Run a skill to its end. Unless `check` is false, any outcome but success raises RunFailed."""
        call = RunCall(skill, options)
        while True:
            try:
                return _follow(self._runs.Run, call)
            except SkillcellError as failure:
                call.check_not_cut_off(failure)
                if not call.add_environment(failure):  # True at most once.
                    raise

    def run_each(
        self, skill: str | Path | SkillRef, inputs: Iterable[Input], **options: Unpack[BatchOptions]
    ) -> BatchResults:
        """Run a skill once for each mapping of arguments. The batch begins when its results are read."""
        from skillcell.batch import BatchResults
        from skillcell.rpc.batches import BatchCall

        call = BatchCall(skill, options)
        return BatchResults(call, inputs, self._runs.RunEach, self._channel.upload_large_files)

    def repair(self, skill: str | Path, **options: Unpack[RunOptions]) -> RepairSkillResponse:
        """Mend a skill's selectors. If it can be, the result names a proposal that waits for an operator."""
        from skillcell.rpc.authoring import own_folder, repair_skill

        return repair_skill(self, RunCall(skill, options), own_folder(skill, Path.cwd(), os.environ))

    def open_browse(self, on_event: OnEvent | None = None, **options: Unpack[BrowseOptions]) -> Browse:
        """Open a browser context for commands one at a time. Leaving its `with` block closes it."""
        from skillcell.rpc.browses import OpenCall
        from skillcell.v1.browse_pb2_grpc import BrowseServiceStub

        opened = _follow(self.stub(BrowseServiceStub).OpenBrowse, OpenCall(options, on_event))
        return Browse(self, opened.id, opened.slot)

    def status(self, timeout: float | None = 30) -> GetStatusResponse:
        from skillcell.v1.server_pb2 import GetStatusRequest
        from skillcell.v1.server_pb2_grpc import ServerServiceStub

        return self.stub(ServerServiceStub).GetStatus(GetStatusRequest(), timeout=timeout)

    def upload(self, content: bytes) -> str:
        """Send a file in chunks, and return its id for `File.upload_id`."""
        from skillcell.v1.upload_pb2 import UploadRequest
        from skillcell.v1.upload_pb2_grpc import UploadServiceStub

        pieces = (UploadRequest(chunk=chunk) for chunk in chunks(content))
        return self.stub(UploadServiceStub).Upload(pieces).upload_id

    def close(self) -> None:
        self._grpc.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Browse:
    """An open browse. With no id, it is the caller's only one in the slot."""

    def __init__(self, client: Client, browse_id: str = "", slot: str = "") -> None:
        from skillcell.v1.browse_pb2 import BrowseRef
        from skillcell.v1.browse_pb2_grpc import BrowseServiceStub

        self.id = browse_id
        self._ref = BrowseRef(id=browse_id, slot=slot)
        self._browses = client.stub(BrowseServiceStub)

    def command(self, name: str, *args: str, **options: Unpack[CommandOptions]) -> CommandResult:
        from skillcell.rpc.browses import CommandCall

        return _follow(self._browses.Browse, CommandCall(self._ref, name, args, options))

    def close(self) -> str:
        from skillcell.v1.browse_pb2 import CloseBrowseRequest

        return self._browses.CloseBrowse(CloseBrowseRequest(browse=self._ref)).id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(SkillcellError):  # it has closed already, or will when idle
            self.close()


def _follow(method: Callable[[Any], Any], call: StreamingCall[ResultT]) -> ResultT:
    replies = method(call.request)
    try:
        for reply in replies:
            call.receive(reply)
    finally:
        replies.cancel()
    return call.finish()


class _Channel:
    """Wraps a grpc.Channel: each call gets the token, uploads its large files and raises SkillcellError."""

    def __init__(self, channel: grpc.Channel, client: Client) -> None:
        self._channel = channel
        self._client = client

    def _method(self, shape: str, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        send = getattr(self._channel, shape)(*args, **kwargs)
        endpoint = self._client.endpoint

        def call(request: Any, timeout: float | None = None) -> Any:
            if shape.startswith("unary"):
                request = self.upload_large_files(request)
            try:
                reply = send(request, timeout=timeout, metadata=endpoint.metadata())
            except grpc.RpcError as failed:
                raise error_from_call(failed, endpoint.address) from None
            return _Stream(reply, endpoint.address) if shape.endswith("stream") else reply

        return call

    unary_unary = partialmethod(_method, "unary_unary")
    unary_stream = partialmethod(_method, "unary_stream")
    stream_unary = partialmethod(_method, "stream_unary")
    stream_stream = partialmethod(_method, "stream_stream")

    def upload_large_files(self, request: RequestT) -> RequestT:
        request, oversized = plan_uploads(request)
        for file in oversized:
            file.upload_id = self._client.upload(file.content)
        return request


class _Stream(Iterator[Any]):
    def __init__(self, call: Any, address: str) -> None:
        self._call = call
        self._address = address

    def __next__(self) -> Any:
        try:
            return next(self._call)
        except grpc.RpcError as failed:
            raise error_from_call(failed, self._address) from None

    def cancel(self) -> bool:
        return bool(self._call.cancel())
