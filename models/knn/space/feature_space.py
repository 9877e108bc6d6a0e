"""The feature space that distances are measured in: scaling, imputation and weights."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from models.core.arrays import Floats
from models.core.data.encoding import Encoding, Rows
from models.core.data.moments import moments
from models.core.data.scaling import ColumnScaling
from models.core.data.sparse import Sparse, empty_sparse
from models.core.data.tfidf import tfidf
from models.core.fitted_state import FittedState
from models.knn.params import Distance, Scaling
from models.knn.space.decorrelation import Decorrelation
from models.knn.space.distance import COSINE, EUCLIDEAN, MANHATTAN, DistanceMetric

_METRICS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE}
_TINY, _HUGE = float(np.finfo(float).tiny), float(np.finfo(float).max)


@dataclass(frozen=True)
class KnnScaling:
    """Each is (numbers,). Under `log`, the last three describe the `asinh_scaled` numbers."""

    medians: Floats
    widths: Floats
    """How far from the median the `log` scale turns logarithmic. Both are empty for others."""
    means: Floats
    centres: Floats
    spreads: Floats

    @classmethod
    def learn(cls, numbers: Floats, scale: Scaling) -> Self:
        pairs = [_median_and_width(column) for column in numbers.T] if scale == "log" else []
        medians, widths = np.array(pairs).reshape(-1, 2).T.copy()
        columns = moments(_asinh_scaled(numbers, medians, widths))
        linear = ColumnScaling.of(columns, "standard" if scale == "log" else scale)
        return cls(medians, widths, *linear)

    @classmethod
    def read(cls, fitted: FittedState, count: int) -> Self:
        log_count = count if fitted.params["scale"] == "log" else 0
        return cls(
            fitted.array("medians", np.float64, (log_count,)),
            fitted.array("widths", np.float64, (log_count,), _TINY),
            fitted.array("means", np.float64, (count,)),
            fitted.array("centres", np.float64, (count,)),
            fitted.array("spreads", np.float64, (count,), _TINY),
        )

    @property
    def logarithmic(self) -> bool:
        return len(self.medians) > 0

    def unscaled_means(self) -> Floats:
        if not self.logarithmic:
            return self.means
        with np.errstate(over="ignore"):
            return np.clip(self.medians + self.widths * np.sinh(self.means), -_HUGE, _HUGE)

    def asinh_scaled(self, numbers: Floats) -> Floats:
        return _asinh_scaled(numbers, self.medians, self.widths)


def _median_and_width(column: Floats) -> tuple[float, float]:
    """The median, and the median absolute deviation of the values that differ from it."""
    present = column[~np.isnan(column)]
    if not len(present):
        return 0.0, 1.0
    median = float(np.partition(present, len(present) // 2)[len(present) // 2])
    halves = np.abs(present[present != median] / 2 - median / 2)
    width = 2 * float(np.median(halves / 2)) if len(halves) else 1.0
    return median, min(max(2 * width, _TINY), _HUGE)


def _asinh_scaled(numbers: Floats, medians: Floats, widths: Floats) -> Floats:
    if not len(medians):
        return numbers
    with np.errstate(over="ignore"):
        ratios = numbers - medians
        ratios /= widths
    return np.arcsinh(np.clip(ratios, -_HUGE, _HUGE, out=ratios), out=ratios)


@dataclass(frozen=True)
class FeatureWeights:
    """What each feature's term in the distance is multiplied by, from 0 to 1."""

    number_weights: Floats
    category_weights: Floats
    text_weights: Floats
    word_weights: Floats
    """Used in place of IDF, before a text's vector is normalised."""

    @classmethod
    def read(cls, fitted: FittedState, encoding: Encoding) -> Self:
        return cls(
            fitted.array("number_weights", np.float64, (len(encoding.number_features),), 0, 1),
            fitted.array("category_weights", np.float64, (len(encoding.levels),), 0, 1),
            fitted.array("text_weights", np.float64, (len(encoding.vocabularies),), 0, 1),
            fitted.array("word_weights", np.float64, (encoding.word_starts[-1],), 0, 1e6),
        )


@dataclass(frozen=True)
class FeatureSpace:
    encoding: Encoding
    metric_name: Distance
    scales: KnnScaling
    weights: FeatureWeights
    decorrelation: Decorrelation

    @classmethod
    def read(cls, fitted: FittedState, encoding: Encoding) -> Self:
        count = len(encoding.number_features)
        parts = KnnScaling.read(fitted, count), FeatureWeights.read(fitted, encoding)
        return cls(encoding, fitted.params["metric"], *parts, Decorrelation.read(fitted, count))

    def arrays(self) -> dict[str, Floats]:
        parts = self.scales, self.weights, self.decorrelation
        return {field.name: getattr(part, field.name) for part in parts for field in fields(part)}

    @cached_property
    def metric(self) -> DistanceMetric:
        scales, weights = self.scales, self.weights
        factors = weights.number_weights ** (1 if self.metric_name == "manhattan" else 0.5)
        return DistanceMetric(
            _METRICS[self.metric_name],
            scales.means,
            scales.centres,
            factors / scales.spreads,
            weights.category_weights,
            float(weights.text_weights.sum()),
        )

    @property
    def numbers_only(self) -> bool:
        return not self.metric.text_weight and not self.metric.category_weights.any()

    def points(self, rows: Rows) -> Rows:
        """Rows ready for `distance`: numbers asinh-scaled and whitened, texts as TF-IDF."""
        numbers = self.scales.asinh_scaled(rows.numbers)
        if len(self.decorrelation.mixing):
            numbers = numbers.copy() if numbers is rows.numbers else numbers
            self.decorrelation.apply(numbers, self.scales.means)
        words = self._text_vectors(rows) if len(rows.words.values) else rows.words
        return Rows(numbers, rows.categories, words)

    @cached_property
    def _word_factors(self) -> Floats:
        return np.sqrt(self.weights.text_weights).repeat(np.diff(self.encoding.word_starts))

    def _text_vectors(self, rows: Rows) -> Sparse:
        if not self.metric.text_weight:
            return empty_sparse(rows.size)
        starts, columns, values = tfidf(self.encoding, rows.words, self.weights.word_weights)
        return Sparse(starts, columns, values * self._word_factors[columns])
