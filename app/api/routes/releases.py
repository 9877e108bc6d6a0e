"""Aliases, and moving models between services."""

from functools import partial
from itertools import chain

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from app.api.http.bodies import JsonRoute, limit_body
from app.api.http.context import CurrentContext, CurrentService, needs
from app.api.http.replies import attachment
from app.api.http.uploads import FILE_CONTENT, FILE_SCHEMA, uploaded_file
from app.api.parameters import Alias, Limit, Name, Offset, Page, Ref
from app.api.routes.models import model_read
from app.api.schemas import AliasUpdate, ModelRead, MoveRead
from app.registry import aliases
from app.registry.blob_files import file_chunks
from app.registry.blobs import Blob
from app.registry.database import paginate
from app.registry.refs import resolve
from app.registry.versions import add_version
from app.serving.importing import check_and_store

router = APIRouter(tags=["Releases"], route_class=JsonRoute, dependencies=needs("train"))

_BYTES = "application/octet-stream"


@router.put("/v1/models/{name}/aliases/{alias}")
def move_alias(service: CurrentService, name: Name, alias: Alias, body: AliasUpdate) -> MoveRead:
    """Points an alias, such as `live`, at a version.

    Once this returns, every process and replica serves the new version.
    """
    with service.database.invalidating() as session:
        move = aliases.move(session, name, alias, body.version, force=body.force)
        return MoveRead.model_validate(move)


@router.post("/v1/models/{name}/aliases/{alias}/rollback")
def roll_back_alias(service: CurrentService, name: Name, alias: Alias) -> MoveRead:
    """Undoes an alias's last move. A further call undoes the move before that."""
    with service.database.invalidating() as session:
        return MoveRead.model_validate(aliases.roll_back(session, name, alias))


@router.get("/v1/models/{name}/aliases/{alias}/history")
def list_alias_moves(
    service: CurrentService, name: Name, alias: Alias, offset: Offset = 0, limit: Limit = 100
) -> Page[MoveRead]:
    """Lists an alias's moves, newest first."""
    with service.database.transaction() as session:
        resolve(session, f"{name}@{alias}")
        records, total = paginate(session, aliases.history(name, alias), offset, limit)
    return Page(items=[*map(MoveRead.model_validate, records)], total=total)


@router.get(
    "/v1/models/{ref}/file",
    response_class=StreamingResponse,
    responses={200: {"content": {_BYTES: {"schema": FILE_SCHEMA}}}},
)
def download_model(service: CurrentService, ref: Ref) -> Response:
    """Downloads a version as a model file."""
    with service.database.transaction() as session:
        record = resolve(session, ref)
    chunks = file_chunks(Blob(service.database, record.blob_id), record.size_bytes)
    headers = attachment(f"{record.name}-{record.version}.npz")
    headers["Content-Length"] = str(record.size_bytes)
    # The first chunk is read now, while a damaged one can still give an error status.
    return StreamingResponse(chain([next(chunks)], chunks), headers=headers, media_type=_BYTES)


@router.post(
    "/v1/models/{name}/versions",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": FILE_CONTENT}},
)
async def import_model(context: CurrentContext, name: Name) -> ModelRead:
    """Imports a model file as a new version.

    Only a model's first version becomes `live` by itself.
    """
    service = context.service
    limit_body(context, "max_model_bytes")
    async with service.storing() as blob, uploaded_file(context) as upload:
        store = partial(check_and_store, upload.path, blob)
        card, profile, size = await context.in_child("store", store)

        def add() -> ModelRead:
            with service.database.invalidating() as session:
                record, _ = add_version(
                    session, name, blob_id=blob.id, size_bytes=size, card=card, profile=profile
                )
                return model_read(session, record)

        return await run_in_threadpool(add)
