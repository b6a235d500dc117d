"""Secrets that are keys for one-time codes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("secrets", sa.Column("totp", sa.Boolean(), nullable=False, server_default=sa.false()))
