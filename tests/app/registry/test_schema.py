import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from app.errors import Conflict
from app.registry.database import Database, current_epoch
from app.registry.schema import migrate
from tests.harness.service import ROOT


def python(*arguments):
    subprocess.run([sys.executable, *arguments], cwd=ROOT, check=True)


def test_replicas_that_start_together_migrate_once_to_the_records_schema(database_url, monkeypatch):
    script = f"from app.registry.schema import *; migrate(Database({database_url!r}))"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: python("-c", script), range(3)))
    with Database(database_url).transaction() as session:
        assert current_epoch(session) == 0
    monkeypatch.setenv("TELLWHY_DATABASE_URL", database_url)
    python("-m", "alembic", "check")


def test_a_newer_database_is_refused(database_url):
    database = Database(database_url)
    migrate(database)
    with database.transaction() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Tellwhy"):
        migrate(database)
