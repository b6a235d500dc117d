"""Skills that wait for an operator, files and all, so that any replica can install one."""

import time

from sqlalchemy import Boolean, Column, Connection, Double, LargeBinary, Select, String, Table, func, select

from skillcell.v1.library_pb2 import Proposal
from skillcell_server.store.schema import metadata, storable, upsert

LIFETIME_SECONDS = 30 * 86400

proposals = Table(
    "proposals",
    metadata,
    Column("id", String, primary_key=True),
    Column("subject", String, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("approved", Boolean, nullable=False),
    Column("proposal", LargeBinary, nullable=False),  # a v1 Proposal, as it was made
    Column("skill", LargeBinary, nullable=False),  # a v1 SkillRef with every file inline
)


def add(connection: Connection, proposal: Proposal, skill: bytes) -> None:
    upsert(
        connection,
        proposals,
        id=proposal.id,
        subject=proposal.subject,
        created_at=time.time(),
        approved=False,
        proposal=proposal.SerializeToString(),
        skill=skill,
    )


def find(connection: Connection, proposal_id: str) -> Proposal | None:
    row = connection.execute(_current().filter_by(id=storable(proposal_id))).first()
    return _proposal(*row) if row else None


def waiting(connection: Connection) -> list[Proposal]:
    query = _current().filter_by(approved=False).order_by(proposals.c.created_at).limit(500)
    return [_proposal(*row) for row in connection.execute(query)]


def count_waiting(connection: Connection, subject: str) -> int:
    query = select(func.count()).select_from(proposals).filter_by(subject=subject, approved=False)
    return connection.scalar(query) or 0


def skill_of(connection: Connection, proposal_id: str) -> bytes | None:
    skill: bytes | None = connection.scalar(select(proposals.c.skill).filter_by(id=proposal_id))
    return skill


def mark_approved(connection: Connection, proposal_id: str) -> bool:
    return connection.execute(proposals.update().filter_by(id=proposal_id).values(approved=True)).rowcount > 0


def delete(connection: Connection, proposal_id: str) -> bool:
    return connection.execute(proposals.delete().filter_by(id=proposal_id)).rowcount > 0


def forget_lapsed(connection: Connection) -> None:
    connection.execute(proposals.delete().where(proposals.c.created_at < time.time() - LIFETIME_SECONDS))


def _current() -> Select[bytes, bool]:
    heads = select(proposals.c.proposal, proposals.c.approved)
    return heads.where(proposals.c.created_at >= time.time() - LIFETIME_SECONDS)


def _proposal(made: bytes, approved: bool) -> Proposal:
    proposal = Proposal.FromString(made)
    proposal.approved = approved
    return proposal
