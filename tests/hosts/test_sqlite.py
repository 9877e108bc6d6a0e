import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import sqlalchemy as sa

from app.registry.database import Database, current_epoch, invalidate_caches
from app.registry.schema import migrate
from tests.harness.service import ROOT, Server, eventually
from tests.hosts.starting import assert_works, posing_as_sqlite, refusal


def in_main_file(url, query):
    """A query's first value, read from the file without its write-ahead log."""
    path = sa.make_url(url).database
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as connection:
        return connection.execute(query).fetchone()[0]


def test_an_old_sqlite_is_refused(sqlite_url):
    assert "3.35 or later" in refusal(posing_as_sqlite(3, 34, 1), database_url=sqlite_url)


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (file := tmp_path / "notes.txt").write_text("Some notes. " * 100)
    assert "not a database. Name a SQLite file" in refusal(database_url=f"sqlite:///{file}")
    assert file.read_text() == "Some notes. " * 100


def test_a_file_made_under_a_newer_sqlite_takes_jobs_and_its_log_is_checkpointed(
    sqlite_url, tmp_path, monkeypatch
):
    source = f"sqlite:///{tmp_path}/source.db"
    migrate(Database(source))
    monkeypatch.setenv("TELLWHY_DATABASE_URL", source)
    subprocess.run([*posing_as_sqlite(3, 42, 0), "copy-database", sqlite_url], cwd=ROOT, check=True)
    assert in_main_file(sqlite_url, "SELECT count(*) FROM sqlite_master WHERE sql LIKE '%subsec%'")
    with Server(database_url=sqlite_url) as server:
        assert_works(server)
        eventually(lambda: in_main_file(sqlite_url, "SELECT count(*) FROM versions"))


def test_no_checkpoint_runs_beside_a_write(sqlite_url):
    database, epoch = Database(sqlite_url), "SELECT epoch FROM registry_state"
    migrate(database)
    database.checkpoint_wal()
    with database.transaction() as session:
        assert session.scalar(sa.text("PRAGMA wal_autocheckpoint")) == 0
        invalidate_caches(session)
    with ThreadPoolExecutor() as pool, database.exclusive() as session:
        assert not wait([pool.submit(database.checkpoint_wal)], timeout=0.3).done
        assert (current_epoch(session), in_main_file(sqlite_url, epoch)) == (1, 0)
    assert in_main_file(sqlite_url, epoch) == 1
