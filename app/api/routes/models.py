"""Routes that describe models. Any key may call them."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from sqlalchemy.orm import Session

from app.api.http.access import DOCS_FILES
from app.api.http.context import CurrentContext, CurrentService, needs
from app.api.http.replies import PacedResponse
from app.api.openapi.docs_page import docs_page
from app.api.openapi.model_spec import model_spec
from app.api.openapi.service_spec import servers
from app.api.parameters import Limit, Name, Offset, Page, Ref
from app.api.schemas import ModelRead, ModelSummary, VersionSummary
from app.registry.aliases import aliases_of
from app.registry.database import paginate
from app.registry.records import VersionRecord
from app.registry.refs import no_such_model, resolve
from app.registry.versions import latest_versions, live_versions, versions_of
from models.core.contract import Json

Search = Annotated[
    str, Query(max_length=200, pattern=r"^[^\x00]*$", description="Only names that hold this.")
]

router = APIRouter(tags=["Models"], dependencies=needs("predict"))


def _summary(record: VersionRecord, aliases: dict[str, int]) -> VersionSummary:
    summary = VersionSummary.model_validate(record)
    summary.aliases = [alias for alias, to in aliases.items() if to == record.version]
    return summary


def _summaries(session: Session, name: str, records: list[VersionRecord]) -> list[VersionSummary]:
    aliases = aliases_of(session, [name])[name]
    return [_summary(record, aliases) for record in records]


def model_read(session: Session, record: VersionRecord) -> ModelRead:
    (summary,) = _summaries(session, record.name, [record])
    return ModelRead.model_validate(record.card | summary.model_dump())


@router.get("/v1/models")
def list_models(
    service: CurrentService, search: Search = "", offset: Offset = 0, limit: Limit = 100
) -> Page[ModelSummary]:
    """Lists each model's latest and live versions. `search` filters them by name."""
    with service.database.transaction() as session:
        records, total = paginate(session, latest_versions(search), offset, limit)
        aliases = aliases_of(session, [record.name for record in records])
        live = {r.name: _summary(r, aliases[r.name]) for r in live_versions(session, aliases)}
    summaries = [ModelSummary.model_validate(record) for record in records]
    for summary in summaries:
        summary.aliases, summary.live = aliases[summary.name], live.get(summary.name)
    return Page(items=summaries, total=total)


@router.get("/v1/models/{ref}")
def get_model(context: CurrentContext, ref: Ref) -> ModelRead:
    """Gives a version's card: its parameters, features, classes, importance and evaluation.

    A predict key gets no evaluation, leaderboard, recipe or warnings, which may quote rows.
    """
    with context.service.database.transaction() as session:
        model = model_read(session, resolve(session, ref))
    if not context.sees_training_rows:
        model.evaluation, model.leaderboard, model.warnings = None, None, []
        model.recipe = None
        # A parameter that is a list or an object, such as given centres, is in the data's values.
        model.params = {k: v for k, v in model.params.items() if not isinstance(v, list | dict)}
    return model


@router.get("/v1/models/{name}/versions")
def list_versions(
    service: CurrentService, name: Name, offset: Offset = 0, limit: Limit = 100
) -> Page[VersionSummary]:
    """Lists a model's versions."""
    with service.database.transaction() as session:
        records, total = paginate(session, versions_of(name), offset, limit)
        if not total:
            raise no_such_model(name)
        return Page(items=_summaries(session, name, records), total=total)


@router.get("/v1/models/{ref}/openapi.json", response_model=Json)
async def get_model_spec(context: CurrentContext, ref: Ref) -> Response:
    """Gives this model's own OpenAPI spec, to generate a typed client from."""
    served, offload = await context.model(ref), context.service.offload
    prefix = servers(context.service.settings.root_path)
    with offload.admission("browse"):
        spec = await offload.in_thread(
            "python", lambda: orjson.dumps(model_spec(served, ref) | prefix)
        )
    context.hold(len(spec))
    return PacedResponse([spec])


@router.get("/v1/models/{ref}/docs", response_class=HTMLResponse)
async def get_model_docs(context: CurrentContext, ref: Ref) -> Response:
    """Gives this model's own docs page."""
    await context.model(ref)
    return docs_page(ref, context.link(DOCS_FILES), is_unfolded=True)
