"""What a model has learnt: its structure, pictures and report."""

from functools import partial, reduce
from operator import or_
from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from app.api.http.context import CurrentContext, CurrentService, needs
from app.api.http.replies import (
    NO_SCRIPT_HEADERS,
    PICTURE_RESPONSES,
    BytesResponse,
    picture_response,
)
from app.api.openapi.examples import MODEL
from app.api.parameters import Ref, path_parameter, ref_parameter
from app.errors import NotFound
from app.reports.in_child import model_picture, model_report
from app.reports.kinds import DEFAULT_TREE_DEPTH, MAX_TREE_DEPTH, Picture, PictureFormat
from models import ALGORITHMS, algorithm_named

TreeRef = Annotated[str, ref_parameter(f"{MODEL}@2")]

router = APIRouter(tags=["Insights"], dependencies=needs("train"))


@router.get(
    "/v1/models/{ref}/structure",
    response_model=reduce(or_, (algorithm_named(name).structure for name in ALGORITHMS)),
)
async def get_structure(context: CurrentContext, ref: Ref) -> Response:
    model = (await context.model(ref)).model
    body = await context.service.offload.in_thread(lambda: orjson.dumps(model.structure()))
    return BytesResponse(body)


@router.get("/v1/models/{ref}/structure/{format}", response_class=PlainTextResponse)
async def get_structure_as_text(
    context: CurrentContext,
    ref: TreeRef,
    format: Annotated[str, path_parameter("For a tree, `rules` or `dot`.", "rules")],
) -> Response:
    served = await context.model(ref)
    exports = served.saved.algorithm.exports
    if format not in exports:
        offered = f"It has {' and '.join(exports)}." if exports else "Use /structure."
        raise NotFound("no_such_format", f"This model has no such text form. {offered}")
    text = await context.service.offload.in_thread(partial(exports[format], served.model))
    return PlainTextResponse(text, headers=NO_SCRIPT_HEADERS)


@router.get(
    "/v1/models/{ref}/pictures/{picture}", response_class=Response, responses=PICTURE_RESPONSES
)
async def draw_picture(
    service: CurrentService,
    ref: TreeRef,
    picture: Annotated[Picture, path_parameter("Which picture.", "tree")],
    format: PictureFormat = "svg",
    depth: Annotated[
        int, Query(ge=1, le=MAX_TREE_DEPTH, description="How much of a tree to draw.")
    ] = DEFAULT_TREE_DEPTH,
) -> Response:
    stored = await service.alias_cache.locate(ref)
    draw = partial(model_picture, service.database, stored, picture, format, depth)
    return picture_response(await service.offload.browse(draw), format)


@router.get("/v1/models/{ref}/report", response_class=HTMLResponse)
async def get_report(service: CurrentService, ref: Ref) -> Response:
    """One self-contained page that a non-specialist can read."""
    render = partial(model_report, service.database, await service.alias_cache.locate(ref))
    return HTMLResponse(await service.offload.browse(render), headers=NO_SCRIPT_HEADERS)
