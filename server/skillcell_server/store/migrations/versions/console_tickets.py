"""One-time tickets to the console."""

import sqlalchemy as sa
from alembic import op

revision = "console_tickets"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "console_tickets",
        sa.Column("hash", sa.String(), nullable=False),
        sa.Column("sealed_token", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("hash", name=op.f("pk_console_tickets")),
    )
