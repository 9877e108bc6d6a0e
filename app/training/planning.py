"""Turns a request into a job, refusing at once all that can be known to be wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from app.datasets.description import Description
from app.datasets.model_schema import ModelSchema
from app.errors import NotFound
from app.monitoring.kept import has_outcomes, no_outcomes
from app.registry.aliases import aliased_version
from app.registry.lookup import by_id, datasets_in_words
from app.registry.records import DatasetRecord, JobKind, JobRecord, VersionRecord
from app.registry.refs import LIVE, resolve
from app.training.columns import ColumnSelector
from app.training.live.inheritance import inherited_reading, inherited_types
from app.training.requests import DatasetJobCreate, EvaluationCreate, TrainingCreate
from app.training.specs import JobSpec, TrainingSpec
from app.training.splitting import split_candidates
from app.training.targets import choose_task
from models import algorithm_named
from models.core.data.table import Feature
from models.core.problems import Location, Notice, Problem
from models.evaluation.spec import Candidate, Plan


def named_dataset(session: Session, dataset_id: str, loc: Location) -> DatasetRecord:
    """The dataset that a request's body names. Its absence is a 422, where a path's is a 404."""
    try:
        return by_id(session, DatasetRecord, dataset_id)
    except NotFound as absence:
        raise Problem(absence.code, absence.message, loc) from None


def check_has_outcomes(session: Session, name: str, target: str | None, loc: Location) -> None:
    if target is None:
        raise Problem("missing_target", "Clusters have no right answers, so no outcomes.", loc)
    if not has_outcomes(session, name):
        raise no_outcomes(name, loc)


@contextmanager
def _naming_datasets(
    session: Session, dataset_id: str | None, test_id: str | None = None
) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        problem.message += datasets_in_words(session, dataset_id, test_id)
        raise


def training_job(
    session: Session, request: TrainingCreate, candidates: list[Candidate], dataset: DatasetRecord
) -> JobRecord:
    with _naming_datasets(session, request.dataset, request.evaluation.dataset):
        return _training_job(session, request, candidates, dataset)


def _training_job(
    session: Session, request: TrainingCreate, candidates: list[Candidate], dataset: DatasetRecord
) -> JobRecord:
    description = Description.model_validate(dataset.description)
    names = [column.name for column in description.columns]
    (target, asked_task, objective), spec = request.aim(), request.evaluation
    live = aliased_version(session, request.model, LIVE)
    types = inherited_types(live.card, description) if live else {}
    types = {name: kind for name, kind in types.items() if name != target}
    columns = ColumnSelector(description, types | request.types)
    algorithm = candidates[0].algorithm if len({c.algorithm for c in candidates}) == 1 else "auto"
    served = [task for c in candidates for task in algorithm_named(c.algorithm).tasks]
    task, task_warnings = served[0], list[Notice]()
    if target is not None:
        column = columns.named(target, ["target"])
        task, task_warnings = choose_task(
            description, column, asked_task, request.types.get(target), served
        )
        candidates = [c for c in candidates if task in algorithm_named(c.algorithm).tasks]
    for position, name in enumerate(request.exclude):
        columns.named(name, ["exclude", position])
    if spec.group_by is not None:
        columns.named(spec.group_by, ["evaluation", "group_by"])
    time = None if spec.time_by is None else columns.time(spec.time_by)
    # A date that orders the rows still tells its hour and its weekday.
    excluded = {
        *request.exclude,
        spec.group_by,
        None if time and time.type == "date" else spec.time_by,
    }
    features, warnings = columns.features(request.features, target, excluded)
    warnings = [*task_warnings, *warnings]
    features = _in_order_of(live, features)
    if spec.dataset:
        test = named_dataset(session, spec.dataset, ["evaluation", "dataset"])
        schema = ModelSchema(features, target, names)
        schema.match(Description.model_validate(test.description), with_target=True)
        spec = spec.model_copy(update={"dataset": test.id})
    if spec.outcomes:
        check_has_outcomes(session, request.model, target, ["evaluation", "outcomes"])
    plan = Plan(
        candidates=candidates,
        task=task,
        evaluation=spec,
        seed=request.seed,
        **objective.model_dump(),
    )
    params = request.model_dump(include={"params"}, exclude_unset=True).get("params", {})
    recipe = request.model_dump(mode="json", exclude={"rows", "params"})
    recipe |= {"algorithm": algorithm, "params": params, "dataset": dataset.id}
    recipe["evaluation"]["dataset"] = spec.dataset
    plan.check(description.row_count, features)
    # Rows that the live version accepts must not be refused for a column that it ignores.
    accepted = {*names, *(live.card["ignored"] if live else ())}
    job_spec = TrainingSpec(
        plan=plan,
        recipe=recipe,
        target=target,
        features=features,
        reading=inherited_reading(live.card, description) if live else None,
        time=time,
        split_candidates=split_candidates(description, target, spec),
        keeps_features=request.features is not None,
        ignored=sorted(accepted - {feature.name for feature in features}),
        promote=request.promote,
        force=request.force,
        warnings=warnings,
        time_limit_seconds=request.time_limit_seconds,
    )
    return JobRecord(
        kind="training",
        model=request.model,
        dataset=dataset.id,
        test_dataset=spec.dataset,
        order=job_spec.model_dump(mode="json"),
        warnings=warnings,
    )


def model_job(
    session: Session, kind: JobKind, ref: str, request: DatasetJobCreate | EvaluationCreate
) -> JobRecord:
    """An evaluation or a scoring of a stored version."""
    version = resolve(session, ref)
    card, dataset = version.card, None
    if request.dataset is None:
        check_has_outcomes(session, version.name, card["target"], ["outcomes"])
    else:
        dataset = named_dataset(session, request.dataset, ["dataset"])
        features = [Feature(**feature) for feature in card["features"]]
        schema = ModelSchema(features, card["target"], card["columns"], classes=card["classes"])
        description = Description.model_validate(dataset.description)
        with _naming_datasets(session, dataset.id):
            if kind == "evaluation":
                schema.match(description, with_target=True)
            else:
                schema.check_unlabelled(description)
    return JobRecord(
        kind=kind,
        model=version.name,
        version=version.version,
        dataset=dataset.id if dataset else None,
        order=JobSpec(time_limit_seconds=request.time_limit_seconds).model_dump(),
    )


def _in_order_of(live: VersionRecord | None, features: list[Feature]) -> list[Feature]:
    """Keeps the live version's order, on which callers that send arrays depend."""
    places = {f["name"]: place for place, f in enumerate(live.card["features"])} if live else {}
    return sorted(features, key=lambda feature: places.get(feature.name, len(places)))
