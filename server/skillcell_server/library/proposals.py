"""An agent's skill waits here until an operator decides."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import Connection

from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.files import as_files
from skillcell.skills.folder import FolderLimits, SkillFolder
from skillcell.skills.refresh import replace_changed
from skillcell.skills.shelf import Shelf
from skillcell.skills.write_words import plain_words
from skillcell.v1 import approval_pb2
from skillcell.v1.approval_pb2 import Approval
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.library_pb2 import Proposal, SkillReview
from skillcell_server.library.guarded_digests import GuardedDigests
from skillcell_server.policy.caller import Caller
from skillcell_server.store import proposals as stored
from skillcell_server.store import trust
from skillcell_server.store.database import Database

MOST_WAITING = 25  # for each subject


class Proposals:
    def __init__(
        self, database: Database, global_dir: Path, limits: FolderLimits, guarded: GuardedDigests
    ) -> None:
        self._limits = limits
        self._guarded = guarded
        self._database = database
        self._shelf = Shelf(global_dir)

    async def propose(self, caller: Caller, review: SkillReview, folder: SkillFolder) -> Proposal:
        """Proposing the same again gives the same proposal, which may have been approved since."""
        # The id names the very bytes and their place, so an answer to it cannot apply to anything else.
        replaced = [review.replaces] if review.replaces else []
        facts = json.dumps([caller.subject, review.skill.name, review.digest, review.project, *replaced])
        proposal_id = f"p-{hashlib.sha256(facts.encode()).hexdigest()[:16]}"
        proposal = Proposal(id=proposal_id, subject=caller.subject, review=review)
        proposal.created_at.GetCurrentTime()

        def keep(db: Connection) -> Proposal:
            stored.forget_lapsed(db)
            if earlier := stored.find(db, proposal.id):
                return earlier
            if stored.count_waiting(db, caller.subject) >= MOST_WAITING:
                message = f"{MOST_WAITING} of your proposals are waiting already"
                raise SkillcellError(Reason.OVERLOADED, message, "Ask your user to see `skillcell approvals`")
            stored.add(db, proposal, SkillRef(files=as_files(folder.files)).SerializeToString())
            return proposal

        return await self._database.call(keep)

    async def waiting(self) -> list[Approval]:
        found = await self._database.call(stored.waiting)
        return [_approval(proposal, approval_pb2.APPROVAL_STATE_PENDING) for proposal in found]

    async def read(self, caller: Caller, proposal_id: str) -> tuple[Proposal, dict[str, bytes]]:
        return await self._database.call(lambda db: _read(db, caller, proposal_id))

    async def decide(self, request_id: str, operator: Caller, *, approve: bool) -> Approval:
        def carry_out(db: Connection) -> Proposal:
            proposal, files = _read(db, operator, request_id)
            review = proposal.review
            operator.require_skill(review.skill.name, review.digest, held_by_server=False)
            proposal.approved = approve and bool(review.project)
            # Of two answers at once, one finds the row gone. If installing fails, all of this is undone.
            if not (stored.mark_approved if proposal.approved else stored.delete)(db, proposal.id):
                raise _missing(request_id)
            if approve and review.replaces:
                self._accept_repair(db, operator, review, files)
            elif approve:
                accept(db, self._shelf, operator, review, files)
            return proposal

        asked = await self._database.call(lambda db: stored.find(db, request_id))
        if approve and asked and asked.review.replaces and await self._guarded.has(asked.review.replaces):
            await self._guarded.set(asked.review.digest, True)  # First, so that it never runs unguarded.
        state = approval_pb2.APPROVAL_STATE_APPROVED if approve else approval_pb2.APPROVAL_STATE_DENIED
        return _approval(await self._database.call(carry_out), state)

    def _accept_repair(
        self, db: Connection, operator: Caller, review: SkillReview, files: Mapping[str, bytes]
    ) -> None:
        """The mended version gets the approval that the broken one has, and no more."""
        if trust.is_approved(db, review.replaces):
            trust.approve(db, review.digest, review.skill.name, operator.subject)
        if not review.project:
            replace_changed(self._shelf.directory / review.skill.name, review.replaces, files, self._limits)


def accept(
    db: Connection, shelf: Shelf, operator: Caller, review: SkillReview, files: Mapping[str, bytes]
) -> None:
    """What an operator's yes does: grant what was shown, and install a global skill."""
    if review.requests:
        trust.approve(db, review.digest, review.skill.name, operator.subject)
    if not review.project:
        for other in stored.waiting(db):  # the same request, which this answers too
            if (other.review.skill.name, other.review.digest, other.review.project) == (
                review.skill.name,
                review.digest,
                "",
            ):
                stored.delete(db, other.id)
        shelf.install(review.skill.name, files)


def _approval(proposal: Proposal, state: approval_pb2.ApprovalState.ValueType) -> Approval:
    review, skill = proposal.review, proposal.review.skill
    causes = [
        *_changed_lines(review.diff),
        *review.proof,
        f"sites: {', '.join(skill.hosts)}",
        f"access: {skill.access}",
        skill.sends or plain_words(None, ()),  # proposals from before the guard have none
        *(f"writes: {line}" for line in skill.writes),
        *([f"resources: {', '.join(skill.resources)}"] if skill.resources else []),
        *(f"this version adds: {addition}" for addition in review.additions),
        *(f"asks for {request}" for request in review.requests),
        "its tests passed" if review.tested else "it has no tests",
        *(["it shadows a skill of that name"] if review.shadows else []),
        *([f"for the project {review.project}"] if review.project else []),
    ]
    verb = "repair" if review.replaces else "add"
    approval = Approval(
        id=proposal.id,
        kind=approval_pb2.APPROVAL_KIND_PROPOSAL,
        state=state,
        subject=proposal.subject,
        skill=skill.name,
        digest=review.digest,
        action=f"{verb} --project" if review.project else verb,
        name=skill.name,
        causes=causes,
        created_at=proposal.created_at,
    )
    approval.expires_at.FromSeconds(proposal.created_at.seconds + stored.LIFETIME_SECONDS)
    return approval


def _changed_lines(diff: str) -> list[str]:
    return [
        f"{line[0]} {line[1:].strip()}"
        for line in diff.split("\n")
        if line[:2] not in ("--", "++") and line[:1] in ("-", "+")
    ]


def _read(db: Connection, caller: Caller, proposal_id: str) -> tuple[Proposal, dict[str, bytes]]:
    proposal = stored.find(db, proposal_id)
    if (
        proposal is None
        or not caller.sees(proposal.subject)
        or not (skill := stored.skill_of(db, proposal.id))
    ):
        raise _missing(proposal_id)
    return proposal, {file.path: file.content for file in SkillRef.FromString(skill).files}


def _missing(proposal_id: str) -> SkillcellError:
    message = f"There is no proposal {proposal_id[:64]!r}; it may have been decided"
    return SkillcellError(Reason.NOT_FOUND, message, "See `skillcell approvals` and `skillcell list`")
