"""The predict routes."""

from typing import Any

from fastapi import APIRouter, Response

from app.api import predicting
from app.api.http.context import CurrentContext, needs
from app.api.http.middleware import DirectRoute
from app.api.http.uploads import FILE_CONTENT
from app.api.openapi import examples
from app.api.openapi.service_spec import query_parameters, schema_reference
from app.api.parameters import Ref
from app.api.schemas import any_prediction_of, predictions_schema
from models import ALGORITHMS


class PredictRoute(DirectRoute):
    query_options = tuple(predicting.FileOptions.model_fields)


def add_predict_route(
    router: APIRouter, path: str, endpoint: Any, name: str, reply: Any, **example: Any
) -> None:
    """`example` has further fields for the example of its body."""
    json_body = {
        "schema": schema_reference("PredictRequest"),
        "example": {"rows": [examples.QUESTION], "explain": True} | example,
    }
    files = examples.with_example_file(FILE_CONTENT, "new.csv", examples.QUESTION_CSV)
    router.add_api_route(
        path,
        endpoint,
        methods=["POST"],
        name=name,
        summary="Predict",
        description=f"{endpoint.__doc__}\n\n"
        "Takes JSON rows or, as `multipart/form-data`, a file. All options but "
        "`explain` are for a file. With `Accept: text/csv` the reply is CSV.",
        dependencies=needs("predict"),
        response_model=reply,
        responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
        route_class_override=PredictRoute,
        openapi_extra={
            "parameters": query_parameters(predicting.FileOptions),
            "requestBody": {
                "required": True,
                "content": {"application/json": json_body, **files},
            },
        },
    )


async def predict(context: CurrentContext, ref: Ref) -> Response:
    """Predicts JSON rows, or the rows of a file."""
    return await predicting.predict(context, ref)


router = APIRouter(tags=["Predictions"])
add_predict_route(
    router,
    "/v1/models/{ref}/predict",
    predict,
    "predict",
    predictions_schema("Predictions", any_prediction_of(*ALGORITHMS)),
    ids=[examples.ROW_ID],
)
