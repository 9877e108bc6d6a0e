"""The target in the form that boosting needs, and its loss."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.boosted_trees.ensemble import score_count
from models.core.arrays import Floats, Indices
from models.core.contract import Training


@dataclass(frozen=True)
class BoostTarget:
    """Scores are (outputs, rows) throughout: log odds, or standardised values."""

    truth: NDArray[Any]
    """Each row's class, or its (value - `mean`) / `deviation`."""
    class_count: int = 0
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, training: Training) -> Self:
        if training.classes:
            return cls(training.labels, len(training.classes))
        return cls.of_numbers(training.values)

    @classmethod
    def of_numbers(cls, values: Floats) -> Self:
        mean = float(values.mean())
        largest = float(abs(values - mean).max()) or 1.0
        deviation = float(((values - mean) / largest).std()) * largest or 1.0
        return cls((values - mean) / deviation, 0, mean, deviation)

    @property
    def score_count(self) -> int:
        return score_count(self.class_count)

    def response(self, truth: NDArray[Any], output: int | Indices) -> Floats:
        """What that output's estimates should be, which for a class is 0 or 1."""
        if not self.class_count:
            return truth
        return np.asarray(truth == (output if self.class_count > 2 else 1), float)

    def responses(self, rows: Indices) -> Floats:
        """(outputs, rows)."""
        return self.response(self.truth[rows][None], np.arange(self.score_count)[:, None])

    def constant(self, rows: Indices) -> Floats:
        """(outputs,): the best scores that ignore the features."""
        if not self.class_count:
            return np.array([self.truth[rows].mean()])
        counts = np.bincount(self.truth[rows], minlength=max(self.class_count, 2))
        return self.as_scores(np.log(np.maximum(counts, 0.5) / len(rows)))

    def as_scores(self, log_odds: Floats) -> Floats:
        """From one value for each class."""
        return log_odds if self.class_count > 2 else log_odds[-1:] - log_odds[0]

    def estimates(self, scores: Floats) -> Floats:
        """The probabilities that the scores stand for; for a number, the scores themselves."""
        if not self.class_count:
            return scores
        return np.asarray(np.exp(scores - self._log_total(scores)))

    def losses(self, rows: Indices, scores: Floats) -> Floats:
        """Each row's log loss, or squared error."""
        truth = self.truth[rows]
        if not self.class_count:
            return np.asarray((scores[0] - truth) ** 2)
        own = scores[truth, np.arange(len(rows))] if self.class_count > 2 else scores[0] * truth
        return np.asarray(self._log_total(scores) - own)

    def _log_total(self, scores: Floats) -> Floats:
        if self.class_count <= 2:
            return np.asarray(np.maximum(scores[0], 0) + np.log1p(np.exp(-abs(scores[0]))))
        top = scores.max(0)
        shifted = scores - top
        return np.asarray(top + np.log(np.exp(shifted, out=shifted).sum(0)))
