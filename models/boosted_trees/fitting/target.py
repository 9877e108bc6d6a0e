"""The target in the form that boosting needs, and its loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.boosted_trees.ensemble import score_count
from models.core.arrays import Floats, Indices
from models.core.contract import Training


@dataclass(frozen=True)
class BoostTarget:
    """Scores are (outputs, rows) throughout: log odds, or standardised values."""

    truth: Floats
    """Each row's class, or its (value - `mean`) / `deviation`."""
    class_count: int = 0
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, training: Training) -> Self:
        if training.classes:
            return cls(training.labels.astype(float), len(training.classes))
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

    def responses(self, rows: Indices) -> Floats:
        """(outputs, rows): what `estimates` should be, which for a class is 0 or 1."""
        truth = self.truth[rows][None]
        if not self.class_count:
            return truth
        labels = np.arange(self.class_count)[:, None] if self.class_count > 2 else 1
        return np.asarray(truth == labels, float)

    def constant(self, rows: Indices) -> Floats:
        """(outputs,): the best scores that ignore the features."""
        if not self.class_count:
            return np.array([self.truth[rows].mean()])
        counts = np.bincount(self.truth[rows].astype(int), minlength=max(self.class_count, 2))
        return self.as_scores(np.log(np.maximum(counts, 0.5) / len(rows)))

    def as_scores(self, log_odds: Floats) -> Floats:
        """From one value for each class."""
        return log_odds if self.class_count > 2 else log_odds[-1:] - log_odds[0]

    def estimates(self, scores: Floats) -> Floats:
        """The probabilities that the scores stand for; for a number, the scores themselves."""
        if not self.class_count:
            return scores
        return np.asarray(np.exp(scores - self._log_total(scores)))

    def loss(self, rows: Indices, scores: Floats) -> float:
        """The mean log loss, or squared error."""
        truth = self.truth[rows]
        if not self.class_count:
            return float(np.mean((scores[0] - truth) ** 2))
        own = scores[0] * truth
        if self.class_count > 2:
            own = scores[truth.astype(int), np.arange(len(rows))]
        return float(np.mean(self._log_total(scores) - own))

    def _log_total(self, scores: Floats) -> Floats:
        if self.class_count <= 2:
            return np.asarray(np.maximum(scores[0], 0) + np.log1p(np.exp(-abs(scores[0]))))
        top = scores.max(0)
        return np.asarray(top + np.log(np.exp(scores - top).sum(0)))
