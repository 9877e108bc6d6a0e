"""The candidates in order of their scores."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from models.core.arrays import Floats
from models.core.calibration import Calibration
from models.core.contract import HeldOut, Model, Predictions
from models.core.metrics import Metric
from models.core.problems import Notice
from models.evaluation.result import LeaderboardEntry
from models.evaluation.spec import Candidate


class CandidateResult(NamedTuple):
    """What a candidate's trials came to."""

    candidate: Candidate
    score: float | None = None
    accuracy: float | None = None
    failure: str = ""
    estimates: HeldOut | None = None
    calibration: Calibration | None = None
    importance: Floats | None = None
    model: Model | None = None
    """Its fit on all the rows, if the trials came from that."""
    dropped: bool = False
    """Whether it was tested on the first fold only."""

    def answers(self) -> Predictions:
        """For the held-out rows, as the stored model would give them."""
        assert self.estimates and self.calibration
        return Predictions(*self.calibration.apply(*self.estimates.predictions))


def best_first(results: Sequence[CandidateResult], metric: Metric) -> list[CandidateResult]:
    """The earlier wins a tie, and those without a score come last."""
    return sorted(
        results, key=lambda each: inf if each.score is None else -metric.signed(each.score)
    )


def leaderboard(ranking: Sequence[CandidateResult], metric: Metric) -> list[LeaderboardEntry]:
    return [
        {
            "rank": position,
            "algorithm": result.candidate.algorithm,
            "params": result.candidate.params,
            "metric": metric.name,
            "score": result.score,
            "accuracy": result.accuracy,
            "error": result.failure or None,
            "dropped": result.dropped,
        }
        for position, result in enumerate(ranking, 1)
    ]


def unscored_candidates(board: Sequence[LeaderboardEntry]) -> Iterator[Notice]:
    if errors := [entry["error"] for entry in board if entry["error"]]:
        yield {
            "code": "candidates_unscored",
            "message": f"{len(errors)} of the {len(board)} candidates could not be scored; the "
            f"leaderboard says why. The first: {errors[0]}",
        }
