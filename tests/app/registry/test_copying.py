import os
import subprocess

import pytest
import sqlalchemy as sa

from app.copying import copy_registry
from app.registry.blobs import Blob, sweep
from app.registry.database import Database
from app.registry.datasets import add_dataset, build_on, delete_dataset
from app.registry.records import ChunkRecord, DatasetRecord
from app.registry.schema import migrate
from tests.app.fruit import QUESTION, ROWS, train_fruit
from tests.conftest import new_database
from tests.harness.service import ROOT, TELLWHY, Server

KEY = "backup"
LISTS = ("models", "datasets", "keys", "models/fruit/aliases/live/history", "models/fruit")


def copy(source, target):
    environment = os.environ | {"TELLWHY_DATABASE_URL": source}
    command = [*TELLWHY, "copy-database", target]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def seen_through(api, dataset):
    lists = [api.ok("GET", f"/v1/{path}") for path in (*LISTS, f"datasets/{dataset}/rows")]
    return lists, api.predict("fruit", QUESTION, explain=True)


@pytest.fixture(scope="module")
def original(request):
    """A running service on SQLite, with two versions, a key and a job that waits."""
    url = new_database(request, "sqlite")
    with Server(database_url=url, api_key=KEY) as server:
        train_fruit(server.api, model="fruit")
        train_fruit(server.api, "knn", model="fruit", promote=True)
        server.api.ok("POST", "/v1/keys", json={"scope": "predict"})
    with Server("--trainers", 0, database_url=url, api_key=KEY) as server:
        job = server.api.job("knn", wait=0, model="later", rows=ROWS, target="fruit")
        yield url, job, seen_through(server.api, job["dataset"])


def check_serves_the_same(url, original):
    _, job, seen = original
    with Server("--trainers", 0, database_url=url, api_key=KEY) as server:
        assert seen_through(server.api, job["dataset"]) == seen
    with Server(database_url=url, api_key=KEY) as server:
        assert server.api.ok("GET", f"/v1/jobs/{job['id']}?wait=300")["status"] == "succeeded"
        assert train_fruit(server.api, model="fruit")["version"] == 3


@pytest.mark.slow
def test_a_backup_is_one_file_that_restores_to_either_database(original, database_url, tmp_path):
    backup = tmp_path / "backup.db"
    assert "versions: 2" in copy(original[0], f"sqlite:///{backup}").stdout
    elsewhere = backup.rename(tmp_path / "elsewhere.db")
    assert copy(f"sqlite:///{elsewhere}", database_url).returncode == 0
    check_serves_the_same(database_url, original)


def test_moving_to_postgres_and_backing_that_up_both_ways(original, postgres, sqlite_url):
    moved, restored = postgres.new_database(), postgres.new_database()
    assert copy(original[0], moved).returncode == 0
    dump = subprocess.check_output([postgres.programs / "pg_dump", "--format=custom", moved])
    restore = [postgres.programs / "pg_restore", "--no-owner", "--dbname", restored]
    subprocess.run(restore, input=dump, check=True)
    assert copy(moved, sqlite_url).returncode == 0
    for url in (restored, sqlite_url):
        check_serves_the_same(url, original)


def test_the_file_of_a_stopped_service_is_whole_without_its_log(tmp_path):
    with Server(database_url=f"sqlite:///{tmp_path}/tellwhy.db") as server:
        dataset = server.api.upload("a,b\n1,2\n")["id"]
    alone = (tmp_path / "tellwhy.db").rename(tmp_path / "alone.db")
    with Database(f"sqlite:///{alone}").transaction() as session:
        assert session.get(DatasetRecord, dataset)


@pytest.mark.slow
def test_what_cannot_be_copied_is_refused_clearly(original, sqlite_url):
    url = original[0]
    for source, target, reason in (
        (url, url, "holds data"),
        (sqlite_url, url, "TELLWHY_DATABASE_URL"),
        (url, "backup.db", "sqlite:///PATH"),
        (url, "sqlite:////no/such/folder/backup.db", "target cannot be used"),
    ):
        run = copy(source, target)
        assert run.returncode and reason in run.stderr and "Traceback" not in run.stderr


def test_a_copy_shows_one_moment_and_no_unfinished_upload(database_url, tmp_path):
    source, target = Database(database_url), Database(f"sqlite:///{tmp_path}/copy.db")
    migrate(source)

    def upload(name, is_finished=True):
        Blob.begin(source, "writer", name).put(0, name.encode())
        if is_finished:
            with source.exclusive() as session:
                add_dataset(session, name, None, {"row_count": 1, "columns": []})

    @sa.event.listens_for(target.engine, "before_cursor_execute")
    def upload_during_the_copy(_connection, _cursor, statement, *_):
        if statement.startswith("INSERT INTO blobs"):
            upload("during")

    upload("before")
    upload("unfinished", is_finished=False)
    copy_registry(source, target)
    with source.transaction() as session:
        assert session.get(DatasetRecord, "during")
    with target.transaction() as session:
        assert session.scalars(sa.select(DatasetRecord.id)).all() == ["before"]
        assert session.scalars(sa.select(ChunkRecord.data)).all() == [b"before"]


def test_shared_parts_are_copied_and_freed_only_with_their_last_dataset(database_url, tmp_path):
    source, target = Database(database_url), Database(f"sqlite:///{tmp_path}/copy.db")
    migrate(source)
    for count, name in enumerate("abc", 1):
        Blob.begin(source, "writer", name).put(0, name.encode())
        with source.exclusive() as session:
            add_dataset(
                session, name, None, {"row_count": 1, "columns": [], "part_rows": [1] * count}
            )
            if count > 1:
                build_on(session, name, session.get(DatasetRecord, "abc"[count - 2]))

    def left_without(database, name):
        with database.exclusive() as session:
            delete_dataset(session, name)
        sweep(database)
        with database.transaction() as session:
            return b"".join(session.scalars(sa.select(ChunkRecord.data).order_by("blob_id")))

    assert left_without(source, "a") == b"abc"
    copy_registry(source, target)
    assert [left_without(source, name) for name in "cb"] == [b"ab", b""]
    assert [left_without(target, name) for name in "bc"] == [b"abc", b""]
