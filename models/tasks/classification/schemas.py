"""The JSON of a classifier's evaluation. A figure that the rows do not define is null."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from models.core.data.labels import Label
from models.tasks.uncertainty import Interval


class Baseline(TypedDict):
    """Always guessing the commonest class among the tested rows."""

    label: Label
    accuracy: float


class ClassScores(TypedDict):
    label: Label
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None


class ConfusionMatrix(TypedDict):
    """`counts[i][j]` rows of `labels[i]` were predicted as `labels[j]`."""

    labels: list[Label]
    counts: list[list[int]]


class RocCurve(TypedDict):
    """One class against the rest, thinned for drawing."""

    label: Label
    false_positive_rates: list[float]
    true_positive_rates: list[float]


class CalibrationRange(TypedDict):
    """The rows whose probability lay in one range: its mean, and the share that came true."""

    low: float
    high: float
    rows: int
    predicted: float
    observed: float


class Threshold(TypedDict):
    """What comes of flagging the rows whose probability is at least `threshold`."""

    threshold: float
    precision: float | None
    recall: float | None
    flagged: float


class ClassifierEvaluation(TypedDict):
    """Scores on `rows` rows that the scored model did not learn from."""

    method: Literal["cross_validation", "holdout", "dataset"]
    dataset: str | None
    folds: int | None
    group_by: str | None
    time_by: str | None
    rows: int
    accuracy: float
    accuracy_interval: Interval
    error_rate: float
    balanced_accuracy: float
    macro_f1: float
    log_loss: float
    roc_auc: float | None
    baseline: Baseline
    per_class: list[ClassScores]
    confusion_matrix: ConfusionMatrix
    roc_curves: list[RocCurve]
    # Evaluations stored by version 0.1.0 lack the rest.
    average_precision: NotRequired[float]
    shuffled: NotRequired[float]
    selection_bias: NotRequired[dict[str, float]]
    positive_class: NotRequired[Label | None]
    calibration_error: NotRequired[float]
    calibration: NotRequired[list[CalibrationRange]]
    thresholds: NotRequired[list[Threshold]]
