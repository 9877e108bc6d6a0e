"""How a live model is doing: its drift, its kept predictions and their outcomes."""

import math
import time
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from app.api.http.bodies import expect_json, is_json, limit_body, parse_json, read_body
from app.api.http.context import CurrentContext, CurrentService, Service, needs
from app.api.http.problems import invalid_request
from app.api.http.uploads import FILE_CONTENT, uploaded_file
from app.api.openapi.examples import MODEL, ROW_ID
from app.api.openapi.service_spec import schema_reference
from app.api.parameters import Limit, Name, Offset, Page, Ref
from app.datasets.options import ReadOptions
from app.monitoring import kept, outcomes
from app.monitoring.assessment import assess, summarise
from app.monitoring.hourly_counts import HOUR, current_hour
from app.monitoring.outcomes import FoundOutcomes, OutcomeReader, OutcomesCreate, OutcomesRead
from app.monitoring.recorder import SAVED_EVERYWHERE_SECONDS
from app.monitoring.schemas import MonitoringRead, MonitoringSummary
from app.registry.aliases import aliased_version
from app.registry.database import paginate
from app.registry.records import Json, PredictionRecord, VersionRecord
from app.registry.refs import LATEST, LIVE, NAME_PATTERN, resolve
from app.serving.ids import TextId
from app.serving.outputs import ModelOutputs
from models.core.data.labels import Label
from models.core.problems import Problem

_DEFAULT_HOURS = 7 * 24
_MAX_IDS = 1000
_MAX_MODELS = 100

router = APIRouter(tags=["Monitoring"], dependencies=needs("train"))


class KeptPrediction(BaseModel):
    id: str
    version: int
    created_at: datetime
    row: dict[str, Label | None]
    prediction: dict[str, Any] | None = Field(description="Null once its version is deleted.")
    actual: Label | None


class Deleted(BaseModel):
    deleted: int


def _seconds(moment: datetime) -> float:
    """Within the years that a reply can show."""
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return min(max(seconds, 0), 10**10)


