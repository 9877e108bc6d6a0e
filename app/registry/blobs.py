"""Blobs: the bytes of datasets, model files and jobs' partial results, stored as numbered chunks.

Each chunk has its own short transaction. A blob belongs to its writer, a process or a job, until
`keep` gives it to a dataset or version in the transaction that adds that record. So nothing partial
is ever visible, and `sweep` frees what dead writers left.
"""

import zlib
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import NotFound, Unavailable
from app.registry.database import Database, damaged, upsert
from app.registry.jobs import UNFINISHED_IDS
from app.registry.processes import alive_processes
from app.registry.records import BlobRecord, ChunkRecord, new_id

_DISCARDED = ""
"""The writer of a blob that waits for `sweep`."""


@dataclass(frozen=True)
class Blob:
    database: Database
    id: str

    @staticmethod
    def begin(database: Database, writer: str, blob_id: str | None = None) -> "Blob":
        """A new blob, or the one with this id that an earlier try began."""
        blob = Blob(database, blob_id or new_id())
        with database.exclusive() as session:
            if not session.get(BlobRecord, blob.id):
                session.add(BlobRecord(id=blob.id, writer=writer))
        return blob

    def put(self, position: int, data: bytes | bytearray) -> None:
        key, crc32 = {"blob_id": self.id, "position": position}, zlib.crc32(data)
        with self.database.bulk_write_lock(), self.database.transaction() as session:
            self.database.check_free_space(len(data))
            try:
                upsert(session, ChunkRecord, key, crc32=crc32, data=data)
            except sa.exc.IntegrityError:
                raise _interrupted() from None
            # Fails if the blob was discarded. It locks the blob's row, so it comes last.
            _set_writer(session, self.id, BlobRecord.writer)
        self.database.checkpoint_wal()

    def get(self, position: int) -> bytes:
        with self.database.transaction() as session:
            chunk = session.get(ChunkRecord, (self.id, position))
            if chunk and zlib.crc32(chunk.data) == chunk.crc32:
                return chunk.data
            blob = session.get(BlobRecord, self.id)
        if not blob or blob.writer == _DISCARDED:
            raise NotFound("deleted", "It was deleted while it was being read.")
        raise damaged()

    def positions(self) -> set[int]:
        with self.database.transaction() as session:
            return set(session.scalars(sa.select(ChunkRecord.position).filter_by(blob_id=self.id)))

    def abandon(self) -> None:
        """Discard it, unless it was kept."""
        with self.database.transaction() as session:
            _discard(session, BlobRecord.id == self.id, BlobRecord.writer.is_not(None))


def keep(session: Session, blob_id: str) -> None:
    _set_writer(session, blob_id, None)


def discard(session: Session, blob_id: str) -> None:
    _discard(session, BlobRecord.id == blob_id)


def delete_chunks_written_by(session: Session, writer: str) -> None:
    """Empty this writer's unfinished blobs, so that it can write them again under the same ids."""
    unfinished = sa.select(BlobRecord.id).filter_by(writer=writer)
    session.execute(sa.delete(ChunkRecord).where(ChunkRecord.blob_id.in_(unfinished)))


def _discard(session: Session, *conditions: sa.ColumnElement[bool]) -> None:
    session.execute(sa.update(BlobRecord).where(*conditions).values(writer=_DISCARDED))


def _set_writer(session: Session, blob_id: str, writer: object) -> None:
    unfinished = sa.update(BlobRecord).filter_by(id=blob_id).where(BlobRecord.writer != _DISCARDED)
    if not session.scalar(unfinished.values(writer=writer).returning(BlobRecord.id)):
        raise _interrupted()


def _interrupted() -> Unavailable:
    return Unavailable("interrupted", "Storing was interrupted; nothing was kept. Try again.")


def sweep(database: Database) -> None:
    """Free discarded blobs, and those whose writer is gone."""
    with database.transaction() as session:
        writers = UNFINISHED_IDS.union_all(alive_processes(session))
        orphaned = BlobRecord.writer.is_not(None) & BlobRecord.writer.not_in(writers)
        if not session.scalar(sa.select(BlobRecord.id).where(orphaned).limit(1)):
            return
        _discard(session, orphaned)
        discarded = session.scalars(sa.select(BlobRecord.id).filter_by(writer=_DISCARDED)).all()
    for blob_id in discarded:
        for position in Blob(database, blob_id).positions():
            delete = sa.delete(ChunkRecord).filter_by(blob_id=blob_id, position=position)
            with database.bulk_write_lock(), database.transaction() as session:
                session.execute(delete)
        # Before the blob's record goes, so that the next sweep repeats this if it is interrupted.
        database.vacuum()
        with database.transaction() as session:
            session.execute(sa.delete(BlobRecord).filter_by(id=blob_id, writer=_DISCARDED))
