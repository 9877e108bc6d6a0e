"""Add datasets that are built on others, the time of an outcome, and jobs with no dataset."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "dataset_bases",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("blob_id", sa.Text(), nullable=False),
        sa.Column("part_count", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["blob_id"], ["blobs.id"], name="fk_dataset_bases_blob_id"),
        sa.PrimaryKeyConstraint("dataset_id", "position", name="pk_dataset_bases"),
    )
    op.create_index("ix_dataset_bases_blob_id", "dataset_bases", ["blob_id"])
    op.add_column("predictions", sa.Column("outcome_at", sa.Double(), nullable=True))
    with op.batch_alter_table("jobs") as jobs:
        jobs.alter_column("dataset", existing_type=sa.Text(), nullable=True)
