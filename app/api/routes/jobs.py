"""Routes that start evaluations and scorings, and that list, show and cancel any job."""

from fastapi import APIRouter
from sqlalchemy.orm import defer

from app.api.http.bodies import JsonRoute
from app.api.http.context import CurrentContext, CurrentService, needs
from app.api.parameters import Id, Limit, Offset, Page, Ref
from app.api.schemas import JobRead, JobSummary
from app.api.submitting import JOB_RESPONSES, CurrentSubmission, Wait, job_read, wait_for_job
from app.registry import jobs
from app.registry.database import paginate
from app.registry.lookup import newest_first
from app.registry.records import JobRecord, JobStatus
from app.training.requests import DatasetJobCreate

router = APIRouter(tags=["Jobs"], route_class=JsonRoute, dependencies=needs("train"))


@router.post("/v1/models/{ref}/evaluations", responses=JOB_RESPONSES)
async def evaluate_on_a_dataset(
    ref: Ref, body: DatasetJobCreate, submission: CurrentSubmission
) -> JobRead:
    """The job's `evaluation` holds the scores."""
    return await submission.on_version("evaluation", ref, body)


@router.post("/v1/models/{ref}/scorings", responses=JOB_RESPONSES)
async def score_a_dataset(
    ref: Ref, body: DatasetJobCreate, submission: CurrentSubmission
) -> JobRead:
    """The job's `scored_dataset` has the input's rows and columns, and then the predictions."""
    return await submission.on_version("scoring", ref, body)


@router.get("/v1/jobs")
def list_jobs(
    service: CurrentService, status: JobStatus | None = None, offset: Offset = 0, limit: Limit = 100
) -> Page[JobSummary]:
    query = newest_first(JobRecord).options(defer(JobRecord.order), defer(JobRecord.result))
    with service.database.transaction() as session:
        records, total = paginate(
            session, query.filter_by(status=status) if status else query, offset, limit
        )
    return Page(items=[*map(JobSummary.model_validate, records)], total=total)


@router.get("/v1/jobs/{id}")
async def get_job(context: CurrentContext, id: Id, wait: Wait = None) -> JobRead:
    return await wait_for_job(context, id, wait)


@router.post("/v1/jobs/{id}/cancel")
def cancel_job(service: CurrentService, id: Id) -> JobRead:
    """A job that has finished, or has stored its result, is left as it is."""
    with service.database.exclusive() as session:
        return job_read(jobs.cancel(session, id))
