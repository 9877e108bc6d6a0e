"""One router for each part of the docs page, in the order in which its examples work."""

from app.api.routes import (
    algorithms,
    datasets,
    deletions,
    health,
    inference_protocol,
    insights,
    jobs,
    keys,
    models,
    monitoring,
    predictions,
    releases,
    service,
)
from models import ALGORITHMS

ROUTERS = [
    datasets.router,
    *map(algorithms.algorithm_router, ALGORITHMS),
    algorithms.auto_router,
    predictions.router,
    models.router,
    insights.router,
    jobs.router,
    monitoring.router,
    releases.router,
    inference_protocol.router,
    service.router,
    health.router,
    deletions.router,
    keys.router,
]
