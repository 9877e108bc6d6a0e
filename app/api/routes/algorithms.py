"""Each algorithm's typed job and predict routes, made from its entry in the registry."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from pydantic import BeforeValidator, Field, create_model

from app.api import predicting
from app.api.http.bodies import JsonRoute
from app.api.http.context import CurrentContext, needs
from app.api.openapi import examples
from app.api.parameters import ref_parameter
from app.api.routes.predictions import add_predict_route
from app.api.schemas import JobRead, any_prediction_of, class_prefix, predictions_schema
from app.api.submitting import JOB_RESPONSES, CurrentSubmission
from app.training.requests import SupervisedCreate, TrainingCreate
from models import algorithm_named
from models.core.contract import ClassifierParams
from models.evaluation.spec import auto_candidates, candidates
from models.tasks import task_named
from models.tasks.contract import has_target

_SUPERVISED_EXAMPLE = {"model": examples.MODEL, "target": "fruit", "rows": examples.ROWS}
_UNSUPERVISED_EXAMPLE = {
    "model": examples.CLUSTER_MODEL,
    "features": list(examples.QUESTION),
    "rows": examples.ROWS,
}


def _examples(example: dict[str, Any]) -> Any:
    stored = {key: value for key, value in example.items() if key != "rows"} | {"dataset": "latest"}
    return Body(
        openapi_examples={
            "rows": {"summary": "Rows in the request", "value": example},
            "dataset": {"summary": "An uploaded dataset", "value": stored},
        }
    )


def _documented_as(schema: type) -> BeforeValidator:
    return BeforeValidator(lambda value: value, json_schema_input_type=schema)


def algorithm_router(name: str) -> APIRouter:
    algorithm, prefix = algorithm_named(name), class_prefix(name)
    supervised = has_target(task_named(algorithm.tasks[0]))
    example = _SUPERVISED_EXAMPLE if supervised else _UNSUPERVISED_EXAMPLE
    if "rules" in algorithm.exports:
        example = example | {"model": examples.TREE_MODEL}
    router = APIRouter(tags=[algorithm.title], route_class=JsonRoute)
    request_schema = create_model(
        f"{prefix}JobCreate",
        __base__=SupervisedCreate if supervised else TrainingCreate,
        # `candidates` validates these together with the grid.
        params=(Annotated[dict[str, Any], _documented_as(algorithm.params)], {}),
        grid=(
            dict[str, list[Any]],
            Field({}, description="Values to try for parameters; the best combination is kept."),
        ),
    )

    @router.post(
        f"/v1/{name}/jobs",
        name=f"train_{name.replace('-', '_')}",
        summary="Train",
        dependencies=needs("train"),
        responses=JOB_RESPONSES,
    )
    async def train(
        body: Annotated[request_schema, _examples(example)],
        submission: CurrentSubmission,
    ) -> JobRead:
        """Starts a job that trains a version with this algorithm."""
        asked: Any = body
        return await submission.train(asked, candidates(name, asked.params, asked.grid))

    async def predict(
        context: CurrentContext, ref: Annotated[str, ref_parameter(f"{example['model']}@latest")]
    ) -> Response:
        """Predicts with a reply that is typed for this algorithm."""
        return await predicting.predict(context, ref, name)

    reply = predictions_schema(f"{prefix}Predictions", any_prediction_of(name))
    path = f"/v1/{name}/models/{{ref}}/predict"
    add_predict_route(router, path, predict, f"predict_{name.replace('-', '_')}", reply)
    return router


class AutoJobCreate(SupervisedCreate):
    params: ClassifierParams = ClassifierParams()


auto_router = APIRouter(tags=["Auto"], route_class=JsonRoute, dependencies=needs("train"))


@auto_router.post(
    "/v1/auto/jobs",
    # Clients that were generated from the spec of 0.1.0 call it by this name.
    name="train_the_best_classifier",
    summary="Train the best model",
    responses=JOB_RESPONSES,
)
async def train_the_best_model(
    body: Annotated[AutoJobCreate, _examples(_SUPERVISED_EXAMPLE)], submission: CurrentSubmission
) -> JobRead:
    """Starts a job that compares the algorithms on the same folds, and keeps the best.

    It trains a classifier or a regression, as `task` or else the target decides.
    """
    params = body.params.model_dump(exclude_unset=True)
    return await submission.train(body, auto_candidates(params))
