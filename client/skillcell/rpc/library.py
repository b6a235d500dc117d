"""The library's streaming calls, and the part of an installation that falls to the caller."""

from collections.abc import Callable
from pathlib import Path

from skillcell.client import Client
from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.files import as_files
from skillcell.skills.folder import FolderLimits, SkillFolder, folder_from_files
from skillcell.skills.manifest import parse_manifest
from skillcell.skills.shelf import project_shelf
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.library_pb2 import (
    ADD_STATE_APPROVED,
    AddResult,
    AddSkillRequest,
    Proposal,
    ReadProposalRequest,
)
from skillcell.v1.library_pb2_grpc import LibraryServiceStub


def add_skill(
    client: Client,
    folder: SkillFolder,
    project: Path | None = None,
    *,
    confirmed: bool = False,
    on_stderr: Callable[[bytes], None] = lambda _: None,
) -> AddResult:
    """One AddSkill call. A project skill that comes back approved is put under `project`, its root."""
    name = parse_manifest(folder).name
    if project:
        project_shelf(project).check_free(name)
    request = AddSkillRequest(
        skill=SkillRef(name=name, files=as_files(folder.files)),
        project=str(project or ""),
        confirmed=confirmed,
    )
    result = AddResult()
    for reply in client.stub(LibraryServiceStub).AddSkill(request):
        if reply.HasField("result"):
            result = reply.result
        else:
            on_stderr(reply.stderr)
    if project and result.state == ADD_STATE_APPROVED:
        project_shelf(project).install(name, folder.files)
    return result


def read_proposal(client: Client, proposal_id: str, limits: FolderLimits) -> tuple[Proposal, SkillFolder]:
    proposal = Proposal()
    files: dict[str, bytes] = {}
    for reply in client.stub(LibraryServiceStub).ReadProposal(ReadProposalRequest(id=proposal_id)):
        if reply.HasField("proposal"):
            proposal = reply.proposal
        else:
            files[reply.piece.path] = files.get(reply.piece.path, b"") + reply.piece.content
    folder = folder_from_files(proposal.review.skill.name, files.items(), limits)
    if folder.digest != proposal.review.digest:
        raise SkillcellError(
            Reason.BAD_SKILL, "The proposal's files do not match its digest", "Propose it again"
        )
    return proposal, folder
