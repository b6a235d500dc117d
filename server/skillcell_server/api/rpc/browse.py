"""BrowseService. A call for a browse that another replica holds is passed on to it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import browse_pb2 as pb
from skillcell.v1.browse_pb2_grpc import BrowseServiceServicer, BrowseServiceStub
from skillcell.v1.common_pb2 import Event
from skillcell.v1.run_pb2 import FILE_KIND_OUT, FILE_KIND_OUTPUT
from skillcell_server.api.peers import Peers
from skillcell_server.api.rpc.access import Context, agents_may_call, current_caller, passed_on
from skillcell_server.base.convert import timestamp
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.base.long_text import utf8
from skillcell_server.base.settings import Settings
from skillcell_server.browser.commands.command import Command, Reply, envelope_parts
from skillcell_server.browses.browses import Browses
from skillcell_server.browses.caller_files import CallerFiles
from skillcell_server.policy.caller import Caller
from skillcell_server.runs.backlog import Backlog
from skillcell_server.runs.outbox import LARGEST_INLINE_OUTPUT, chunks
from skillcell_server.runs.spool import Spool
from skillcell_server.runs.uploads import Uploads
from skillcell_server.store.browses import BrowseRecord


class BrowseHandlers(BrowseServiceServicer):
    def __init__(self, browses: Browses, uploads: Uploads, peers: Peers, settings: Settings) -> None:
        self._browses = browses
        self._uploads = uploads
        self._peers = peers
        self._max_bytes = settings.max_transfer_bytes
        self._home = settings.home

    @agents_may_call
    async def OpenBrowse(
        self, request: pb.OpenBrowseRequest, context: Context
    ) -> AsyncIterator[pb.OpenBrowseResponse]:
        async with aclosing(self._browses.open(current_caller(), request)) as items:
            async for item in items:
                if isinstance(item, Event):
                    yield pb.OpenBrowseResponse(event=item)
                else:
                    yield pb.OpenBrowseResponse(opened=_info(item.record))

    @agents_may_call
    async def Browse(self, request: pb.BrowseRequest, context: Context) -> AsyncIterator[pb.BrowseResponse]:
        caller = current_caller()
        record = await self._browses.find(caller, request.browse)
        if not self._peers.is_here(record.replica):
            request.browse.id = record.id
            async with self._peers.channel(record.replica) as channel:
                async for message in BrowseServiceStub(channel).Browse(request, metadata=passed_on(context)):
                    yield message
            return
        backlog = Backlog(pb.BrowseResponse, Spool(self._home))
        answering = asyncio.create_task(self._answer(caller, record.id, request, backlog))
        try:
            async for message in backlog:
                yield message
        finally:
            backlog.close()
            if answering.cancel():
                await asyncio.wait([answering])

    async def _answer(
        self, caller: Caller, browse_id: str, request: pb.BrowseRequest, backlog: Backlog[pb.BrowseResponse]
    ) -> None:
        """Apart from the sending, so that a caller that stops reading holds neither the browse nor memory."""
        try:
            await self._perform(caller, browse_id, request, backlog)
        except Exception as fault:
            backlog.end(as_skillcell_error(fault))
        except asyncio.CancelledError:
            backlog.end(SkillcellError(Reason.CANCELLED, "The command was cancelled"))
            raise
        backlog.end()
        await backlog.free_memory()

    async def _perform(
        self, caller: Caller, browse_id: str, request: pb.BrowseRequest, backlog: Backlog[pb.BrowseResponse]
    ) -> None:
        browse = self._browses.for_commands(caller, browse_id)
        inputs = await self._uploads.take(caller.subject, request.inputs, self._max_bytes, "The input files")
        files = CallerFiles(inputs, self._max_bytes)
        async with aclosing(browse.perform(Command(request.command, tuple(request.args)), files)) as items:
            async for item in items:
                if isinstance(item, Event):
                    backlog.add([pb.BrowseResponse(event=item)], item.ByteSize())
                else:
                    await _add_reply(backlog, item, files.made, browse_id, bare=request.bare)
        files.made.clear()

    @agents_may_call
    async def SaveBrowse(self, request: pb.SaveBrowseRequest, context: Context) -> pb.SaveBrowseResponse:
        await self.save(await self._browses.find(current_caller(), request.browse, anyones=True), context)
        return pb.SaveBrowseResponse()

    async def save(self, record: BrowseRecord, context: Context) -> None:
        """Bring an open browse's stored transcript up to date, wherever the browse is."""
        if self._peers.is_here(record.replica):
            await self._browses.here(record.id).save()
            return
        async with self._peers.channel(record.replica) as channel:
            request = pb.SaveBrowseRequest(browse=pb.BrowseRef(id=record.id))
            await BrowseServiceStub(channel).SaveBrowse(request, metadata=passed_on(context))

    @agents_may_call
    async def CloseBrowse(self, request: pb.CloseBrowseRequest, context: Context) -> pb.CloseBrowseResponse:
        record = await self._browses.find(current_caller(), request.browse, anyones=True)
        if self._peers.is_here(record.replica):
            await self._browses.close(record.id)
            return pb.CloseBrowseResponse(id=record.id)
        request.browse.id = record.id
        async with self._peers.channel(record.replica) as channel:
            return await BrowseServiceStub(channel).CloseBrowse(request, metadata=passed_on(context))

    @agents_may_call
    async def ListBrowses(self, request: pb.ListBrowsesRequest, context: Context) -> pb.ListBrowsesResponse:
        caller = current_caller()
        records = await self._browses.listed(caller.only_subject)
        return pb.ListBrowsesResponse(browses=map(_info, records))


async def _add_reply(
    backlog: Backlog[pb.BrowseResponse], reply: Reply, files: dict[str, bytes], browse_id: str, *, bare: bool
) -> None:
    untrusted = reply.untrusted or reply.quotes_page
    text = await utf8(*(envelope_parts(reply.text) if untrusted and not bare else [reply.text]))
    made = [(FILE_KIND_OUT, name, data) for name, data in files.items()]
    if len(text) > LARGEST_INLINE_OUTPUT:
        made, text = [*made, (FILE_KIND_OUTPUT, "", text)], b""
    for kind, name, data in made:
        backlog.add((pb.BrowseResponse(file=chunk) for chunk in chunks(kind, name, data)), len(data))
    last = pb.BrowseReply(text=text.decode(), untrusted=untrusted, browse_id=browse_id)
    backlog.add([pb.BrowseResponse(reply=last)], len(text))


def _info(record: BrowseRecord) -> pb.BrowseInfo:
    return pb.BrowseInfo(
        id=record.id,
        subject=record.subject,
        slot=record.slot,
        hosts=record.hosts,
        intent=record.intent,
        created_at=timestamp(record.created_at),
    )
