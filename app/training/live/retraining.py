"""Turns a retraining into the training job that repeats the live version's recipe."""

from typing import Any

from pydantic import Field
from sqlalchemy.orm import Session

from app.datasets.description import Description
from app.datasets.model_reading import reading_of
from app.datasets.model_schema import ModelSchema, target_as_feature
from app.errors import Conflict
from app.registry.records import DatasetRecord, JobRecord, Json, VersionRecord
from app.training.planning import check_has_outcomes, named_dataset, training_job
from app.training.requests import (
    NEEDS_TEST_ROWS,
    RetrainingCreate,
    SupervisedCreate,
    TrainingCreate,
)
from app.training.specs import TrainingSpec
from models import algorithm_named
from models.core.data.table import Feature
from models.core.problems import Notice, Problem
from models.evaluation.spec import EvaluationSpec, auto_candidates, candidates
from models.tasks import task_named


class _Unsupervised(TrainingCreate):
    params: dict[str, Any] = Field({})
    grid: dict[str, list[Any]] = Field({})


class _Supervised(SupervisedCreate, _Unsupervised):
    pass


def base_dataset(session: Session, live: VersionRecord, request: RetrainingCreate) -> DatasetRecord:
    """The dataset that is learnt from, before any rows are added."""
    if request.dataset is not None:
        return named_dataset(session, request.dataset, ["dataset"])
    if dataset := session.get(DatasetRecord, live.card["dataset"] or ""):
        return dataset
    raise Conflict(
        "training_data_gone",
        f"The dataset that version {live.version} learnt from has been deleted, or was never in "
        "this service. Upload the data, and name it in `dataset`.",
    )


def added_rows_schema(card: Json, base: DatasetRecord) -> ModelSchema:
    """What rows that are added to `base` must hold."""
    schema = ModelSchema(
        [Feature(**feature) for feature in card["features"]],
        card["target"],
        [column["name"] for column in base.description["columns"]],
        reading=reading_of(card.get("reading"), card["columns"]),
    )
    return target_as_feature(schema, task_named(card["task"]).target_type)


def retraining_job(
    session: Session, live: VersionRecord, request: RetrainingCreate, dataset: DatasetRecord
) -> JobRecord:
    card, warnings = live.card, list[Notice]()
    if not (recipe := card.get("recipe")):
        recipe, warnings = _derived_recipe(card), [_no_recipe(live.version)]
    if request.outcomes:
        check_has_outcomes(session, live.name, card["target"], ["outcomes"])
    # A new export is likely to hold the same events as the outcomes.
    inherits_outcomes = request.outcomes is None and request.dataset is None
    columns = {column.name for column in Description.model_validate(dataset.description).columns}
    types = {name: kind for name, kind in recipe.get("types", {}).items() if name in columns}
    asked = recipe | {
        "model": live.name,
        "dataset": dataset.id,
        "features": [feature["name"] for feature in card["features"]],
        "exclude": [],
        "types": types | {f["name"]: f["type"] for f in card["features"] if f["name"] in types},
        "evaluation": _evaluation(session, recipe, request, card, columns),
        "promote": request.promote,
        "force": request.force,
        "time_limit_seconds": request.time_limit_seconds or recipe.get("time_limit_seconds"),
    }
    kind: type[_Unsupervised] = _Unsupervised
    if card["target"] is not None:
        kind, asked = _Supervised, asked | {"target": card["target"], "task": card["task"]}
    repeated = kind.model_validate({k: v for k, v in asked.items() if k in kind.model_fields})
    if (algorithm := recipe["algorithm"]) == "auto":
        found = auto_candidates(repeated.params)
    else:
        found = candidates(algorithm, repeated.params, repeated.grid)
    job = training_job(session, repeated, found, dataset)
    spec = TrainingSpec.model_validate(job.order)
    spec.outcomes = bool(card.get("outcomes") if inherits_outcomes else request.outcomes)
    spec.warnings = job.warnings = warnings + spec.warnings
    job.order = spec.model_dump(mode="json")
    return job


def _evaluation(
    session: Session, recipe: Json, request: RetrainingCreate, card: Json, columns: set[str]
) -> EvaluationSpec:
    spec = request.evaluation or EvaluationSpec.model_validate(recipe.get("evaluation", {}))
    if not request.evaluation and spec.dataset and not session.get(DatasetRecord, spec.dataset):
        raise Conflict(
            "training_data_gone",
            "The dataset that the recipe tests on has been deleted, or was never in this service. "
            'Name another in `evaluation`, or send "evaluation": {} for the default.',
        )
    if spec.outcomes and not request.evaluation:
        # They served one comparison. New data may hold the same rows, or none may be left.
        spec = EvaluationSpec(group_by=spec.group_by, time_by=spec.time_by)
    if request.promote != "if_better" or spec.asked_method == "dataset":
        return spec
    if request.evaluation or card["target"] is None:
        raise Problem("invalid_evaluation", f"{NEEDS_TEST_ROWS}.", ["evaluation"])
    if spec.group_by or spec.time_by:
        return EvaluationSpec(outcomes=True, group_by=spec.group_by, time_by=spec.time_by)
    # A job with test rows chooses no split, and on shuffled rows its intervals would be too narrow.
    tested = card["evaluation"] or {}
    chosen = {key: tested[key] for key in ("group_by", "time_by") if tested.get(key) in columns}
    return EvaluationSpec(outcomes=True, **chosen)


def _derived_recipe(card: Json) -> Json:
    known = algorithm_named(card["algorithm"]).params.model_fields
    params = {name: value for name, value in card["params"].items() if name in known}
    return {"algorithm": card["algorithm"], "params": params}


def _no_recipe(version: int) -> Notice:
    return Notice(
        code="no_recipe",
        message=f"Version {version} was trained before versions stored their recipe. Its "
        "algorithm, features and final parameters are used; its search, metric, seed and way of "
        "evaluating are not known.",
    )
