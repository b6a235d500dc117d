"""Questions for a person, and standing grants."""

import time
from dataclasses import dataclass, fields

from sqlalchemy import JSON, Column, Connection, Double, LargeBinary, String, Table, Text, select

from skillcell_server.store.replicas import Replica
from skillcell_server.store.schema import metadata, storable, upsert

_KEPT_SECONDS = 7 * 24 * 3600
_KEPT_ROWS = 1000
_LISTED_ROWS = 500

approvals = Table(
    "approvals",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("state", String, nullable=False, index=True),
    Column("owner", String, nullable=False),
    Column("replica", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("skill", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("action", String, nullable=False),
    Column("name", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("site", String, nullable=False),
    Column("causes", JSON, nullable=False),
    Column("grant_id", String, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("answered_by", String, nullable=False),
    Column("screenshot", LargeBinary),
)

grants = Table(
    "grants",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("skill", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("action", String, nullable=False),
    Column("name", Text, nullable=False),
    Column("site", String, nullable=False),
    Column("granted_by", String, nullable=False),
    Column("created_at", Double, nullable=False),
)


@dataclass(frozen=True)
class Request:
    id: str
    kind: str  # action, sign_in or profile
    state: str  # pending, approved, denied or lapsed
    owner: str
    replica: str
    subject: str
    skill: str
    digest: str
    action: str
    name: str
    url: str
    site: str
    causes: list[str]
    grant_id: str  # of the grant that would answer it; empty if none could
    created_at: float
    expires_at: float
    answered_by: str = ""


@dataclass(frozen=True)
class Grant:
    id: str
    kind: str
    skill: str
    digest: str
    action: str
    name: str
    site: str
    granted_by: str
    created_at: float


_REQUESTS = select(*(approvals.c[column.name] for column in fields(Request)))


def add(connection: Connection, request: Request, screenshot: bytes) -> None:
    connection.execute(approvals.insert(), vars(request) | {"screenshot": screenshot})


def find(connection: Connection, request_id: str) -> Request | None:
    row = connection.execute(_REQUESTS.where(approvals.c.id == storable(request_id))).first()
    return Request(*row) if row else None


def screenshot_of(connection: Connection, request_id: str) -> bytes:
    return (
        connection.scalar(select(approvals.c.screenshot).where(approvals.c.id == storable(request_id))) or b""
    )


def in_states(connection: Connection, states: list[str], subject: str | None) -> list[Request]:
    query = _REQUESTS.where(approvals.c.state.in_(states))
    if subject is not None:
        query = query.where(approvals.c.subject == subject)
    rows = connection.execute(query.order_by(approvals.c.created_at.desc()).limit(_LISTED_ROWS))
    return [Request(*row) for row in rows][::-1]


def settle(connection: Connection, request_id: str, state: str, subject: str = "") -> bool:
    """Only the first of an answer and a lapse counts."""
    pending = (approvals.c.id == request_id) & (approvals.c.state == "pending")
    return (
        connection.execute(
            approvals.update().where(pending).values(state=state, answered_by=subject)
        ).rowcount
        > 0
    )


def lapse_orphans(connection: Connection, replica: Replica) -> None:
    pending = approvals.c.state == "pending"
    owners = set(connection.scalars(select(approvals.c.replica).where(pending)))
    if dead := owners - replica.alive(connection).keys():
        connection.execute(
            approvals.update().where(pending, approvals.c.replica.in_(dead)).values(state="lapsed")
        )


def prune(connection: Connection) -> None:
    newest = select(approvals.c.id).order_by(approvals.c.created_at.desc()).limit(_KEPT_ROWS)
    stale = (approvals.c.created_at < time.time() - _KEPT_SECONDS) | approvals.c.id.not_in(newest)
    connection.execute(approvals.delete().where(stale, approvals.c.state != "pending"))


def grant(connection: Connection, request: Request, subject: str) -> Grant:
    made = Grant(
        id=request.grant_id,
        kind=request.kind,
        skill=request.skill,
        digest=request.digest,
        action=request.action,
        name=request.name,
        site=request.site,
        granted_by=subject,
        created_at=time.time(),
    )
    upsert(connection, grants, **vars(made))
    return made


def is_granted(connection: Connection, grant_id: str) -> bool:
    return connection.scalar(select(grants.c.id).filter_by(id=grant_id)) is not None


def all_grants(connection: Connection) -> list[Grant]:
    return [Grant(*row) for row in connection.execute(select(grants).order_by(grants.c.created_at))]


def revoke_grant(connection: Connection, grant_id: str) -> bool:
    return connection.execute(grants.delete().filter_by(id=storable(grant_id))).rowcount > 0
