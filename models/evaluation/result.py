"""The JSON of an evaluation and of a leaderboard."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from models.tasks.classification.schemas import ClassifierEvaluation
from models.tasks.clustering.task import ClusterEvaluation
from models.tasks.regression.schemas import RegressionEvaluation

Evaluation = ClassifierEvaluation | RegressionEvaluation | ClusterEvaluation


class LeaderboardEntry(TypedDict):
    """One candidate; the best comes first.

    `score` is the value of `metric` that it was ranked by. Being picked flatters the winner's
    score, so quote the evaluation instead. A candidate that could not be scored has an `error`.
    One that was `dropped` trailed clearly on the first fold, from which its scores are estimated.
    """

    rank: int
    algorithm: str
    params: dict[str, Any]
    metric: str
    score: float | None
    accuracy: float | None
    error: str | None
    dropped: NotRequired[bool]
