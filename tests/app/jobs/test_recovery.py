import re
import time

import pytest
import sqlalchemy as sa

from app.jobs.queue import workflow_id_of
from app.registry.database import Database
from app.registry.records import JobRecord
from tests.app.fruit import ROWS
from tests.harness.service import Program, Server


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Jobs that a trainer left in each of three states, and then a new trainer."""
    url = f"sqlite:///{tmp_path_factory.mktemp('db')}/tellwhy.db"
    with Server("--trainers", 0, database_url=url) as server:
        database, jobs = Database(url), {}

        def leave(name, **workflow):
            table = sa.table("workflow_status", *map(sa.column, ["workflow_uuid", *workflow]))
            with database.transaction() as session:
                its_row = table.update().where(table.c.workflow_uuid == workflow_id_of(jobs[name]))
                session.execute(its_row.values(**workflow))

        for name in ("overnight", "unlucky", "dropped"):
            jobs[name] = server.api.job("knn", wait=0, rows=ROWS, target="fruit")["id"]
            leave(name, status="DELAYED")
        with database.transaction() as session:
            yesterday = time.time() - 86400
            session.execute(sa.update(JobRecord).values(status="running", started_at=yesterday))
            session.get(JobRecord, jobs["dropped"]).started_at = None
        leave("overnight", status="PENDING", executor_id="lost")
        leave("unlucky", status="PENDING", executor_id="lost", recovery_attempts=11)
        with Program("worker", database_url=url) as worker:
            trainer = re.search(r'"trainer":"(\w+)"', worker.output)[1]
            leave("dropped", status="PENDING", executor_id=trainer)
            yield lambda name: server.api.ok("GET", f"/v1/jobs/{jobs[name]}?wait=120")


def test_time_without_a_trainer_does_not_count_towards_the_limit(service):
    assert service("overnight")["status"] == "succeeded"


def test_a_job_that_keeps_losing_its_trainer_is_given_up(service):
    assert service("unlucky")["error"]["code"] == "crashed"


def test_a_workflow_that_a_living_trainer_dropped_is_resumed(service):
    assert service("dropped")["status"] == "succeeded"