@router.get("/v1/models/{ref}/monitoring")
async def get_monitoring(
    context: CurrentContext,
    ref: Ref,
    since: Annotated[
        datetime | None, Query(description="By default 7 days before `until`.")
    ] = None,
    until: Annotated[datetime | None, Query(description="By default now.")] = None,
) -> MonitoringRead:
    """Shows a version's drift and live score.

    The period is widened to whole hours; a time with no offset is UTC.
    """
    service, end = context.service, _seconds(until) if until else time.time()
    start = _seconds(since) if since else max(end - _DEFAULT_HOURS * HOUR, 0)
    if since and until and start >= end:
        raise Problem("invalid_request", "`since` must be before `until`.", ["query", "since"])
    hours = range(int(start // HOUR), math.ceil(end / HOUR))

    def read() -> MonitoringRead:
        service.recorder.save()
        return assess(service.database, ref, hours)

    with service.offload.admission("browse"):
        return await service.offload.in_thread("python", read)


@router.get("/v1/monitoring")
async def list_monitoring(
    service: CurrentService,
    model: Annotated[
        list[Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]],
        Query(min_length=1, max_length=_MAX_MODELS, openapi_examples={"one": {"value": [MODEL]}}),
    ],
) -> Page[MonitoringSummary]:
    """Sums up the last 7 days for each named model whose live version had traffic."""
    hours = range(current_hour() - _DEFAULT_HOURS, current_hour() + 1)

    def read() -> list[MonitoringSummary]:
        service.recorder.save()
        return summarise(service.database, model, hours)

    with service.offload.admission("browse"):
        summaries = await service.offload.in_thread("python", read)
    return Page(items=summaries, total=len(summaries))


def _card(service: Service, name: str) -> Json:
    """That of the live version, or of the latest if there is none."""
    with service.database.transaction() as session:
        live = aliased_version(session, name, LIVE)
        return (live or resolve(session, f"{name}@{LATEST}")).card


_OUTCOMES_BODY = {
    "application/json": {
        "schema": schema_reference("OutcomesCreate"),
        "example": {"outcomes": [{"id": ROW_ID, "actual": "lemon"}]},
    },
    **FILE_CONTENT,
}


@router.post(
    "/v1/models/{name}/outcomes",
    openapi_extra={"requestBody": {"required": True, "content": _OUTCOMES_BODY}},
)
async def add_outcomes(
    context: CurrentContext, name: Name, options: Annotated[ReadOptions, Query()]
) -> OutcomesRead:
    """Records what really happened to rows that were predicted with `ids`.

    Send JSON, or a file with the columns `id` and `actual`.
    """
    service = context.service
    card = await run_in_threadpool(_card, service, name)
    outcomes.check_takes_outcomes(card)
    reader = OutcomeReader(card)
    with service.offload.admission("store"):
        if is_json(context):
            expect_json(context)
            body = await read_body(context)
            found, warnings = await run_in_threadpool(_parse_outcomes, reader, body)
        else:
            limit_body(context, "max_predict_bytes")
            async with uploaded_file(context) as upload:
                read = partial(reader.from_file, upload.path, options, service.settings.limits)
                found, warnings = await context.in_child("store", read)
        unknown = await run_in_threadpool(
            outcomes.record, service.database, service.recorder, name, found
        )
    return OutcomesRead(recorded=len(found) - len(unknown), unknown=unknown, warnings=warnings)


def _parse_outcomes(reader: OutcomeReader, body: bytes) -> FoundOutcomes:
    try:
        return reader.from_json(OutcomesCreate.model_validate(parse_json(body)).outcomes)
    except ValidationError as error:
        raise invalid_request(error.errors()) from None


@router.get("/v1/models/{name}/predictions")
def list_kept_predictions(
    service: CurrentService,
    name: Name,
    id: Annotated[list[TextId], Query(max_length=_MAX_IDS, description="Only these.")] = [],  # noqa: B006
    offset: Offset = 0,
    limit: Limit = 100,
) -> Page[KeptPrediction]:
    """Lists the rows that were predicted with `ids`, in the order of their ids."""
    service.recorder.save(with_counts=False)
    with service.database.transaction() as session:
        resolve(session, f"{name}@{LATEST}")
        records, total = paginate(session, kept.predictions_of(name, id), offset, limit)
        versions = {r.version: session.get(VersionRecord, (name, r.version)) for r in records}
    outputs = {
        number: ModelOutputs(version.card["task"], version.card["classes"] or ())
        for number, version in versions.items()
        if version
    }
    return Page(items=[_shown(each, outputs.get(each.version)) for each in records], total=total)


def _shown(record: PredictionRecord, outputs: ModelOutputs | None) -> KeptPrediction:
    answers = kept.answers_of([record.label], [record.scores])
    return KeptPrediction(
        id=record.id,
        version=record.version,
        created_at=datetime.fromtimestamp(record.created_at, UTC),
        row=orjson.loads(record.row),
        prediction=outputs.as_objects(answers)[0] if outputs else None,
        actual=orjson.loads(record.actual or b"null"),
    )


@router.delete("/v1/models/{name}/predictions")
def delete_kept_predictions(
    service: CurrentService,
    name: Name,
    id: Annotated[
        list[TextId],
        Query(min_length=1, max_length=_MAX_IDS, openapi_examples={"one": {"value": [ROW_ID]}}),
    ],
) -> Deleted:
    """Forgets the rows, answers and outcomes that are kept under these ids."""
    # So that no replica still holds one that it would save afterwards.
    time.sleep(SAVED_EVERYWHERE_SECONDS)
    service.recorder.save(with_counts=False)
    with service.database.transaction() as session:
        resolve(session, f"{name}@{LATEST}")
        return Deleted(deleted=kept.delete_predictions(session, name, id))
