"""The last step of every prediction: from an algorithm's estimates to the answer that is given.

A job fits it on held-out rows (see `models/tasks`), and the model file's header stores it.
"""

from functools import cached_property
from math import exp, log
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks

LEAST_PROBABILITY = 1e-300
_GREATEST_PROBABILITY = 1 - 2.0**-53
_CHUNK_CELLS = 1 << 16
_ROUNDING = 1e-9

_Bounded = Annotated[float, Field(ge=-1e6, le=1e6)]
_Share = Annotated[float, Field(ge=0, le=1e6)]


class Calibration(BaseModel):
    """Leaves the estimates as they are."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def apply(self, labels: Codes, scores: Floats) -> tuple[Codes, Floats]:
        return labels, scores

    def suits(self, class_count: int) -> bool:
        return True


class ClassCalibration(Calibration):
    """Bias-corrected temperature scaling, and then the decision.

    Class c's probability is in proportion to exp(scale * ln(estimate + smoothing[c]) + offsets[c]).
    Log odds beyond `max_log_odds` are then drawn in, to less than 1 beyond it.
    The label is the class with the highest cost * probability.
    """

    scale: float = Field(default=1.0, gt=0, le=1e3)
    smoothing: list[_Share] = []
    offsets: list[_Bounded] = []
    """Both are empty where the algorithm's own probabilities stand."""
    max_log_odds: float | None = Field(default=None, ge=1, le=1e6)
    """Between the most probable class and any other. It applies only with `offsets`."""
    costs: list[Annotated[float, Field(gt=0)]] = []
    """Empty where every class costs 1."""

    def suits(self, class_count: int) -> bool:
        lengths = {len(self.offsets), len(self.costs)}
        return len(self.smoothing) == len(self.offsets) and lengths <= {0, class_count}

    @cached_property
    def _arguments(self) -> tuple[float, float, Floats, Floats, Floats]:
        smoothing, offsets, costs = map(np.array, (self.smoothing, self.offsets, self.costs))
        return self.scale, self.max_log_odds or np.inf, smoothing, offsets, costs

    def apply(self, labels: Codes, scores: Floats) -> tuple[Codes, Floats]:
        if not self.offsets and not self.costs:
            return labels, scores
        labels, scores = np.empty(len(scores), np.int32), np.array(scores, order="C")

        def decide(start: int, end: int) -> None:
            _calibrate_and_decide(*self._arguments, labels, scores, start, end)

        map_chunks(decide, len(labels), 1 + _CHUNK_CELLS // scores.shape[1])
        return labels, scores

    def within_bound(
        self, bases: Floats, evidence: Floats, first: Floats, second: Floats
    ) -> tuple[Floats, Floats]:
        """For explanations in which `bases` + `evidence` were the log odds before their bound.

        Returns each row's base and a factor for its evidence, with which they add up to the log
        odds of the probability `first` over `second`. Both shrink alike.
        """
        if self.max_log_odds is None:
            return bases, np.ones(len(bases))
        unbounded, bounded = bases + evidence, np.log(first / second)
        is_bounded = np.abs(unbounded - bounded) > _ROUNDING
        ratios = bounded / np.where(unbounded, unbounded, np.inf)
        factors = np.where(is_bounded, ratios.clip(0, 1), 1)
        return np.where(is_bounded, bounded - factors * evidence, bases), factors


@inlined_kernel
def _bounded_gap(gap: float, limit: float) -> float:
    """`gap` up to `limit`. A larger one stays under `limit` + 1, and keeps its rank."""
    return gap if gap <= limit else limit + 1 - limit / gap


@borrowing_kernel
def _calibrate_and_decide(
    scale: float,
    max_log_odds: float,
    smoothing: Floats,
    offsets: Floats,
    costs: Floats,
    labels: Codes,
    scores: Floats,
    start: int,
    end: int,
) -> None:
    """Calibrates those rows of `scores` in place, and fills in their `labels`."""
    for row in range(start, end):
        top, total = -np.inf, 0.0
        for c in range(len(offsets)):
            smoothed = max(scores[row, c] + smoothing[c], LEAST_PROBABILITY)
            scores[row, c] = scale * log(smoothed) + offsets[c]
            top = max(top, scores[row, c])
        for c in range(len(offsets)):
            scores[row, c] = exp(-_bounded_gap(top - scores[row, c], max_log_odds))
            total += scores[row, c]
        for c in range(len(offsets)):
            share = max(scores[row, c] / total, LEAST_PROBABILITY)
            scores[row, c] = min(share, _GREATEST_PROBABILITY)
        highest = -1.0
        for c in range(scores.shape[1]):
            expected_cost = scores[row, c] * (costs[c] if len(costs) else 1.0)
            if expected_cost > highest:
                labels[row], highest = c, expected_cost


class IntervalCalibration(Calibration):
    """A normalised conformal interval: value ± (`margin` + `margin_per_spread` * spread)."""

    coverage: float = Field(default=0.9, gt=0, lt=1)
    margin: float = Field(default=0.0, ge=0)
    margin_per_spread: float = Field(default=1.645, ge=0)
    """The default suits normal errors, for a model that no job has calibrated."""
    non_negative: bool = False

    def apply(self, labels: Codes, scores: Floats) -> tuple[Codes, Floats]:
        answers = np.empty((len(scores), 3))
        lowest = 0.0 if self.non_negative else -np.finfo(float).max
        _add_interval(
            np.ascontiguousarray(scores), self.margin, self.margin_per_spread, lowest, answers
        )
        return labels, answers


@borrowing_kernel
def _add_interval(
    estimates: Floats, margin: float, margin_per_spread: float, lowest: float, answers: Floats
) -> None:
    """From (value, spread) in each row to (value, low, high)."""
    for row in range(len(estimates)):
        value = max(estimates[row, 0], lowest)
        half_width = margin + margin_per_spread * estimates[row, 1]
        answers[row, 0] = value
        answers[row, 1] = max(value - half_width, lowest)
        answers[row, 2] = min(value + half_width, np.finfo(np.float64).max)
