"""Accepts jobs: the record and its DBOS workflow are written in one transaction."""

from typing import NamedTuple

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy.orm import Session

from app.errors import Busy, Conflict
from app.registry.blobs import delete_chunks_written_by
from app.registry.database import Database
from app.registry.jobs import count_by_status, reset
from app.registry.records import JobRecord

APPLICATION = "tellwhy"
WORKFLOW_VERSION = "2"
"""Raise it when a job's steps or its stored partial results change. Jobs that an earlier version
left unfinished then start afresh: see `JobRecovery.restart_outdated`."""
JOBS_QUEUE = "jobs"
JOB_WORKFLOW = "job"


def workflow_id_of(job_id: str) -> str:
    """Holds the version, so that a new workflow can be added before the old one is deleted."""
    return f"{job_id}.{WORKFLOW_VERSION}"


def job_id_of(workflow_id: str) -> str:
    return workflow_id.partition(".")[0]


class Idempotency(NamedTuple):
    """Digests of an `Idempotency-Key` and of the request that came with it."""

    key: str
    request: str


class JobQueue:
    def __init__(self, database: Database, max_queued: int) -> None:
        self._max_queued = max_queued
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def find_duplicate(self, session: Session, idempotency: Idempotency | None) -> JobRecord | None:
        """The job that an earlier request with the same key made, if any."""
        if not idempotency:
            return None
        job = session.scalar(sa.select(JobRecord).filter_by(idempotency_key=idempotency.key))
        if job and job.request_digest != idempotency.request:
            raise Conflict(
                "idempotency_key_reused",
                f"This Idempotency-Key made job {job.id} from a different request. Use a new key.",
            )
        return job

    def add(self, session: Session, job: JobRecord, idempotency: Idempotency | None) -> JobRecord:
        if count_by_status(session, "queued")["queued"] >= self._max_queued:
            raise Busy("queue_full", f"{self._max_queued:,} jobs are waiting. Try again shortly.")
        job.idempotency_key, job.request_digest = idempotency or (None, None)
        session.add(job)
        session.flush()
        self._enqueue(session, job.id)
        return job

    def restart(self, session: Session, job_id: str) -> None:
        """Queue a job again, if it is unfinished, and delete its partial results."""
        if reset(session, job_id):
            delete_chunks_written_by(session, job_id)
            self._enqueue(session, job_id)

    def _enqueue(self, session: Session, job_id: str) -> None:
        options = EnqueueOptions(
            workflow_name=JOB_WORKFLOW,
            queue_name=JOBS_QUEUE,
            workflow_id=workflow_id_of(job_id),
            app_version=WORKFLOW_VERSION,
        )
        self._client.enqueue_in_transaction(session, options, job_id)
