"""Reads outcomes from a request, and gives them to the predictions that they belong to."""

import time
from collections.abc import Mapping, Sequence
from math import isnan
from pathlib import Path
from typing import Annotated

from pydantic import AllowInfNan, BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictStr

from app.datasets.in_child import read_file_for_model
from app.datasets.model_reading import reading_of
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from app.monitoring import kept
from app.monitoring.recorder import SAVED_EVERYWHERE_SECONDS, Recorder
from app.registry.database import Database
from app.registry.records import Json
from app.serving.ids import RowId
from app.serving.respelling import number_markers
from models.core.data.labels import Label
from models.core.data.table import Feature
from models.core.messages import shown
from models.core.problems import Location, Notice, Problem
from models.tasks import task_named
from models.tasks.contract import has_target
from models.tasks.regression.task import LARGEST_TARGET

MAX_FILE_ROWS = 1_000_000
_Whole = Annotated[int, Field(strict=True, gt=-(2**63), lt=2**63)]

FoundOutcomes = tuple[dict[str, Label], list[Notice]]
"""Each id's outcome, and the warnings about them."""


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


class OutcomeReader:
    """Reads outcomes as the model's target was read in training. It pickles."""

    def __init__(self, card: Json) -> None:
        self._type, self._classes = task_named(card["task"]).target_type, card["classes"] or []
        reading = reading_of(card.get("reading"), [card["target"]])
        self._reading = reading.of_column(card["target"], renamed="actual")
        self._blanks = set(reading.blanks).difference(self._classes)

    def from_json(self, outcomes: Sequence[Outcome]) -> FoundOutcomes:
        markers, actuals = number_markers(self._reading), list[Label | None]()
        for position, outcome in enumerate(outcomes):
            if isinstance(outcome.actual, str) and outcome.actual.strip() in self._blanks:
                actuals.append(None)
            elif self._type == "number":
                value = _number(outcome.actual, outcome.id, ["outcomes", position, "actual"])
                actuals.append(None if value in markers else value)
            else:
                actuals.append(self._reading.read_label("actual", outcome.actual))
        return _paired([str(outcome.id) for outcome in outcomes], actuals, [])

    def from_file(self, path: Path, options: ReadOptions, limits: Limits) -> FoundOutcomes:
        """The columns `id` and `actual`. It runs in a child process."""
        schema = ModelSchema(
            [Feature("id", "text"), Feature("actual", self._type)],
            target=None,
            columns=["id", "actual"],
            categories={"actual": self._classes},
            reading=self._reading,
            id_column="id",
        )
        table, warnings = read_file_for_model(path, options, limits, schema, MAX_FILE_ROWS)
        ids = [key and key.replace("\0", "\ufffd") for key in table.texts[0]]
        actuals: list[Label | None]
        if self._type == "number":
            pairs = zip(ids, table.numbers.ravel().tolist(), strict=True)
            actuals = [None if isnan(value) else _number(value, key) for key, value in pairs]
        else:
            codes, values = table.categories[0]
            actuals = [None if code < 0 else values[code] for code in codes.tolist()]
        return _paired(ids, actuals, warnings)


def _paired(
    ids: Sequence[str | None], actuals: Sequence[Label | None], warnings: list[Notice]
) -> FoundOutcomes:
    """Of two outcomes for one id, the later stands."""
    pairs = [
        (key, actual)
        for key, actual in zip(ids, actuals, strict=True)
        if key is not None and actual is not None
    ]
    if skipped := len(ids) - len(pairs):
        message = f"{skipped:,} rows have no id or no outcome, and are left out."
        warnings = [*warnings, Notice(code="rows_without_target", message=message)]
    return dict(pairs), warnings


def _number(actual: Label, key: object, loc: Location | None = None) -> float:
    try:
        if type(actual) is not bool and abs(value := float(actual)) <= LARGEST_TARGET:
            return value
    except ValueError:
        pass
    message = (
        f"The outcome for the id {shown(key)} is {shown(actual)}, but the model predicts a number. "
        f"Send one between {-LARGEST_TARGET:g} and {LARGEST_TARGET:g}."
    )
    raise Problem("invalid_value", message, loc)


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
