"""Changes to a job's status. Each is idempotent, since any step of a job may run twice."""

import time
from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.errors import Conflict
from app.registry.database import database_time
from app.registry.lookup import by_id, datasets_in_words, newest_first
from app.registry.records import JobRecord, JobStatus, VersionRecord
from models.core.problems import Problem

UNFINISHED: tuple[JobStatus, ...] = ("queued", "running")
UNFINISHED_IDS = sa.select(JobRecord.id).where(JobRecord.status.in_(UNFINISHED))


def _unfinished(job_id: str) -> sa.Update:
    return sa.update(JobRecord).filter_by(id=job_id).where(JobRecord.status.in_(UNFINISHED))


def start(session: Session, job_id: str) -> JobRecord | None:
    """Mark a job as running, and return it; None if it has finished or is gone."""
    started_at = sa.func.coalesce(JobRecord.started_at, database_time(session))
    change = _unfinished(job_id).values(status="running", started_at=started_at)
    return session.scalar(change.returning(JobRecord))


def restart_clocks(session: Session, job_ids: Collection[str]) -> None:
    """Time these jobs anew, so that waiting for a lost trainer does not count towards the limit."""
    running = sa.update(JobRecord).where(JobRecord.id.in_(job_ids), JobRecord.status == "running")
    session.execute(running.values(started_at=None))


def reset(session: Session, job_id: str) -> bool:
    """Mark a job as queued again. Returns False if it has finished or is gone."""
    change = _unfinished(job_id).values(status="queued", progress=0.0, started_at=None)
    return session.scalar(change.returning(JobRecord.id)) is not None


def seconds_running(session: Session, job_id: str) -> float | None:
    """How long the job has been running; None once it has finished or is gone."""
    age = sa.select(sa.func.coalesce(database_time(session) - JobRecord.started_at, 0.0))
    return session.scalar(age.where(JobRecord.id == job_id, JobRecord.status == "running"))


def set_progress(session: Session, job_id: str, progress: float) -> None:
    session.execute(
        _unfinished(job_id).where(JobRecord.progress < progress).values(progress=progress)
    )


def unpublished(session: Session, job_id: str) -> JobRecord | None:
    """The job, if it is running and has not stored its result yet."""
    job = session.get(JobRecord, job_id)
    return job if job and job.status == "running" and job.result is None else None


def finish(session: Session, job_id: str, problem: Problem | None = None) -> None:
    """End a job: succeeded if it has a result, else failed with `problem`, else cancelled."""
    job = session.get(JobRecord, job_id)
    if not job or job.status not in UNFINISHED:
        return
    job.finished_at = time.time()
    if job.result is not None:
        job.status, job.progress = "succeeded", 1.0
    elif problem:
        message = problem.message + datasets_in_words(session, job.dataset, job.test_dataset)
        job.status, job.error = "failed", {"code": problem.code, "message": message}
    else:
        job.status = "cancelled"


def cancel(session: Session, job_id: str) -> JobRecord:
    job = by_id(session, JobRecord, job_id)
    if job.result is None:
        finish(session, job.id)
    return job


def delete_job(session: Session, job_id: str) -> None:
    job = by_id(session, JobRecord, job_id)
    if job.status in UNFINISHED:
        raise Conflict("job_unfinished", f"This job is {job.status}. Cancel it first.")
    session.delete(job)


def evaluations_of(name: str, version: int | None) -> sa.Select[JobRecord]:
    """Those that succeeded, newest first, of one version or of all that have not been deleted."""
    stored = sa.select(VersionRecord.version).filter_by(name=name)
    query = newest_first(JobRecord).filter_by(kind="evaluation", status="succeeded", model=name)
    return query.where(JobRecord.version.in_([version] if version else stored))


def count_by_status(session: Session, *statuses: JobStatus) -> dict[JobStatus, int]:
    counts = sa.select(JobRecord.status, sa.func.count()).where(JobRecord.status.in_(statuses))
    return dict.fromkeys(statuses, 0) | dict(session.execute(counts.group_by("status")).all())
