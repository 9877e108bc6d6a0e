"""Answers a predict request. Small work stays on the event loop; the rest goes off it."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import orjson
from fastapi import Request, Response
from pydantic import ValidationError

from app.api.http.bodies import is_json, limit_body, limit_idle_time, not_json, read_body
from app.api.http.context import RequestContext
from app.api.http.problems import invalid_request
from app.api.http.replies import BytesResponse
from app.api.http.uploads import uploaded_file
from app.datasets.csv_output import csv_bytes
from app.datasets.in_child import read_file_for_model
from app.datasets.options import ReadOptions
from app.serving.rows import too_many_rows
from app.serving.served import ServedModel, schema_of, unseen_warnings
from models.core.data.table import Categorical, Table
from models.core.problems import Notice, Problem

Result = TypeVar("Result")

_INLINE_BYTES = 1 << 20
_INLINE_PACKED_BYTES = 4 << 10
_INLINE_MICROSECONDS = 2000
_EXPLAINING_MICROSECONDS = 500
_ROWS_PER_DUMP = 2000
_PREDICT_REQUEST = re.compile(rb'\s*\{\s*"(rows|explain)"')


class FileOptions(ReadOptions):
    explain: bool = False


async def predict(context: RequestContext, ref: str, algorithm: str | None = None) -> Response:
    served = context.served = context.service.alias_cache.loaded(ref) or await context.model(ref)
    if algorithm and algorithm != served.saved.algorithm.name:
        raise Problem(
            "wrong_algorithm",
            f"{ref} is a {served.saved.algorithm.name} model. Use /v1/models/{ref}/predict.",
        )
    size = limit_body(context, "max_predict_bytes")
    warnings: list[Notice] = []
    if not is_json(context):
        table, explain, warnings = await _read_file(context, served)
    else:
        table, explain = await parsed_body(context, size, served.reader.read_json)
        if context.scope["query_string"]:
            explain |= _options(context.request).explain
    if explain and len(table) > served.max_explained_rows:
        raise too_many_rows(served.max_explained_rows)
    reply = (
        _csv_reply if context.headers.get(b"accept", b"").startswith(b"text/csv") else _json_reply
    )
    if is_quick(served, table, explain):
        return reply(context, served, table, explain, warnings)
    return await in_thread(context, partial(reply, context, served, table, explain, warnings))


async def parsed_body(
    context: RequestContext,
    size: int | None,
    parse: Callable[[bytes], Result],
    is_packed: bool = False,
) -> Result:
    """`parse` must pickle: a body that is or may become large is parsed in a child process."""
    inline_bytes = _INLINE_PACKED_BYTES if is_packed else _INLINE_BYTES
    if size is not None and size <= inline_bytes:
        return parse(await read_body(context))
    with context.service.offload.admission():
        limit_idle_time(context)
        body = await read_body(context)
        if len(body) <= inline_bytes:
            return parse(body)
        return await context.service.offload.in_child("predict", partial(parse, body))


def is_quick(served: ServedModel, table: Table, explain: bool = False) -> bool:
    explaining = _EXPLAINING_MICROSECONDS * len(table) if explain else 0
    return served.microseconds_for(table) + explaining < _INLINE_MICROSECONDS


async def in_thread(context: RequestContext, work: Callable[[], Response]) -> Response:
    with context.service.offload.admission():
        return await context.service.offload.in_thread(work)


def _options(request: Request) -> FileOptions:
    query: dict[str, Any] = dict(request.query_params)
    if "missing" in query:
        query["missing"] = request.query_params.getlist("missing")
    try:
        return FileOptions.model_validate(query)
    except ValidationError as error:
        raise invalid_request([e | {"loc": ("query", *e["loc"])} for e in error.errors()]) from None


async def _read_file(
    context: RequestContext, served: ServedModel
) -> tuple[Table, bool, list[Notice]]:
    service, options = context.service, _options(context.request)
    with service.offload.admission():
        async with uploaded_file(context) as upload:
            with upload.path.open("rb") as file:
                if not upload.name and _PREDICT_REQUEST.match(file.read(256)):
                    raise not_json()
            read = partial(
                read_file_for_model,
                upload.path,
                ReadOptions(**options.model_dump(exclude={"explain"}, exclude_unset=True)),
                service.settings.limits,
                schema_of(served.saved),
                served.reader.max_rows,
            )
            table, warnings = await service.offload.in_child("predict", read)
    return table, options.explain, warnings


def _json_reply(
    context: RequestContext,
    served: ServedModel,
    table: Table,
    explain: bool,
    warnings: list[Notice],
) -> Response:
    context.predicted_rows = len(table.numbers)
    answers = served.answer(table, explain, explain and context.sees_training_rows)
    predictions: Any = served.as_objects(answers)
    if len(predictions) > _ROWS_PER_DUMP:
        # In slices, since one long dump would hold the interpreter's lock throughout.
        starts = range(0, len(predictions), _ROWS_PER_DUMP)
        slices = (orjson.dumps(predictions[i : i + _ROWS_PER_DUMP])[1:-1] for i in starts)
        predictions = orjson.Fragment(b"[%b]" % b",".join(slices))
    reply = {
        "model": served.stored.name,
        "version": served.stored.version,
        "predictions": predictions,
        "warnings": warnings + unseen_warnings(answers) if answers.unseen else warnings,
    }
    return BytesResponse(orjson.dumps(reply))


def _csv_reply(
    context: RequestContext,
    served: ServedModel,
    table: Table,
    explain: bool,
    warnings: list[Notice],
) -> Response:
    if explain:
        raise Problem("invalid_request", "Explanations need a JSON reply; drop the Accept header.")
    context.predicted_rows = len(table)
    answers = served.answer(table)
    headers = [
        (b"content-type", b"text/csv; charset=utf-8"),
        (b"tellwhy-version", b"%d" % served.stored.version),
        (b"tellwhy-warnings", b"%d" % (len(warnings) + answers.unseen_count)),
    ]
    columns = served.outputs.as_columns(answers.predictions)
    cells = (
        [column.values[code] for code in column.codes.tolist()]
        if isinstance(column, Categorical)
        else column.tolist()
        for column in columns.values()
    )
    return BytesResponse(csv_bytes(list(columns), zip(*cells, strict=True)), headers)
