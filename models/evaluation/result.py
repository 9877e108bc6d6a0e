"""The JSON of an evaluation. A figure that the rows do not define is null."""

from typing import Any, Literal

from typing_extensions import TypedDict

from models.core.assessment import Assessment
from models.core.data.labels import Label

ScoredBy = Literal["cross_validation", "holdout", "dataset"]


class Interval(TypedDict):
    """A 95% Wilson interval."""

    low: float
    high: float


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


class ClassifierEvaluation(TypedDict):
    """Scores on `rows` rows that the scored model did not learn from."""

    method: ScoredBy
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


class ClusterEvaluation(Assessment):
    """On the model's own training rows, or on a dataset."""

    method: Literal["training", "dataset"]
    dataset: str | None
    rows: int


Evaluation = ClassifierEvaluation | ClusterEvaluation


class LeaderboardEntry(TypedDict):
    """One candidate; the best comes first.

    `score` is the value of `metric` that it was ranked by. Being picked flatters the winner's
    score, so quote the evaluation instead. A candidate that could not be scored has an `error`.
    """

    rank: int
    algorithm: str
    params: dict[str, Any]
    metric: str
    score: float | None
    accuracy: float | None
    error: str | None
