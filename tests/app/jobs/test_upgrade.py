"""Jobs that a release with an earlier WORKFLOW_VERSION left unfinished."""

import time

import pytest
import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer

from app.jobs.queue import workflow_id_of
from app.registry.blobs import Blob
from app.registry.database import Database
from app.registry.records import JobRecord, ProcessRecord
from tests.app.fruit import ROWS, train_fruit
from tests.harness.service import Program, Server, eventually

pytestmark = pytest.mark.slow


class FirstRelease:
    """Leaves jobs in the database as release 0.1.0 does."""

    def __init__(self, url):
        self.database = Database(url)
        self.client = DBOSClient(
            system_database_engine=self.database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name="tellwhy",
        )

    def queue(self, job):
        self.client.delete_workflow(workflow_id_of(job["id"]))
        self._enqueue("job", "jobs", job["id"], job["id"])

    def start(self, job, trainer):
        """Running since yesterday, with one shard waiting."""
        self.queue(job)
        self._enqueue("share", "shares", f"{job['id']}-2", job["id"], 0, 1)
        columns = map(sa.column, ["workflow_uuid", "status", "executor_id"])
        schema = None if self.database.is_sqlite else "dbos"
        workflows = sa.table("workflow_status", *columns, schema=schema)
        with self.database.transaction() as session:
            its_row = workflows.update().where(workflows.c.workflow_uuid == job["id"])
            session.execute(its_row.values(status="PENDING", executor_id=trainer))
            record = session.get(JobRecord, job["id"])
            record.status, record.started_at = "running", time.time() - 86400

    def set_alive(self, trainer, seconds):
        with self.database.transaction() as session:
            until = time.time() + seconds
            session.merge(ProcessRecord(id=trainer, is_trainer=True, alive_until=until))

    def workflows(self):
        return self.client.list_workflows(load_input=False, load_output=False)

    def _enqueue(self, name, queue, workflow_id, *arguments):
        options = {"workflow_name": name, "queue_name": queue, "workflow_id": workflow_id}
        self.client.enqueue(options | {"app_version": "1"}, *arguments)


def test_jobs_of_an_earlier_release_finish_once_its_trainers_have_stopped(database_url):
    with Server("--trainers", 0, database_url=database_url) as server:
        api, old = server.api, FirstRelease(database_url)

        def score(wait):
            body = {"dataset": published["dataset"]}
            return api.ok("POST", f"/v1/models/fruit/scorings?wait={wait}", json=body)

        def scored_rows(job):
            return api.ok("GET", f"/v1/datasets/{job['scored_dataset']}/rows")["rows"]

        with Program("worker", database_url=database_url):
            published = train_fruit(api, model="fruit")
            scored = score(wait=120)
        expected = scored_rows(scored)

        queued = api.job("decision-tree", wait=0, rows=ROWS, target="fruit")
        cancelled, half_done = score(wait=0), score(wait=0)
        for job in (queued, cancelled):
            old.queue(job)
        api.ok("POST", f"/v1/jobs/{cancelled['id']}/cancel")
        old.start(published, trainer="lost")
        old.start(scored, trainer="lost")
        old.start(half_done, trainer="working")
        old.set_alive("working", seconds=600)
        partial_results = Blob.begin(old.database, writer=half_done["id"], blob_id=half_done["id"])
        partial_results.put(0, b"a part in an earlier format")

        with Program("worker", database_url=database_url):
            # Once a new job's workflow is cleared away, the periodic tasks have run.
            new = workflow_id_of(train_fruit(api)["id"])
            eventually(lambda: new not in [each.workflow_id for each in old.workflows()])
            assert api.ok("GET", f"/v1/jobs/{half_done['id']}")["status"] == "running"
            assert partial_results.get(0) == b"a part in an earlier format"

            old.set_alive("working", seconds=-1)
            jobs = [
                api.ok("GET", f"/v1/jobs/{job['id']}?wait=120")
                for job in (half_done, scored, queued, published, cancelled)
            ]
            eventually(lambda: not old.workflows())

        assert [job["status"] for job in jobs] == [*["succeeded"] * 4, "cancelled"]
        assert scored_rows(jobs[0]) == scored_rows(jobs[1]) == expected
        assert api.ok("GET", "/v1/models/fruit/versions")["total"] == 1
