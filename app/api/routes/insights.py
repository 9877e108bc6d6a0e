"""What a model has learnt: its structure, pictures, report and exports."""

from collections.abc import Callable
from functools import partial, reduce
from operator import or_
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import StringConstraints

from app.api.http.context import CurrentContext, RequestContext, needs
from app.api.http.replies import (
    PICTURE_RESPONSES,
    PacedResponse,
    inert_response,
    picture_response,
)
from app.api.openapi.examples import TREE_MODEL
from app.api.parameters import Ref, path_parameter, ref_parameter
from app.reports.in_child import model_as_text, model_picture, model_report, model_structure
from app.reports.kinds import DEFAULT_TREE_DEPTH, MAX_TREE_DEPTH, Picture, PictureFormat
from app.serving.in_child import model_as_onnx, model_as_sql
from models import ALGORITHMS, algorithm_named
from models.core.problems import Problem
from models.export.sql.dialects import DialectName

TreeRef = Annotated[str, ref_parameter(TREE_MODEL)]
SqlName = Annotated[str, StringConstraints(min_length=1, max_length=1000)]

router = APIRouter(tags=["Insights"], dependencies=needs("train"))


async def _rendered(
    context: RequestContext, ref: str, render: Callable[..., bytes], *arguments: object
) -> bytes:
    stored = await context.service.alias_cache.locate(ref)
    return await context.browse(partial(render, context.service.database, stored, *arguments))


@router.get(
    "/v1/models/{ref}/structure",
    response_model=reduce(or_, (algorithm_named(name).structure for name in ALGORITHMS)),
)
async def get_structure(context: CurrentContext, ref: Ref) -> Response:
    """Shows what the model learnt, as JSON."""
    return PacedResponse([await _rendered(context, ref, model_structure)])


@router.get("/v1/models/{ref}/structure/{format}", response_class=PlainTextResponse)
async def get_structure_as_text(
    context: CurrentContext,
    ref: TreeRef,
    format: Annotated[str, path_parameter("For a tree, `rules` or `dot`.", "rules")],
) -> Response:
    """Shows a tree as `rules`, or as `dot` for Graphviz."""
    text = await _rendered(context, ref, model_as_text, format)
    return inert_response(text, "text/plain; charset=utf-8")


@router.get(
    "/v1/models/{ref}/pictures/{picture}", response_class=Response, responses=PICTURE_RESPONSES
)
async def draw_picture(
    context: CurrentContext,
    ref: TreeRef,
    picture: Annotated[Picture, path_parameter("Which picture.", "tree")],
    format: PictureFormat = "svg",
    depth: Annotated[
        int, Query(ge=1, le=MAX_TREE_DEPTH, description="How much of a tree to draw.")
    ] = DEFAULT_TREE_DEPTH,
) -> Response:
    """Draws one of the model's pictures."""
    drawn = await _rendered(context, ref, model_picture, picture, format, depth)
    return picture_response(drawn, format)


@router.get("/v1/models/{ref}/report", response_class=HTMLResponse)
async def get_report(context: CurrentContext, ref: Ref) -> Response:
    """Gives the model's report, as one page that a non-specialist can read."""
    return inert_response(await _rendered(context, ref, model_report), "text/html; charset=utf-8")


@router.get(
    "/v1/models/{ref}/export",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}, "application/octet-stream": {}}}},
)
async def export_model(
    context: CurrentContext,
    ref: TreeRef,
    format: Literal["sql", "onnx"] = "sql",
    dialect: Annotated[
        DialectName | None, Query(description="For SQL; `sqlite` by default.")
    ] = None,
    table: Annotated[
        SqlName | None, Query(description="For SQL, the table to score; `input` by default.")
    ] = None,
    schema: Annotated[SqlName | None, Query(description="For SQL, that table's schema.")] = None,
) -> Response:
    """Exports the model as SQL or as ONNX.

    The SQL is one `SELECT` that adds the model's answers to a table's columns.
    """
    if format == "sql":
        names = [name for name in (schema, table or "input") if name]
        text = await _rendered(context, ref, model_as_sql, dialect or "sqlite", names)
        return inert_response(text, "text/plain; charset=utf-8")
    for option, value in {"dialect": dialect, "table": table, "schema": schema}.items():
        if value:
            message = f"{option} is for format=sql. Leave it out of an ONNX export."
            raise Problem("invalid_request", message, ["query", option])
    return inert_response(await _rendered(context, ref, model_as_onnx), "application/octet-stream")
