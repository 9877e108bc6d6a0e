"""Copies the registry, in one transaction, into an empty database of either kind."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

import migrations
from app.errors import Conflict, Unavailable, Unusable
from app.jobs.queue import JobQueue
from app.registry.database import Database, invalidate_caches
from app.registry.jobs import UNFINISHED_IDS
from app.registry.records import BlobRecord, ChunkRecord, JobRecord, Record
from app.registry.schema import migrate, revision_of, unusable

_NOT_COPIED = ("processes", "registry_state")
_TABLES = [table for table in Record.metadata.sorted_tables if table.name not in _NOT_COPIED]
_BATCH_ROWS = 200


def copy_registry(source: Database, target: Database) -> dict[str, int]:
    """Returns the row count of each table. Unfinished jobs start afresh in the target."""
    try:
        revision = revision_of(source)
    except (Unavailable, sa.exc.DBAPIError) as error:
        raise unusable(source, error) from None
    if revision != migrations.HEAD:
        raise Conflict(
            "nothing_to_copy",
            "TELLWHY_DATABASE_URL names no database of this release. Correct it, or copy an older "
            "database with the release that wrote it.",
        )
    try:
        migrate(target)
    except Unusable as problem:
        raise Conflict("unusable_target", f"The target cannot be used: {problem.message}") from None
    with source.snapshot() as reading, target.snapshot() as writing:
        invalidate_caches(writing)
        if any(writing.scalar(sa.select(sa.exists(table.select()))) for table in _TABLES):
            raise Conflict("target_not_empty", "The target holds data. Name an empty database.")
        counts = {table.name: _copy_rows(table, reading, writing) for table in _TABLES}
        queue = JobQueue(target, max_queued=0)
        for job_id in writing.scalars(UNFINISHED_IDS.order_by(JobRecord.created_at)).all():
            queue.restart(writing, job_id)
    # The last connection to close checkpoints SQLite's write-ahead log, and removes it.
    target.engine.dispose()
    return counts


def _copy_rows(table: sa.Table, reading: Session, writing: Session) -> int:
    kept = sa.select(BlobRecord.id).filter_by(writer=None)
    query = table.select().execution_options(yield_per=_BATCH_ROWS)
    if table.name == BlobRecord.__tablename__:
        query = query.where(table.c.id.in_(kept))
    elif table.name == ChunkRecord.__tablename__:
        query = query.where(table.c.blob_id.in_(kept)).execution_options(yield_per=1)
    count = 0
    for rows in reading.execute(query).mappings().partitions():
        writing.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    return count
