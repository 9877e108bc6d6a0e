"""What a model has learnt: its structure, pictures and report."""

from collections.abc import Callable
from functools import partial, reduce
from operator import or_
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from app.api.http.context import CurrentContext, RequestContext, needs
from app.api.http.replies import (
    PICTURE_RESPONSES,
    PacedResponse,
    inert_response,
    picture_response,
)
from app.api.openapi.examples import MODEL
from app.api.parameters import Ref, path_parameter, ref_parameter
from app.reports.in_child import model_as_text, model_picture, model_report, model_structure
from app.reports.kinds import DEFAULT_TREE_DEPTH, MAX_TREE_DEPTH, Picture, PictureFormat
from models import ALGORITHMS, algorithm_named

TreeRef = Annotated[str, ref_parameter(f"{MODEL}@2")]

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
    return PacedResponse([await _rendered(context, ref, model_structure)])


@router.get("/v1/models/{ref}/structure/{format}", response_class=PlainTextResponse)
async def get_structure_as_text(
    context: CurrentContext,
    ref: TreeRef,
    format: Annotated[str, path_parameter("For a tree, `rules` or `dot`.", "rules")],
) -> Response:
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
    drawn = await _rendered(context, ref, model_picture, picture, format, depth)
    return picture_response(drawn, format)


@router.get("/v1/models/{ref}/report", response_class=HTMLResponse)
async def get_report(context: CurrentContext, ref: Ref) -> Response:
    """One self-contained page that a non-specialist can read."""
    return inert_response(await _rendered(context, ref, model_report), "text/html; charset=utf-8")
