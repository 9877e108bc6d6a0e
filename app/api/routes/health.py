"""Probes and metrics."""

from contextlib import suppress
from typing import Any, get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from app.api.http.context import CurrentService, needs
from app.errors import Unavailable, database_unavailable
from app.registry.jobs import count_by_status
from app.registry.records import JobStatus
from app.registry.versions import all_versions
from app.runtime import metrics

router = APIRouter(tags=["Health"])


class Liveness(BaseModel):
    live: bool


class Readiness(Liveness):
    ready: bool
    database: bool = Field(description="False while it is down or read-only. Models still answer.")


@router.get("/health/live")
async def check_liveness() -> Liveness:
    """Answers whenever the process is running."""
    return Liveness(live=True)


@router.get("/health/ready")
async def check_readiness(service: CurrentService) -> Readiness:
    """Says whether this process is ready to predict.

    503 until the kernels are loaded, or when there is neither a database nor a loaded model.
    """
    if not service.is_warm:
        raise Unavailable("starting", "The service is loading its kernels.")
    if service.alias_cache.is_database_down and not service.alias_cache.has_models:
        raise database_unavailable()
    is_impaired = service.alias_cache.is_database_down or service.housekeeper.is_database_read_only
    return Readiness(live=True, ready=True, database=not is_impaired)


@router.get("/metrics", response_class=PlainTextResponse, dependencies=needs("predict"))
def get_metrics(service: CurrentService) -> Response:
    """Gives the service's metrics, for Prometheus."""
    jobs: dict[Any, int] = {}
    # Before the query, so that a version added meanwhile is not taken for a deleted one.
    families = metrics.collect()
    if not service.alias_cache.is_database_down:
        with suppress(Unavailable), service.database.transaction() as session:
            jobs = count_by_status(session, *get_args(JobStatus))
            metrics.hide_deleted(families, {(name, str(n)) for name, n in all_versions(session)})
        with suppress(Unavailable):
            service.gauges.refresh()
    families += service.gauges.families()
    return Response(metrics.exposition(families, jobs), media_type=CONTENT_TYPE_PLAIN_0_0_4)
