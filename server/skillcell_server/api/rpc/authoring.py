"""AuthoringService."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial

from skillcell.rpc.files import MAX_REQUEST_BYTES, chunks
from skillcell.v1 import authoring_pb2 as pb
from skillcell.v1.authoring_pb2_grpc import AuthoringServiceServicer
from skillcell.v1.common_pb2 import File
from skillcell_server.api.rpc.access import Context, agents_may_call, current_caller
from skillcell_server.api.rpc.browse import BrowseHandlers
from skillcell_server.authoring.checker import Checker
from skillcell_server.authoring.repair.repairer import Repairer
from skillcell_server.authoring.reuse import explorations
from skillcell_server.authoring.skillify import Skillifier
from skillcell_server.store import browses, runs
from skillcell_server.store.database import Database

_MOST_BROWSES = 1000
_MOST_RUNS = 5000


class AuthoringHandlers(AuthoringServiceServicer):
    def __init__(
        self,
        skillifier: Skillifier,
        checker: Checker,
        repairer: Repairer,
        browse: BrowseHandlers,
        database: Database,
    ) -> None:
        self._skillifier = skillifier
        self._checker = checker
        self._repairer = repairer
        self._browse = browse
        self._database = database

    @agents_may_call
    async def ListSteps(self, request: pb.ListStepsRequest, context: Context) -> pb.ListStepsResponse:
        save = partial(self._browse.save, context=context)
        return await self._skillifier.steps(current_caller(), request.browse, save)

    @agents_may_call
    async def DraftSkill(
        self, request: pb.DraftSkillRequest, context: Context
    ) -> AsyncIterator[pb.DraftSkillResponse]:
        save = partial(self._browse.save, context=context)
        files, result = await self._skillifier.draft(current_caller(), request, save)
        for piece in _pieces(files):
            yield pb.DraftSkillResponse(piece=piece)
        yield pb.DraftSkillResponse(result=result)

    @agents_may_call
    async def CheckSkill(
        self, request: pb.CheckSkillRequest, context: Context
    ) -> AsyncIterator[pb.CheckSkillResponse]:
        files, result = await self._checker.check(current_caller(), request)
        for piece in _pieces(files):
            yield pb.CheckSkillResponse(piece=piece)
        yield pb.CheckSkillResponse(result=result)

    @agents_may_call
    async def RepairSkill(self, request: pb.RepairSkillRequest, context: Context) -> pb.RepairSkillResponse:
        return await self._repairer.repair(current_caller(), request)

    @agents_may_call
    async def ListChecks(self, request: pb.ListChecksRequest, context: Context) -> pb.ListChecksResponse:
        return pb.ListChecksResponse(checks=await self._checker.latest(current_caller()))

    @agents_may_call
    async def ListExplorations(
        self, request: pb.ListExplorationsRequest, context: Context
    ) -> pb.ListExplorationsResponse:
        caller, limit = current_caller(), min(request.limit or 20, _MOST_BROWSES)
        own = {"subject": caller.only_subject} if caller.only_subject else {}
        recent, ran = await self._database.call(
            lambda db: (browses.last_used(db, limit, **own), runs.newest(db, _MOST_RUNS, own.get("subject")))
        )

        def report() -> pb.ListExplorationsResponse:
            response, size = pb.ListExplorationsResponse(), 0
            for browse in recent:
                found = explorations(browse, ran)
                if (size := size + sum(each.ByteSize() for each in found)) > MAX_REQUEST_BYTES:
                    break
                response.explorations.extend(found)
                response.browses += 1
            return response

        return await asyncio.to_thread(report)


def _pieces(files: Mapping[str, bytes]) -> Iterator[File]:
    return (File(path=path, content=piece) for path, content in files.items() for piece in chunks(content))
