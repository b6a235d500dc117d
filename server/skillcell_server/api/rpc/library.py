"""LibraryService."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.files import chunks
from skillcell.skills.folder import MANIFEST
from skillcell.skills.lookup import holds
from skillcell.skills.names import is_skill_name
from skillcell.skills.shelf import Shelf, Tombstone, bundled_is_fixed
from skillcell.skills.summary import summarise
from skillcell.skills.write_words import plain_words
from skillcell.v1 import library_pb2 as pb
from skillcell.v1 import library_pb2_grpc
from skillcell.v1.common_pb2 import TIER_DIRECTORY, File, SkillRef
from skillcell_server.api.rpc.access import Context, agents_may_call, current_caller
from skillcell_server.authoring.installer import Installer
from skillcell_server.base.convert import timestamp
from skillcell_server.library.library import bundled_dir
from skillcell_server.library.listing import Listing
from skillcell_server.library.proposals import Proposals
from skillcell_server.runs.plan import Planner


class LibraryHandlers(library_pb2_grpc.LibraryServiceServicer):
    def __init__(
        self, planner: Planner, listing: Listing, installer: Installer, proposals: Proposals, global_dir: Path
    ) -> None:
        self._planner = planner
        self._listing = listing
        self._installer = installer
        self._proposals = proposals
        self._shelf = Shelf(global_dir)

    @agents_may_call
    async def ListSkills(self, request: pb.ListSkillsRequest, context: Context) -> pb.ListSkillsResponse:
        caller, own = current_caller(), request.callers_skills
        if request.host:
            skills = await asyncio.to_thread(self._listing.for_host, caller, request.host, own)
        else:
            skills = await asyncio.to_thread(self._listing.everything, caller, own)
        return pb.ListSkillsResponse(skills=skills)

    @agents_may_call
    async def GetSkill(self, request: pb.GetSkillRequest, context: Context) -> pb.GetSkillResponse:
        skill = await self._planner.resolve(current_caller(), request.skill)
        folder = skill.folder
        summary = summarise(skill.manifest, folder.language, skill.tier)
        summary.held_by_server = skill.held_by_server
        if not summary.guarded and await self._planner.is_guard_imposed(skill):
            summary.guarded, summary.sends = True, plain_words((), skill.manifest.hosts)
        return pb.GetSkillResponse(
            skill=summary, skill_md=folder.files[MANIFEST], digest=folder.digest, files=list(folder.files)
        )

    @agents_may_call
    async def MatchSkills(self, request: pb.MatchSkillsRequest, context: Context) -> pb.MatchSkillsResponse:
        matches = await asyncio.to_thread(
            self._listing.match, current_caller(), request.text, request.host, request.callers_skills
        )
        return pb.MatchSkillsResponse(matches=matches)

    @agents_may_call
    async def AddSkill(
        self, request: pb.AddSkillRequest, context: Context
    ) -> AsyncIterator[pb.AddSkillResponse]:
        if not request.skill.files:
            raise SkillcellError(Reason.BAD_USAGE, "The skill to add has no files", "Send its whole folder")
        caller = current_caller()
        request.skill.tier = TIER_DIRECTORY
        skill = await self._planner.resolve(caller, request.skill)
        async with aclosing(
            self._installer.add(caller, skill, request.project, confirmed=request.confirmed)
        ) as replies:
            async for reply in replies:
                yield reply

    async def UpgradeSkill(
        self, request: pb.UpgradeSkillRequest, context: Context
    ) -> AsyncIterator[pb.UpgradeSkillResponse]:
        skill = await self._planner.resolve(current_caller(), SkillRef(name=request.name))
        async with aclosing(self._installer.upgrade(current_caller(), skill)) as replies:
            async for reply in replies:
                yield reply

    async def RemoveSkill(self, request: pb.RemoveSkillRequest, context: Context) -> pb.RemoveSkillResponse:
        name = _within_token(request.name)
        if is_skill_name(name) and holds(bundled_dir(), name) and not holds(self._shelf.directory, name):
            raise bundled_is_fixed(name)
        return pb.RemoveSkillResponse(tombstone=_message(await asyncio.to_thread(self._shelf.remove, name)))

    @agents_may_call
    async def ListTombstones(
        self, request: pb.ListTombstonesRequest, context: Context
    ) -> pb.ListTombstonesResponse:
        tombstones = await asyncio.to_thread(self._shelf.tombstones, _within_token(request.name)[:255])
        return pb.ListTombstonesResponse(tombstones=map(_message, tombstones))

    async def RestoreSkill(
        self, request: pb.RestoreSkillRequest, context: Context
    ) -> pb.RestoreSkillResponse:
        path = await asyncio.to_thread(self._shelf.restore, _within_token(request.name))
        return pb.RestoreSkillResponse(path=str(path))

    @agents_may_call
    async def ReadProposal(
        self, request: pb.ReadProposalRequest, context: Context
    ) -> AsyncIterator[pb.ReadProposalResponse]:
        proposal, files = await self._proposals.read(current_caller(), request.id)
        yield pb.ReadProposalResponse(proposal=proposal)
        for path, content in files.items():
            for piece in chunks(content) if content else [b""]:
                yield pb.ReadProposalResponse(piece=File(path=path, content=piece))


def _within_token(name: str) -> str:
    current_caller().require_skill(name, "", held_by_server=True)
    return name


def _message(tombstone: Tombstone) -> pb.Tombstone:
    return pb.Tombstone(path=str(tombstone.path), removed_at=timestamp(tombstone.removed_at.timestamp()))
