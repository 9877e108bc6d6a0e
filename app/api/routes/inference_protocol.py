"""The Open Inference Protocol, as KServe, MLServer and Triton clients speak it."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Response

from app import VERSION
from app.api.answering import answer
from app.api.http.bodies import limit_body
from app.api.http.context import CurrentContext, needs
from app.api.http.middleware import DirectRoute
from app.api.inference import InferenceReply, read_inference, stated_json_size
from app.api.openapi import examples
from app.api.openapi.service_spec import schema_reference
from app.api.parameters import Name, Ref, path_parameter
from app.api.predicting import parsed_body
from app.api.routes import health
from app.registry.refs import NAME_PATTERN
from app.serving.tensors import describe_tensors
from models.core.contract import Json

router = APIRouter(tags=["Open Inference Protocol"])

Version = Annotated[str, path_parameter("A number or an alias.", "1", pattern=f"^{NAME_PATTERN}$")]

_EXAMPLE = {
    "inputs": [
        {
            "name": name,
            "shape": [1],
            "datatype": "BYTES" if isinstance(value, str) else "FP64",
            "data": [value],
        }
        for name, value in examples.QUESTION.items()
    ]
}
_BODY = {"application/json": {"schema": schema_reference("InferenceRequest"), "example": _EXAMPLE}}

_get = partial(router.get, dependencies=needs("predict"))

router.add_api_route("/v2/health/live", health.check_liveness, name="server_live")
router.add_api_route("/v2/health/ready", health.check_readiness, name="server_ready")


@_get("/v2")
@_get("/v2/", include_in_schema=False)
async def server_metadata() -> Json:
    """Gives the server's name, version and extensions."""
    return {"name": "tellwhy", "version": VERSION, "extensions": ["binary_tensor_data"]}


@_get("/v2/models/{ref}")
async def model_metadata(context: CurrentContext, ref: Ref) -> Json:
    """Describes a model's input and output tensors."""
    served = await context.model(ref)
    return {
        "name": served.stored.name,
        "versions": context.service.alias_cache.versions_of(served.stored.name),
        "platform": f"tellwhy_{served.saved.algorithm.name}",
        **describe_tensors(served),
    }


@_get("/v2/models/{ref}/ready")
async def model_ready(context: CurrentContext, ref: Ref) -> Json:
    """Says whether a model is ready to predict."""
    return {"name": (await context.model(ref)).stored.name, "ready": True}


async def infer(context: CurrentContext, ref: Ref) -> Response:
    """Predicts from tensors.

    Send one `[rows, features]` tensor, or one tensor for each feature, as JSON or binary.
    """
    served = await context.model(ref)
    size = limit_body(context, "max_predict_bytes")
    json_size = stated_json_size(context.headers)
    read = partial(read_inference, served.reader, json_size)
    # Binary numbers are only copied, which takes less time than handing them to a thread.
    slow_bytes = json_size if served.reader.takes_only_numbers else None
    asked, table = await parsed_body(context, size, read, slow_bytes)
    return await answer(context, table, InferenceReply(served, asked))


@_get("/v2/models/{name}/versions/{version}")
async def version_metadata(context: CurrentContext, name: Name, version: Version) -> Json:
    """Describes one version's input and output tensors."""
    return await model_metadata(context, f"{name}@{version}")


@_get("/v2/models/{name}/versions/{version}/ready")
async def version_ready(context: CurrentContext, name: Name, version: Version) -> Json:
    """Says whether one version is ready to predict."""
    return await model_ready(context, f"{name}@{version}")


async def infer_with_version(context: CurrentContext, name: Name, version: Version) -> Response:
    """Predicts from tensors with one version."""
    return await infer(context, f"{name}@{version}")


def _add_infer_route(path: str, endpoint: Any) -> None:
    router.add_api_route(
        path,
        endpoint,
        methods=["POST"],
        dependencies=needs("predict"),
        responses={200: {"content": {"application/octet-stream": {}}}},
        route_class_override=DirectRoute,
        openapi_extra={"requestBody": {"required": True, "content": _BODY}},
    )


_add_infer_route("/v2/models/{ref}/infer", infer)
_add_infer_route("/v2/models/{name}/versions/{version}/infer", infer_with_version)
