"""The JSON of a regression's evaluation."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from models.tasks.uncertainty import Interval


class PredictionInterval(TypedDict):
    low: float
    high: float


class MeanBaseline(TypedDict):
    """Always guessing the mean of the tested rows."""

    value: float
    rmse: float
    mae: float


class SizeRange(TypedDict):
    """The rows whose prediction lay from `low` to `high`. `bias` is how far too high it was."""

    low: float
    high: float
    rows: int
    bias: float
    mae: float
    interval_coverage: float


class PredictedAndActual(TypedDict):
    """A sample of the tested rows, for drawing."""

    predicted: list[float]
    actual: list[float]


class RegressionEvaluation(TypedDict):
    """Scores on `rows` rows that the scored model did not learn from."""

    method: Literal["cross_validation", "holdout", "dataset"]
    dataset: str | None
    folds: int | None
    group_by: str | None
    time_by: str | None
    rows: int
    rmse: float
    rmse_interval: NotRequired[Interval]
    mae: float
    r2: float
    selection_bias: dict[str, float]
    baseline: MeanBaseline
    interval_coverage: float
    interval_width: float
    errors_by_size: list[SizeRange]
    sample: PredictedAndActual
    shuffled: NotRequired[float]
