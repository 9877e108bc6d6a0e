"""Add each version's profile, its hourly counts, and the predictions that were sent with ids."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("versions", sa.Column("profile", sa.JSON(none_as_null=True), nullable=True))
    op.create_table(
        "traffic",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("hour", sa.BigInteger(), nullable=False),
        sa.Column("counts", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", "version", "hour", name="pk_traffic"),
    )
    op.create_index("ix_traffic_hour", "traffic", ["hour"])
    op.create_table(
        "predictions",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("label", sa.BigInteger(), nullable=False),
        sa.Column("scores", sa.LargeBinary(), nullable=False),
        sa.Column("actual", sa.LargeBinary(), nullable=True),
        sa.Column("draw", sa.BigInteger(), nullable=True),
        sa.Column("row", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", "id", "version", name="pk_predictions"),
    )
    op.create_index("ix_predictions_created_at", "predictions", ["created_at"])
    has_outcome = sa.text("draw IS NOT NULL")
    op.create_index(
        "ix_predictions_draw",
        "predictions",
        ["name", "version", "draw", "created_at"],
        sqlite_where=has_outcome,
        postgresql_where=has_outcome,
    )
