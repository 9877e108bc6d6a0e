"""The FastAPI application and its docs page, which needs no internet."""

from collections.abc import Sequence
from functools import cache
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Any

import orjson
from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, TypeAdapter
from starlette.routing import Route
from starlette.types import Lifespan

from app import VERSION
from app.api.http.access import DOCS_FILES
from app.api.http.problems import MEDIA_TYPE, ProblemRead
from app.api.http.replies import BytesResponse
from app.api.openapi.docs_page import docs_page
from app.api.openapi.examples import MODEL
from app.api.schemas import PredictRequest
from app.monitoring.outcomes import OutcomesCreate
from app.serving.tensors import InferenceRequest
from models.core.contract import Json

_DESCRIPTION = f"""
Send a table or texts; get an evaluated, versioned endpoint that explains its answers.

The examples work as they stand when each is tried once, from the top down. They train models of
their own, whose names begin with `{MODEL}`. Only the import needs a file from you: the one that
you downloaded just before. Once the service has a key, enter it under **Authorize**.
"""
_SCHEMAS = "#/components/schemas/"

PROBLEM_RESPONSE = {
    "description": "A problem, with its cause and remedy.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": f"{_SCHEMAS}ProblemRead"}}},
}
_PROTOCOL_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}}
_PROTOCOL_RESPONSE = {
    "description": "An error.",
    "content": {"application/json": {"schema": _PROTOCOL_ERROR}},
}


def schema_reference(name: str) -> Json:
    return {"$ref": _SCHEMAS + name}


def named_schemas(*kinds: Any) -> Json:
    """The `components` entries for these types and all that they refer to."""
    adapters = [(kind, "serialization", TypeAdapter(kind)) for kind in kinds]
    found = TypeAdapter.json_schemas(adapters, ref_template=_SCHEMAS + "{model}")[1]  # type: ignore[arg-type]
    return dict(found["$defs"])


def servers(root_path: str) -> Json:
    """The part of a spec that puts a prefix before its paths."""
    return {"servers": [{"url": root_path}]} if root_path else {}


def documented_app(
    routers: Sequence[APIRouter], lifespan: Lifespan[FastAPI], root_path: str
) -> FastAPI:
    app = FastAPIOffline(
        title="Tellwhy",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # `RequestMiddleware` does, in a way that suits a proxy.
        static_url=DOCS_FILES,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_route(
        "/docs", lambda _: docs_page(app.title, root_path + DOCS_FILES), include_in_schema=False
    )
    for router in routers:
        app.include_router(router)
    spec = cache(lambda: orjson.dumps(_spec(app, routers) | servers(root_path)))
    # Ahead of FastAPI's own route, which would build the spec on the event loop.
    app.router.routes.insert(
        0, Route("/openapi.json", lambda _: BytesResponse(spec()), include_in_schema=False)
    )
    return app


def _spec(app: FastAPI, routers: Sequence[APIRouter]) -> Json:
    tags = dict.fromkeys(tag for router in routers for tag in router.tags)
    spec = get_openapi(
        title=app.title,
        version=VERSION,
        description=_DESCRIPTION,
        routes=app.routes,
        tags=[{"name": tag} for tag in tags],
    )
    schemas = spec["components"]["schemas"]
    # These bodies are read by the routes themselves, so FastAPI does not know of them.
    schemas |= named_schemas(ProblemRead, PredictRequest, InferenceRequest, OutcomesCreate)
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    for path, operations in spec["paths"].items():
        problem = _PROTOCOL_RESPONSE if path.startswith("/v2") else PROBLEM_RESPONSE
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= {"4XX": problem, "5XX": problem}
    spec["paths"] = {path: spec["paths"][path] for path in _paths_in_order(routers)}
    return spec


def _paths_in_order(routers: Sequence[APIRouter]) -> list[str]:
    """An order that suits every router, since the page lists routes as the spec lists paths."""
    order: TopologicalSorter[str] = TopologicalSorter()
    for router in routers:
        routes = [r for r in router.routes if isinstance(r, APIRoute) and r.include_in_schema]
        paths = list(dict.fromkeys(route.path_format for route in routes))
        order.add(paths[0])
        for earlier, later in pairwise(paths):
            order.add(later, earlier)
    return list(order.static_order())


def query_parameters(options: type[BaseModel]) -> list[Json]:
    """For a route that reads these options from its query by itself."""
    return [
        {
            "name": name,
            "in": "query",
            "description": schema.get("description", ""),
            "schema": schema,
        }
        for name, schema in options.model_json_schema()["properties"].items()
    ]
