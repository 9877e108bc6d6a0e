"""Routes that start evaluations, scorings and retrainings, and list, show and cancel jobs."""

from fastapi import APIRouter
from sqlalchemy.orm import defer

from app.api.http.bodies import JsonRoute
from app.api.http.context import CurrentContext, CurrentService, needs
from app.api.parameters import Id, Limit, Name, Offset, Page, Ref
from app.api.schemas import JobRead, JobSummary
from app.api.submitting import JOB_RESPONSES, CurrentSubmission, Wait, job_read, wait_for_job
from app.registry import jobs
from app.registry.database import paginate
from app.registry.lookup import newest_first
from app.registry.records import JobRecord, JobStatus
from app.registry.refs import LATEST, resolve
from app.training.requests import DatasetJobCreate, EvaluationCreate, RetrainingCreate

router = APIRouter(tags=["Jobs"], route_class=JsonRoute, dependencies=needs("train"))


@router.post("/v1/models/{ref}/evaluations", responses=JOB_RESPONSES)
async def evaluate_on_a_dataset(
    ref: Ref, body: EvaluationCreate, submission: CurrentSubmission
) -> JobRead:
    """Starts a job that tests a version on a `dataset`, or on its model's `outcomes`.

    The job's `evaluation` holds the scores.
    """
    return await submission.on_version("evaluation", ref, body)


@router.get("/v1/models/{ref}/evaluations")
def list_evaluations(
    context: CurrentContext, ref: Ref, offset: Offset = 0, limit: Limit = 100
) -> Page[JobRead]:
    """Lists the evaluation jobs that succeeded, newest first.

    A bare name lists those of all versions.
    """
    with context.service.database.transaction() as session:
        version = resolve(session, ref if "@" in ref else f"{ref}@{LATEST}")
        query = jobs.evaluations_of(version.name, version.version if "@" in ref else None)
        records, total = paginate(session, query, offset, limit)
    return Page(items=[job_read(context, record) for record in records], total=total)


@router.post("/v1/models/{ref}/scorings", responses=JOB_RESPONSES)
async def score_a_dataset(
    ref: Ref, body: DatasetJobCreate, submission: CurrentSubmission
) -> JobRead:
    """Starts a job that predicts every row of a `dataset`.

    The job's `scored_dataset` has the input's rows and columns, and then the predictions.
    """
    return await submission.on_version("scoring", ref, body)


@router.post("/v1/models/{name}/retrainings", responses=JOB_RESPONSES)
async def retrain(name: Name, body: RetrainingCreate, submission: CurrentSubmission) -> JobRead:
    """Starts a job that repeats the live version's recipe, on the same, other or more data."""
    return await submission.retrain(name, body)


@router.get("/v1/jobs")
def list_jobs(
    service: CurrentService, status: JobStatus | None = None, offset: Offset = 0, limit: Limit = 100
) -> Page[JobSummary]:
    """Lists the jobs, or only those with a given `status`."""
    query = newest_first(JobRecord).options(defer(JobRecord.order), defer(JobRecord.result))
    with service.database.transaction() as session:
        records, total = paginate(
            session, query.filter_by(status=status) if status else query, offset, limit
        )
    return Page(items=[*map(JobSummary.model_validate, records)], total=total)


@router.get("/v1/jobs/{id}")
async def get_job(context: CurrentContext, id: Id, wait: Wait = None) -> JobRead:
    """Shows a job's progress or result. With `wait`, it waits for the job to finish."""
    return await wait_for_job(context, id, wait)


@router.post("/v1/jobs/{id}/cancel")
def cancel_job(context: CurrentContext, id: Id) -> JobRead:
    """Cancels a job.

    A job that has finished, or has stored its result, is left as it is.
    """
    with context.service.database.exclusive() as session:
        return job_read(context, jobs.cancel(session, id))
