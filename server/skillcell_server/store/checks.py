"""The last check of each version of a skill. Of its findings, only the first is kept."""

from sqlalchemy import Column, Connection, Double, Integer, String, Table, Text, select

from skillcell.v1.authoring_pb2 import Check
from skillcell_server.store.schema import metadata, storable, upsert

_MOST_KEPT = 2000

checks = Table(
    "checks",
    metadata,
    Column("skill", String, primary_key=True),
    Column("digest", String, primary_key=True),
    Column("subject", String, primary_key=True),
    Column("verdict", Integer, nullable=False),
    Column("finding", Text, nullable=False),
    Column("checked_at", Double, nullable=False),
)


def keep(connection: Connection, check: Check, subject: str) -> None:
    facts = {"skill": check.skill, "digest": check.digest, "subject": subject, "verdict": check.verdict}
    finding = "".join(": ".join(filter(None, (f.where, f.problem))) for f in check.findings[:1])
    upsert(
        connection,
        checks,
        **facts,
        finding=storable(finding),
        checked_at=check.checked_at.ToMicroseconds() / 1e6,
    )
    times = select(checks.c.checked_at).order_by(checks.c.checked_at.desc())
    if too_old := connection.scalar(times.offset(_MOST_KEPT).limit(1)):
        connection.execute(checks.delete().where(checks.c.checked_at <= too_old))


def newest(connection: Connection) -> list[tuple[Check, str]]:
    """Each with the subject that asked for it."""
    found = []
    for row in connection.execute(select(checks).order_by(checks.c.checked_at.desc())):
        check = Check(skill=row.skill, digest=row.digest, verdict=row.verdict)
        check.checked_at.FromMicroseconds(round(row.checked_at * 1e6))
        if row.finding:
            check.findings.add(problem=row.finding)
        found.append((check, row.subject))
    return found
