"""Where a run failed: its script's line, its command and its page."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("runs", sa.Column("context", sa.JSON()))
