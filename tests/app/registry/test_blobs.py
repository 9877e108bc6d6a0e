import os

import pytest
import sqlalchemy as sa

from app.errors import Damaged, NotFound, StorageFull, Unavailable
from app.registry import blobs, processes
from app.registry.blobs import Blob
from app.registry.database import Database
from app.registry.records import BlobRecord, ChunkRecord
from app.registry.schema import migrate

PART = os.urandom(9 << 20)


def migrated(url):
    database = Database(url)
    migrate(database)
    return database


def written(database, writer, *chunks):
    blob = Blob.begin(database, writer)
    for position, data in enumerate(chunks):
        blob.put(position, data)
    return blob


def test_a_sweep_frees_only_what_is_discarded_or_has_lost_its_writer(database_url):
    database = migrated(database_url)
    kept, in_writing, abandoned, lost = (
        written(database, writer, b"x") for writer in ("dead", "alive", "alive", "dead")
    )
    with database.transaction() as session:
        processes.heartbeat(session, "alive", is_trainer=False)
        blobs.keep(session, kept.id)
    for blob in (kept, abandoned):
        blob.abandon()
    with pytest.raises(Unavailable):
        abandoned.put(1, b"late")
    blobs.sweep(database)
    with pytest.raises(Unavailable):
        lost.put(1, b"late")
    with pytest.raises(NotFound):
        lost.get(0)
    with database.transaction() as session:
        for column in (BlobRecord.id, ChunkRecord.blob_id):
            assert set(session.scalars(sa.select(column))) == {kept.id, in_writing.id}


def test_sqlite_gives_the_bytes_back(tmp_path):
    path = tmp_path / "tellwhy.db"
    database = migrated(f"sqlite:///{path}")
    blob = written(database, "writer", *[PART] * 4)
    assert path.stat().st_size > 2 * len(PART)
    blob.abandon()
    blobs.sweep(database)
    assert path.stat().st_size < 2 << 20


def test_a_full_database_refuses_and_keeps_what_it_has(sqlite_url):
    database = migrated(sqlite_url)
    blob = written(database, "writer", b"first")
    limit = "PRAGMA max_page_count = 200"  # It holds for one connection only.
    sa.event.listen(database.engine, "checkout", lambda connection, *_: connection.execute(limit))
    with pytest.raises(StorageFull):
        blob.put(1, PART)
    assert (blob.positions(), blob.get(0)) == ({0}, b"first")


@pytest.mark.parametrize("start", [0, 100], ids=["a page's link", "its content"])
def test_damage_to_the_file_itself_is_told(tmp_path, start):
    path = tmp_path / "tellwhy.db"
    database = migrated(f"sqlite:///{path}")
    blob = written(database, "writer", PART)
    with database.transaction() as session:
        session.execute(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))
    database.engine.dispose()
    page_bytes = 16384
    with path.open("r+b") as file:
        file.seek(300 * page_bytes + start)
        file.write(b"\x7f" * 4)
    with pytest.raises(Damaged):
        blob.get(0)
