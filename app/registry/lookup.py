"""Looks a record up by its id, where `latest` stands for the newest."""

from contextlib import suppress
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import NotFound
from app.registry.records import DatasetRecord, JobRecord, KeyRecord
from models.core.messages import shown

Identified = TypeVar("Identified", DatasetRecord, JobRecord, KeyRecord)


def newest_first(table: type[Identified]) -> sa.Select[Identified]:
    return sa.select(table).order_by(table.created_at.desc(), table.id)


def by_id(session: Session, table: type[Identified], record_id: str) -> Identified:
    if record_id == "latest":
        record = session.scalar(newest_first(table).limit(1))
    else:
        # Postgres raises an error if the id holds a NUL, so such an id is not sent.
        record = session.get(table, record_id) if record_id.isalnum() else None
    if not record:
        plural = table.__tablename__
        raise NotFound(
            f"{plural[:-1]}_not_found",
            f"There is no {plural[:-1]} {shown(record_id)}. GET /v1/{plural} lists them.",
        )
    return record


def dataset_name(session: Session, dataset_id: str | None) -> str | None:
    """The name of the uploaded file; None if it was sent without one, or has been deleted."""
    return session.scalar(sa.select(DatasetRecord.name).filter_by(id=dataset_id))


def datasets_in_words(session: Session, dataset_id: str | None, test_id: str | None = None) -> str:
    """What a job's error ends with, since `latest` may not be the dataset that its user meant."""
    sentences = ""
    for role, given in {"dataset": dataset_id, "test dataset": test_id}.items():
        with suppress(NotFound):
            record = by_id(session, DatasetRecord, given or "")
            named = f"{shown(record.name)} ({record.id})" if record.name else record.id
            sentences += f" The job's {role} is {named}."
    return sentences
