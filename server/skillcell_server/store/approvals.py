"""Questions for a person, and standing grants."""

import time
from dataclasses import dataclass, fields

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    Double,
    LargeBinary,
    String,
    Table,
    Text,
    false,
    select,
)

from skillcell_server.store.browses import browses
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
    Column("screenshot", LargeBinary),  # sealed for a write, since the page shows what was typed
    Column("sealed_write", LargeBinary),
    Column("block_rule", Text, nullable=False, server_default=""),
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
    Column("blocks", Boolean, nullable=False, server_default=false()),
    Column("browse", String, nullable=False, server_default=""),
)


@dataclass(frozen=True)
class Request:
    id: str
    kind: str  # action, sign_in, profile or write
    state: str  # pending, approved, denied, blocked or lapsed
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
    block_rule: str = ""

    @property
    def browse(self) -> str:
        """The browse with which a grant for this request would end, or "" if the grant would last."""
        return self.owner if self.kind == "write" and not self.digest else ""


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
    blocks: bool = False
    browse: str = ""  # with which it ends


_REQUESTS = select(*(approvals.c[column.name] for column in fields(Request)))
_OPEN_BROWSES = select(browses.c.id).where(browses.c.open)
_IN_FORCE = (grants.c.browse == "") | grants.c.browse.in_(_OPEN_BROWSES)


def add(
    connection: Connection, request: Request, screenshot: bytes, sealed_write: bytes | None = None
) -> None:
    connection.execute(
        approvals.insert(), vars(request) | {"screenshot": screenshot, "sealed_write": sealed_write}
    )


def find(connection: Connection, request_id: str) -> Request | None:
    row = connection.execute(_REQUESTS.where(approvals.c.id == storable(request_id))).first()
    return Request(*row) if row else None


def attachments_of(connection: Connection, request_id: str) -> tuple[bytes, bytes]:
    """The screenshot and the sealed write, each empty if there is none."""
    query = select(approvals.c.screenshot, approvals.c.sealed_write).filter_by(id=storable(request_id))
    screenshot, sealed_write = connection.execute(query).first() or (None, None)
    return screenshot or b"", sealed_write or b""


def pending_by_owner(connection: Connection) -> dict[str, str]:
    """The request that each waiting run or browse waits for."""
    query = select(approvals.c.owner, approvals.c.id).filter_by(state="pending")
    return {row.owner: row.id for row in connection.execute(query)}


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
    connection.execute(grants.delete().where(~_IN_FORCE))


def grant(connection: Connection, request: Request, subject: str, *, blocks: bool = False) -> Grant:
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
        blocks=blocks,
        browse=request.browse,
    )
    upsert(connection, grants, **vars(made))
    return made


def find_grant(connection: Connection, grant_id: str) -> Grant | None:
    row = connection.execute(select(grants).filter_by(id=grant_id)).first()
    return Grant(*row) if row else None


def all_grants(connection: Connection) -> list[Grant]:
    query = select(grants).where(_IN_FORCE).order_by(grants.c.created_at)
    return [Grant(*row) for row in connection.execute(query)]


def revoke_grant(connection: Connection, grant_id: str) -> bool:
    return connection.execute(grants.delete().filter_by(id=storable(grant_id))).rowcount > 0
