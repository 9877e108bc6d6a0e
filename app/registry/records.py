"""The tables. Times are seconds since 1970."""

import secrets
import time
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, String, Text, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Json = dict[str, Any]
JobKind = Literal["training", "evaluation", "scoring"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
KeyScope = Literal["predict", "train", "admin"]


def new_id() -> str:
    return secrets.token_hex(10)


class Record(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        int: BigInteger,
        float: Double,
        Json: JSON(none_as_null=True),
        list[Any]: JSON,
        JobKind: String(16),
        JobStatus: String(16),
        KeyScope: String(16),
    }


class _Timestamped:
    created_at: Mapped[float] = mapped_column(default=time.time, index=True)


class StateRecord(Record):
    """One row. Writers lock it, and raise `epoch` when they change what API processes cache."""

    __tablename__ = "registry_state"
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    epoch: Mapped[int]


class ProcessRecord(Record):
    __tablename__ = "processes"
    id: Mapped[str] = mapped_column(primary_key=True)
    is_trainer: Mapped[bool]
    alive_until: Mapped[float]


class BlobRecord(Record):
    __tablename__ = "blobs"
    id: Mapped[str] = mapped_column(primary_key=True)
    writer: Mapped[str | None] = mapped_column(index=True)
    """The process or job that is writing it; none once a dataset or version holds it."""


class ChunkRecord(Record):
    __tablename__ = "chunks"
    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    crc32: Mapped[int]
    data: Mapped[bytes]


class DatasetRecord(_Timestamped, Record):
    __tablename__ = "datasets"
    id: Mapped[str] = mapped_column(ForeignKey("blobs.id"), primary_key=True)
    name: Mapped[str | None]
    row_count: Mapped[int]
    column_count: Mapped[int]
    description: Mapped[Json]


class DatasetBaseRecord(Record):
    """An earlier dataset's blob, whose parts come before a dataset's own. It outlives that one."""

    __tablename__ = "dataset_bases"
    dataset_id: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"), index=True)
    part_count: Mapped[int]


class ModelRecord(Record):
    """Outlives its versions, so that a version number is never given twice."""

    __tablename__ = "models"
    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class VersionRecord(_Timestamped, Record):
    __tablename__ = "versions"
    name: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"), unique=True)
    job_id: Mapped[str | None] = mapped_column(unique=True)
    algorithm: Mapped[str]
    task: Mapped[str]
    accuracy: Mapped[float | None]
    metric: Mapped[str | None]
    score: Mapped[float | None]
    size_bytes: Mapped[int]
    card: Mapped[Json]
    """The model's card: what the API shows of it without loading its file."""
    profile: Mapped[Json | None] = mapped_column(deferred=True)
    """What monitoring compares traffic with; none if it was trained without one."""


class TrafficRecord(Record):
    """The rows that a version answered in one hour, as counts in the bins of its profile."""

    __tablename__ = "traffic"
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    hour: Mapped[int] = mapped_column(primary_key=True, index=True)
    """Hours since 1970."""
    counts: Mapped[bytes]
    """Little-endian doubles, compressed with zlib."""


class PredictionRecord(_Timestamped, Record):
    """A row that was sent with an id, its answer, and later its outcome."""

    __tablename__ = "predictions"
    __table_args__ = (
        Index(
            "ix_predictions_draw",
            *("name", "version", "draw", "created_at"),
            sqlite_where=text("draw IS NOT NULL"),
            postgresql_where=text("draw IS NOT NULL"),
        ),
    )
    name: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    row: Mapped[bytes]
    """A JSON object of the features."""
    label: Mapped[int]
    scores: Mapped[bytes]
    """With `label`, the row of `Predictions`; little-endian doubles."""
    actual: Mapped[bytes | None]
    """JSON."""
    draw: Mapped[int | None]
    """A hash of the id, set with `actual`. The lowest draws are a random sample of the outcomes."""
    outcome_at: Mapped[float | None]
    """When its first outcome came. It tells which versions have learnt from the row."""


class AliasRecord(Record):
    __tablename__ = "aliases"
    name: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]


class MoveRecord(_Timestamped, Record):
    __tablename__ = "alias_moves"
    name: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int]
    previous: Mapped[int | None]
    is_rollback: Mapped[bool] = mapped_column(default=False)
    is_undone: Mapped[bool] = mapped_column(default=False)


class JobRecord(_Timestamped, Record):
    __tablename__ = "jobs"
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[JobKind]
    status: Mapped[JobStatus] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    model: Mapped[str]
    version: Mapped[int | None]
    promoted: Mapped[bool] = mapped_column(default=False)
    dataset: Mapped[str | None]
    """None for an evaluation on outcomes."""
    test_dataset: Mapped[str | None]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_digest: Mapped[str | None]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    error: Mapped[Json | None]
    warnings: Mapped[list[Any]] = mapped_column(default=list)
    order: Mapped[Json]
    """What the job is to do: its checked request."""
    result: Mapped[Json | None]
    """Set in the transaction that stores the outcome; from then on the job can only succeed."""


class KeyRecord(_Timestamped, Record):
    __tablename__ = "keys"
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str | None]
    scope: Mapped[KeyScope]
    sha256: Mapped[str] = mapped_column(unique=True)
