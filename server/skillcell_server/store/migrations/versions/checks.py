"""The results of `check`."""

import sqlalchemy as sa
from alembic import op

revision = "checks"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "checks",
        sa.Column("skill", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("verdict", sa.Integer(), nullable=False),
        sa.Column("finding", sa.Text(), nullable=False),
        sa.Column("checked_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("skill", "digest", "subject", name=op.f("pk_checks")),
    )
