"""Dataset records. A dataset's id is that of the blob which holds its parts."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import Conflict
from app.registry import blobs
from app.registry.jobs import UNFINISHED_IDS
from app.registry.lookup import by_id
from app.registry.records import DatasetRecord, JobRecord, Json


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


def delete_dataset(session: Session, dataset_id: str) -> None:
    record = by_id(session, DatasetRecord, dataset_id)
    uses_it = sa.or_(JobRecord.dataset == record.id, JobRecord.test_dataset == record.id)
    if job := session.scalar(UNFINISHED_IDS.where(uses_it)):
        raise Conflict(
            "dataset_in_use", f"Job {job} is using this dataset. Wait for it, or cancel it."
        )
    session.delete(record)
    blobs.discard(session, record.id)
