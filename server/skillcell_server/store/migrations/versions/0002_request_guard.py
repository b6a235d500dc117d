"""The request guard: held writes, grants that block or end with a browse, and the log of writes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "guarded_digests",
        sa.Column("digest", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_guarded_digests")),
    )
    op.add_column("approvals", sa.Column("sealed_write", sa.LargeBinary(), nullable=True))
    op.add_column("approvals", sa.Column("block_rule", sa.Text(), nullable=False, server_default=""))
    op.add_column("grants", sa.Column("blocks", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("grants", sa.Column("browse", sa.String(), nullable=False, server_default=""))
    op.add_column("commands", sa.Column("page_status", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "writes",
        sa.Column("owner", sa.String(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("fate", sa.String(), nullable=False),
        sa.Column("sent", sa.Boolean(), nullable=False),
        sa.Column("command", sa.String(), nullable=False),
        sa.Column("times", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("owner", "position", name=op.f("pk_writes")),
    )
