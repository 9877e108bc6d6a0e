"""Reads a predict request. By its size, a body is parsed at once, in a thread or in a child."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response
from pydantic import Field, ValidationError

from app.api.answering import INLINE_MICROSECONDS, answer
from app.api.http.accept import prefers
from app.api.http.bodies import decompress_body, hold_body, is_json, limit_body, not_json, read_body
from app.api.http.context import RequestContext
from app.api.http.problems import invalid_request
from app.api.http.replies import BytesResponse
from app.api.http.uploads import uploaded_file
from app.api.reply_formats import CsvReply, JsonReply, Reply, one_row_json
from app.datasets.in_child import read_file_for_model
from app.datasets.options import ReadOptions
from app.serving.ids import split_ids, with_id_column
from app.serving.rows import FormattedValues, too_many_rows
from app.serving.served import ServedModel, schema_of
from models.core.data.table import Table
from models.core.problems import Notice, Problem

Result = TypeVar("Result")

_INLINE_BYTES = 128 << 10
_LOCAL_BYTES = 1 << 20
_PREDICT_REQUEST = re.compile(rb'\s*\{\s*"(rows|explain|ids)"')


class FileOptions(ReadOptions):
    explain: bool = Field(False, description="Whether each answer comes with its reasons.")
    id_column: str | None = Field(
        None,
        description="The column with each row's id, under which its prediction is kept. The reply "
        "repeats the ids.",
    )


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
        table, explain, ids, warnings = await _read_file(context, served)
    else:
        table, explain, ids = await parsed_body(context, size, served.reader.read_json)
        if context.scope["query_string"]:
            explain |= _asks_to_explain(_options(context.request))
    if explain and len(table) > served.max_explained_rows:
        raise too_many_rows(served.max_explained_rows)
    if not prefers(context.headers.get(b"accept"), b"text/csv"):
        if len(table.numbers) == 1 and not explain and ids is None:
            microseconds = served.microseconds_for(table, explain)
            if microseconds < INLINE_MICROSECONDS:
                answered = await context.service.batcher.answer(served, table, microseconds)
                context.predicted_rows = 1
                return BytesResponse(one_row_json(served, *answered, warnings))
        sees_rows = explain and context.sees_training_rows
        reply: Reply = JsonReply(served, warnings, explain, sees_rows)
    elif explain:
        raise Problem("invalid_request", "Explanations need a JSON reply; drop the Accept header.")
    else:
        reply = CsvReply(served, warnings)
    if ids is None:
        return await answer(context, table, reply)
    reply.predictions = []
    if id_column := context.request.query_params.get("id_column"):
        reply.ids = id_column, ids
    response = await answer(context, table, reply)
    context.service.recorder.keep(served, ids, table, reply.predictions)
    return response


async def parsed_body(
    context: RequestContext,
    size: int | None,
    parse: Callable[[bytes], Result],
    slow_bytes: int | None = None,
) -> Result:
    """`parse` must pickle: a child process parses a large body, or one with formatted values.

    `slow_bytes` is how much of the body is parsed a value at a time, if that is not all of it.
    """
    if b"content-encoding" in context.headers and decompress_body(context, "max_predict_bytes"):
        size = None
    if size is None or size > _LOCAL_BYTES:
        hold_body(context)
    body = await read_body(context)
    if len(body) <= _LOCAL_BYTES:
        try:
            if (slow_bytes or len(body)) <= _INLINE_BYTES:
                return parse(body)
            with context.service.offload.admission("small"):
                return await context.service.offload.in_thread("small", partial(parse, body))
        except FormattedValues:
            pass  # Only a child has the rules for those.
    with context.service.offload.admission("predict"):
        return await context.in_child("predict", partial(parse, body))


def _options(request: Request) -> FileOptions:
    query: dict[str, Any] = dict(request.query_params)
    if "missing" in query:
        query["missing"] = request.query_params.getlist("missing")
    try:
        return FileOptions.model_validate(query)
    except ValidationError as error:
        raise invalid_request([e | {"loc": ("query", *e["loc"])} for e in error.errors()]) from None


def _asks_to_explain(options: FileOptions) -> bool:
    """For JSON rows, which take no other option."""
    if others := sorted(options.model_fields_set - {"explain"}):
        message = f"The option {others[0]} is for files. Drop it, or send the rows as a file."
        raise Problem("invalid_request", message, ["query", others[0]])
    return options.explain


async def _read_file(
    context: RequestContext, served: ServedModel
) -> tuple[Table, bool, list[str] | None, list[Notice]]:
    service, options = context.service, _options(context.request)
    schema = schema_of(served.saved)
    if options.id_column is not None:
        schema = with_id_column(schema, options.id_column)
    reading = options.model_dump(include={*ReadOptions.model_fields}, exclude_unset=True)
    with service.offload.admission("predict"):
        async with uploaded_file(context) as upload:
            with upload.path.open("rb") as file:
                if not upload.name and _PREDICT_REQUEST.match(file.read(256)):
                    raise not_json()
            read = partial(
                read_file_for_model,
                upload.path,
                ReadOptions(**reading),
                service.settings.limits,
                schema,
                served.reader.max_rows,
            )
            table, warnings = await context.in_child("predict", read)
        ids = None
        if options.id_column is not None:
            table, ids = await service.offload.in_thread("small", partial(split_ids, table))
    return table, options.explain, ids, warnings
