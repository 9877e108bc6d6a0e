"""Dataset records. A dataset's id is that of the blob which holds its own parts."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import Conflict
from app.registry import blobs
from app.registry.jobs import UNFINISHED_IDS
from app.registry.lookup import by_id
from app.registry.records import DatasetBaseRecord, DatasetRecord, JobRecord, Json


def add_dataset(
    session: Session, blob_id: str, name: str | None, description: Json
) -> DatasetRecord:
    blobs.keep(session, blob_id)
    record = DatasetRecord(
        id=blob_id,
        name=name,
        row_count=description["row_count"],
        column_count=len(description["columns"]),
        description=description,
    )
    session.add(record)
    session.flush()
    return record


def build_on(session: Session, dataset_id: str, base: DatasetRecord) -> None:
    """Records that a dataset's first parts are those of `base`."""
    for position, (blob_id, count) in enumerate(blobs_of(session, base)):
        session.add(
            DatasetBaseRecord(
                dataset_id=dataset_id, position=position, blob_id=blob_id, part_count=count
            )
        )


def blobs_of(session: Session, record: DatasetRecord) -> list[tuple[str, int]]:
    """The blobs that hold a dataset's parts, in order, each with its number of parts."""
    query = sa.select(DatasetBaseRecord.blob_id, DatasetBaseRecord.part_count)
    query = query.filter_by(dataset_id=record.id).order_by(DatasetBaseRecord.position)
    bases = [(blob_id, count) for blob_id, count in session.execute(query)]
    own_count = len(record.description["part_rows"]) - sum(count for _, count in bases)
    return [*bases, (record.id, own_count)]


def delete_dataset(session: Session, dataset_id: str) -> None:
    """Frees those of its blobs that no other dataset needs."""
    record = by_id(session, DatasetRecord, dataset_id)
    uses_it = sa.or_(JobRecord.dataset == record.id, JobRecord.test_dataset == record.id)
    if job := session.scalar(UNFINISHED_IDS.where(uses_it)):
        raise Conflict(
            "dataset_in_use", f"Job {job} is using this dataset. Wait for it, or cancel it."
        )
    held = blobs_of(session, record)
    session.execute(sa.delete(DatasetBaseRecord).filter_by(dataset_id=record.id))
    session.delete(record)
    session.flush()
    for blob_id, _ in held:
        is_base = sa.exists().where(DatasetBaseRecord.blob_id == blob_id)
        if not session.scalar(sa.select(is_base | sa.exists().where(DatasetRecord.id == blob_id))):
            blobs.discard(session, blob_id)
