"""Reads outcomes from a request, and gives them to the predictions that they belong to."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AllowInfNan, BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictStr

from app.datasets.in_child import read_file_for_model
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from app.monitoring import kept
from app.monitoring.recorder import SAVED_EVERYWHERE_SECONDS, Recorder
from app.registry.database import Database
from app.registry.records import Json
from app.serving.ids import RowId
from models.core.data.labels import Label
from models.core.data.table import Feature
from models.core.messages import shown
from models.core.problems import Location, Notice, Problem
from models.tasks import task_named
from models.tasks.contract import has_target

MAX_FILE_ROWS = 1_000_000
_LARGEST_NUMBER = 1e100
"""That of a regression's target. One outcome beyond it would leave a version with no live score."""
_Whole = Annotated[int, Field(strict=True, gt=-(2**63), lt=2**63)]


class Outcome(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: RowId
    actual: StrictStr | StrictBool | _Whole | Annotated[StrictFloat, AllowInfNan(False)]


class OutcomesCreate(BaseModel):
    model_config = ConfigDict(extra="forbid")

    outcomes: list[Outcome] = Field(min_length=1)


class OutcomesRead(BaseModel):
    recorded: int
    unknown: list[str] = Field(description="The ids that no kept prediction has.")
    warnings: list[Notice]


def check_takes_outcomes(card: Json) -> None:
    if not has_target(task_named(card["task"])):
        raise Problem("missing_target", "Clusters have no right answers, so they take no outcomes.")


def from_json(card: Json, outcomes: Sequence[Outcome]) -> dict[str, Label]:
    """Of two outcomes for one id, the later stands."""
    if task_named(card["task"]).target_type == "number":
        for position, outcome in enumerate(outcomes):
            outcome.actual = _number(outcome.actual, outcome.id, ["outcomes", position, "actual"])
    return {str(outcome.id): outcome.actual for outcome in outcomes}


def _number(actual: Label, key: object, loc: Location | None = None) -> float:
    try:
        if type(actual) is not bool and abs(value := float(actual)) <= _LARGEST_NUMBER:
            return value
    except ValueError:
        pass
    message = (
        f"The outcome for the id {shown(key)} is {shown(actual)}, but the model predicts a number. "
        f"Send one between {-_LARGEST_NUMBER:g} and {_LARGEST_NUMBER:g}."
    )
    raise Problem("invalid_value", message, loc)


def from_file(
    card: Json, path: Path, options: ReadOptions, limits: Limits
) -> tuple[dict[str, Label], list[Notice]]:
    """The columns `id` and `actual`. It runs in a child process."""
    features = [Feature("id", "text"), Feature("actual", task_named(card["task"]).target_type)]
    schema = ModelSchema(features, None, ["id", "actual"], {"actual": card["classes"] or []})
    table, warnings = read_file_for_model(path, options, limits, schema, MAX_FILE_ROWS)
    actuals: list[Any] = [
        None if value != value else value for value in table.numbers.ravel().tolist()
    ]
    for codes, values in table.categories:
        actuals = [None if code < 0 else values[code] for code in codes.tolist()]
    pairs = [pair for pair in zip(table.texts[0], actuals, strict=True) if None not in pair]
    if not table.categories:
        pairs = [(key, _number(actual, key)) for key, actual in pairs]
    if skipped := len(table) - len(pairs):
        message = f"{skipped:,} rows have no id or no outcome, and are left out."
        warnings.append(Notice(code="rows_without_target", message=message))
    return {str(key).replace("\0", "\ufffd"): actual for key, actual in pairs}, warnings


def record(
    database: Database, recorder: Recorder, name: str, outcomes: Mapping[str, Label]
) -> list[str]:
    """Returns the unknown ids, once the others' outcomes are committed."""
    saved_everywhere = time.monotonic() + SAVED_EVERYWHERE_SECONDS
    recorder.save(with_counts=False)
    unknown = kept.record_outcomes(database, name, outcomes)
    if unknown:
        # Another replica may not yet have saved a prediction that it has just made.
        time.sleep(max(saved_everywhere - time.monotonic(), 0))
        unknown = kept.record_outcomes(database, name, {key: outcomes[key] for key in unknown})
    return unknown
