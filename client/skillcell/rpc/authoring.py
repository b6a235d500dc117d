"""The authoring calls, and the part of each that falls to the caller."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from skillcell.client import Client
from skillcell.config import load_settings, user_home
from skillcell.errors import SkillcellError
from skillcell.rpc.runs import RunCall
from skillcell.skills.folder import FolderLimits, SkillFolder, folder_from_files, read_folder
from skillcell.skills.lookup import find_callers_skill
from skillcell.v1.authoring_pb2 import (
    Check,
    CheckSkillRequest,
    DraftResult,
    DraftSkillRequest,
    ListChecksRequest,
    RepairSkillRequest,
    RepairSkillResponse,
)
from skillcell.v1.authoring_pb2_grpc import AuthoringServiceStub
from skillcell.v1.library_pb2 import SkillSummary

_T = TypeVar("_T")


@dataclass(frozen=True)
class Draft:
    folder: SkillFolder
    result: DraftResult


def draft_skill(client: Client, request: DraftSkillRequest, limits: FolderLimits) -> Draft:
    """A skill that has been proved on its recording, ready for `add_skill`."""
    files, result = _gather(client.stub(AuthoringServiceStub).DraftSkill(request))
    return Draft(folder_from_files(request.name, files.items(), limits), result)


def check_skill(client: Client, run: RunCall, **flags: bool) -> tuple[dict[str, bytes], Check]:
    """The result, and after an update of the caller's own skill the files to write into it."""
    stub = client.stub(AuthoringServiceStub)
    return _with_environment(
        run, lambda: _gather(stub.CheckSkill(CheckSkillRequest(run=run.request, **flags)))
    )


def own_folder(skill: str | Path, cwd: Path, environ: Mapping[str, str]) -> Path | None:
    """Where `skill_ref` finds a skill that travels with the call."""
    text = str(cwd / skill) if isinstance(skill, Path) else skill
    found = find_callers_skill(text, cwd, user_home(environ), Path(load_settings(environ)["home"]))
    return found[0] if found else None


def repair_skill(client: Client, run: RunCall, folder: Path | None = None) -> RepairSkillResponse:
    """`folder` is where the skill is, if it travels with the call. A mended skill waits as a proposal."""
    stub, place = client.stub(AuthoringServiceStub), str(folder.absolute()) if folder else ""
    return _with_environment(run, lambda: stub.RepairSkill(RepairSkillRequest(run=run.request, folder=place)))


def _with_environment(run: RunCall, call: Callable[[], _T]) -> _T:
    """Calls again if the server refuses for want of variables that the caller has."""
    try:
        return call()
    except SkillcellError as refusal:
        if not run.add_environment(refusal):
            raise
    return call()


def last_checks(client: Client, skills: Iterable[SkillSummary], limits: FolderLimits) -> list[Check | None]:
    """For each listed skill, the last check of the very version that it now is."""
    checks = client.stub(AuthoringServiceStub).ListChecks(ListChecksRequest()).checks

    def last(skill: SkillSummary) -> Check | None:
        named = [check for check in checks if check.skill == skill.name]
        if not named or skill.shadowed or skill.HasField("broken"):
            return None
        if skill.held_by_server:
            return next((check for check in named if check.held_by_server), None)
        digest = read_folder(Path(skill.path), limits).digest
        return next((check for check in named if check.digest == digest), None)

    return [last(skill) for skill in skills]


def _gather(replies: Any) -> tuple[dict[str, bytes], Any]:
    files: dict[str, bytes] = {}
    try:
        for reply in replies:
            if reply.HasField("piece"):
                files[reply.piece.path] = files.get(reply.piece.path, b"") + reply.piece.content
    finally:
        replies.cancel()
    return files, reply.result
