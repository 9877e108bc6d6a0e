"""The routes that upload, list, download and plot datasets."""

from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import defer
from starlette.concurrency import run_in_threadpool

from app.api.http.bodies import limit_body
from app.api.http.context import CurrentContext, CurrentService, RequestContext, Service, needs
from app.api.http.replies import PICTURE_RESPONSES, PacedResponse, attachment, picture_response
from app.api.http.uploads import FILE_CONTENT, FILE_SCHEMA, uploaded_file
from app.api.openapi import examples
from app.api.parameters import Id, Limit, Offset, Page
from app.api.schemas import DatasetRead, DatasetSummary, RowsRead
from app.datasets import in_child
from app.datasets.options import ReadOptions
from app.registry.database import paginate
from app.registry.datasets import add_dataset
from app.registry.lookup import by_id, newest_first
from app.registry.records import DatasetRecord
from app.reports.in_child import scatter_plot
from app.reports.kinds import PictureFormat

router = APIRouter(tags=["Datasets"], dependencies=needs("train"))

DownloadFormat = Literal["csv", "parquet", "jsonl"]

_MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "jsonl": "application/x-ndjson",
}
_DOWNLOADS = {kind: {"schema": FILE_SCHEMA} for kind in _MEDIA_TYPES.values()}
_DOWNLOADS["text/csv"] = {"schema": {"type": "string"}}
_CHUNK_BYTES = 1 << 20
_UPLOAD = examples.with_example_file(FILE_CONTENT, "fruit.csv", examples.CSV) | {
    "text/csv": {"schema": {"type": "string"}, "example": examples.CSV}
}


def _dataset_read(record: DatasetRecord) -> DatasetRead:
    summary = DatasetSummary.model_validate(record)
    return DatasetRead.model_validate(record.description | summary.model_dump())


def _record(service: Service, dataset_id: str) -> DatasetRecord:
    with service.database.transaction() as session:
        return by_id(session, DatasetRecord, dataset_id)


@router.post(
    "/v1/datasets",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _UPLOAD}},
)
async def upload_dataset(
    context: CurrentContext, options: Annotated[ReadOptions, Query()]
) -> DatasetRead:
    """Stores a file as a dataset. Send it as the body, or as a form's `file`.

    Takes delimited text, JSON, xlsx, Parquet, ARFF or a zip of labelled files, as it is.
    """
    service = context.service
    limit_body(context, "max_upload_bytes")
    async with service.storing() as blob, uploaded_file(context) as (path, name):
        store = partial(in_child.store_file, path, options, service.settings.limits, blob)
        description = await context.in_child("store", store)

        def add() -> DatasetRead:
            with service.database.exclusive() as session:
                return _dataset_read(add_dataset(session, blob.id, name, description))

        return await run_in_threadpool(add)


@router.get("/v1/datasets")
def list_datasets(
    service: CurrentService, offset: Offset = 0, limit: Limit = 100
) -> Page[DatasetSummary]:
    """Lists the datasets."""
    query = newest_first(DatasetRecord).options(defer(DatasetRecord.description))
    with service.database.transaction() as session:
        records, total = paginate(session, query, offset, limit)
    return Page(items=[*map(DatasetSummary.model_validate, records)], total=total)


@router.get("/v1/datasets/{id}")
def get_dataset(service: CurrentService, id: Id) -> DatasetRead:
    """Describes a dataset and each of its columns."""
    return _dataset_read(_record(service, id))


@router.get("/v1/datasets/{id}/rows", response_model=RowsRead)
async def get_rows(
    context: CurrentContext, id: Id, offset: Offset = 0, limit: Limit = 100
) -> Response:
    """Shows a dataset's rows as they were read."""
    read = partial(in_child.rows_as_json, context.service.database, id, offset, limit)
    return PacedResponse([await context.browse(read)])


@router.get(
    "/v1/datasets/{id}/file",
    response_class=StreamingResponse,
    responses={200: {"content": _DOWNLOADS}},
)
async def download_dataset(
    context: CurrentContext,
    id: Id,
    format: DownloadFormat = "csv",
    last_columns: Annotated[
        int | None, Query(ge=1, description="Only so many, such as a scoring job's answers.")
    ] = None,
) -> Response:
    """Downloads a dataset in the `format` `csv`, `parquet` or `jsonl`.

    Parquet and JSON Lines are exact; CSV is safe for spreadsheets.
    """
    service = context.service
    record = await run_in_threadpool(_record, service, id)
    if format == "parquet":
        body = await _parquet(context, record, last_columns)
    else:
        write = in_child.part_as_csv if format == "csv" else in_child.part_as_json_lines
        part = partial(write, service.database, record.id, last_columns)
        body = await _part_by_part(context, record, part)
    stem = (record.name or record.id).partition(".")[0]
    headers = attachment(f"{stem}.{format}")
    return StreamingResponse(body, headers=headers, media_type=_MEDIA_TYPES[format])


async def _part_by_part(
    context: RequestContext, record: DatasetRecord, part: Callable[[int], bytes]
) -> AsyncIterator[bytes]:
    """The first part is made at once, so that a failure can still have its status."""
    first = await context.browse(partial(part, 0))

    async def parts() -> AsyncIterator[bytes]:
        yield first
        for index in range(1, len(record.description["part_rows"])):
            yield await context.service.offload.in_child("browse", partial(part, index))

    return parts()


async def _parquet(
    context: RequestContext, record: DatasetRecord, last_columns: int | None
) -> AsyncIterator[bytes]:
    service = context.service
    with TemporaryDirectory(dir=service.scratch) as folder:
        path = Path(folder, "download")
        save = partial(in_child.save_as_parquet, service.database, record.id, last_columns, path)
        with service.offload.admission("browse"):
            await context.in_child("browse", save)
        # An open file outlives its name, so none is left behind if the client hangs up.
        file = path.open("rb")

    async def chunks() -> AsyncIterator[bytes]:
        with file:
            while chunk := await run_in_threadpool(file.read, _CHUNK_BYTES):
                yield chunk

    return chunks()


@router.get("/v1/datasets/{id}/scatter", response_class=Response, responses=PICTURE_RESPONSES)
async def draw_scatter_plot(
    context: CurrentContext,
    id: Id,
    x: Annotated[str | None, Query(description="By default the first number column.")] = None,
    y: Annotated[str | None, Query(description="By default the second.")] = None,
    colour: Annotated[str | None, Query(description="By default the last category.")] = None,
    format: PictureFormat = "svg",
) -> Response:
    """Draws the columns `x` and `y` as a scatter plot, coloured by `colour`."""
    draw = partial(scatter_plot, context.service.database, id, x, y, colour, format)
    return picture_response(await context.browse(draw), format)
