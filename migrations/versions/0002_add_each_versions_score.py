"""Add each version's metric and score, and the costs of its classes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("versions", sa.Column("metric", sa.Text(), nullable=True))
    op.add_column("versions", sa.Column("score", sa.Double(), nullable=True))
    database = op.get_bind()
    versions = sa.Table("versions", sa.MetaData(), autoload_with=database)
    # One at a time, since a card may be megabytes long.
    for blob_id in database.scalars(sa.select(versions.c.blob_id)).all():
        this = versions.c.blob_id == blob_id
        card = database.scalars(sa.select(versions.c.card).where(this)).one()
        metric, costs = "silhouette", None
        if card["classes"]:
            metric, costs = "accuracy", {_text(label): 1.0 for label in card["classes"]}
        added = {"metric": metric, "score": (card["evaluation"] or {}).get(metric)}
        changes = added | {"card": card | added | {"costs": costs}}
        database.execute(versions.update().where(this).values(changes))


def _text(label: object) -> str:
    """A class as a key of `probabilities`."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
