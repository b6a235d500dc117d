"""Profiles."""

import sqlalchemy as sa
from alembic import op

revision = "profiles"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "profile_sites",
        sa.Column("slot", sa.String(), nullable=False),
        sa.Column("domain", sa.String(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("slot", "domain", name=op.f("pk_profile_sites")),
    )
    op.create_table(
        "profile_users",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("slot", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("replica", sa.String(), nullable=False),
        sa.Column("holds_lease", sa.Boolean(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_profile_users")),
    )
    op.create_table(
        "profile_uses",
        sa.Column("slot", sa.String(), nullable=False),
        sa.Column("domain", sa.String(), nullable=False),
        sa.Column("used_by", sa.String(), nullable=False),
        sa.Column("times", sa.Integer(), nullable=False),
        sa.Column("last_used_at", sa.Double(), nullable=False),
        sa.Column("last_id", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("slot", "domain", "used_by", name=op.f("pk_profile_uses")),
    )
