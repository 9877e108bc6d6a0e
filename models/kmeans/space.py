"""The space that k-means works in: scaled numbers, one-hot categories and TF-IDF texts."""

import math
from itertools import pairwise

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.assessment import Centre
from models.core.compute.kernel import inlined_kernel, kernel
from models.core.compute.threads import map_chunks
from models.core.data.dates import FIRST_SECOND, LAST_SECOND
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import MISSING, Label
from models.core.data.moments import moments
from models.core.data.scaling import ColumnScaling
from models.core.data.sparse import Sparse
from models.core.data.tfidf import inverse_frequencies, tfidf
from models.core.data.top import top_positive
from models.core.problems import invalid_parameter
from models.kmeans.params import KMeansScale
from models.kmeans.points import Centres, Points
from models.kmeans.tails import LARGEST, Tails, logged, unlogged

MAX_SCALED = 1e140
"""Scaled numbers are clipped to this, so that no sum of squares overflows."""
MIN_SPREAD = 1e-322
"""Half of it is still above 0."""

_CHUNK_CELLS = 500_000
_CENTRE_WORDS = 8
_SHARE_POWER = 8
"""A word that is as heavy in the other clusters keeps 1/256 of its weight. With a power of 4,
"of" and "the" still describe the largest clusters of short English texts."""


@inlined_kernel
def _scaled(number: float, terms: Floats, column: int) -> float:
    value: float = (number / 2 - terms[0, column]) / terms[1, column]
    value = value if value == value else terms[2, column]
    return min(max(value, -MAX_SCALED), MAX_SCALED)


@kernel
def scale_numbers(numbers: Floats, terms: Floats, out: Floats) -> None:
    """`terms` is (4, columns): offsets and spreads, halved against overflow; scaled means; and
    `Tails.log_units`."""
    for row in range(len(numbers)):
        for column in range(numbers.shape[1]):
            out[row, column] = _scaled(numbers[row, column], terms, column)
    # Logarithms have a pass of their own, so that the loop above stays vectorised.
    for column, unit in enumerate(terms[3]):
        for row in range(len(numbers) if unit else 0):
            ratio = numbers[row, column] / unit
            ratio = math.copysign(LARGEST, ratio) if math.isinf(ratio) else ratio
            out[row, column] = _scaled(math.asinh(ratio), terms, column)


@kernel
def sparse_blocks(categories: Codes, words: Sparse, block_starts: Indices) -> Sparse:
    """One-hot categories, then weighted words. Each block's first column stands for missing."""
    first_text, block_count = categories.shape[1], len(block_starts) - 1
    starts = np.zeros(len(categories) + 1, np.int64)
    columns = np.empty(len(categories) * block_count + len(words.values), np.int32)
    values = np.empty(len(columns))
    filled = 0
    for row in range(len(categories) if block_count else 0):
        word = words.starts[row]
        for block in range(block_count):
            before = filled
            shift = block_starts[first_text] + block - first_text + 1
            while block >= first_text and word < words.starts[row + 1]:
                if words.columns[word] + shift >= block_starts[block + 1]:
                    break
                columns[filled], values[filled] = words.columns[word] + shift, words.values[word]
                filled, word = filled + 1, word + 1
            if filled == before:
                code = categories[row, block] if block < first_text else -1
                columns[filled], values[filled] = block_starts[block] + code + 1, 1.0
                filled += 1
        starts[row + 1] = filled
    return Sparse(starts, columns[:filled], values[:filled])


class KMeansSpace:
    """Turns encoded rows into `Points`, and centres back into the user's values."""

    def __init__(
        self, encoding: Encoding, tails: Tails, scaling: ColumnScaling, word_weights: Floats
    ) -> None:
        """A column whose mean is NaN had no value in training, and always scales to 0."""
        self.encoding, self._scaling, self._word_weights = encoding, scaling, word_weights
        self.tails = tails
        means, offsets, spreads = scaling
        with np.errstate(over="ignore"):
            fills = np.nan_to_num((means / 2 - offsets / 2) / (spreads / 2))
        divisors = np.where(np.isnan(means), np.inf, spreads / 2)
        self.terms = np.array([offsets / 2, divisors, fills, tails.log_units])
        sizes = [count + 1 for count in (*encoding.level_counts, *map(len, encoding.vocabularies))]
        self.block_starts = np.cumsum([0, *sizes])
        self.first_text = len(encoding.levels)

    @staticmethod
    def learn(
        encoding: Encoding, rows: Rows, scale: KMeansScale, tails: Tails
    ) -> tuple["KMeansSpace", Points]:
        """The space, and the points that the centres are fitted to: all but the outliers."""
        word_weights = inverse_frequencies(encoding, rows.words)
        rows = tails.usual_rows(rows)
        units = tails.log_units
        found = moments(logged(rows.numbers, units) if units.any() else rows.numbers)
        linear = "standard" if scale == "robust" or scale == "log" else scale
        scaling = ColumnScaling.of(found, linear, MIN_SPREAD)
        scaling = scaling._replace(means=np.where(found.present[0] > 0, scaling.means, np.nan))
        space = KMeansSpace(encoding, tails, scaling, word_weights)
        if scale == "none":
            _check_squares(float(np.maximum(-found.low, found.high).max(initial=0)))
            if np.all(found.present == rows.size):
                return space, space._with_sparse_blocks(rows.numbers, rows)
        return space, space.points(rows)

    @property
    def arrays(self) -> dict[str, Floats]:
        return {
            **self.tails._asdict(),
            **self._scaling._asdict(),
            "word_weights": self._word_weights,
        }

    def weighted_words(self, rows: Rows) -> Sparse:
        return tfidf(self.encoding, rows.words, self._word_weights)

    def points(self, rows: Rows) -> Points:
        dense = np.empty_like(rows.numbers)

        def scale(start: int, end: int) -> None:
            scale_numbers(rows.numbers[start:end], self.terms, dense[start:end])

        map_chunks(scale, rows.size, _CHUNK_CELLS // (dense.shape[1] + 1) + 1)
        return self._with_sparse_blocks(dense, rows)

    def _with_sparse_blocks(self, dense: Floats, rows: Rows) -> Points:
        sparse = sparse_blocks(rows.categories, self.weighted_words(rows), self.block_starts)
        return Points(dense, sparse, self.block_starts, self.first_text)

    def unscaled(self, dense: Floats) -> Floats:
        means, offsets, spreads = self._scaling
        with np.errstate(over="ignore"):
            numbers = unlogged((dense * (spreads / 2) + offsets / 2) * 2, self.tails.log_units)
        return np.where(np.isnan(means), np.nan, np.nan_to_num(numbers))

    def shown_centre(self, centres: Centres, sizes: Floats, totals: Floats, cluster: int) -> Centre:
        """A centre by feature: the mean number, the commonest category, the words that set it
        apart. `totals` is the sum of the sparse centres, each times its cluster's size."""
        numbers = self.unscaled(centres.dense[cluster]).tolist()
        values: list[Label | None] = [*map(self._shown_number, range(len(numbers)), numbers)]
        for block, (start, end) in enumerate(pairwise(self.block_starts)):
            weights = centres.sparse[start + 1 : end, cluster]
            if block < self.first_text:
                code = int(weights.argmax()) if weights.any() else MISSING
                values.append(self.encoding.shown_category(block, code))
            else:
                words = self.encoding.vocabularies[block - self.first_text].words
                others = totals[start + 1 : end] - sizes[cluster] * weights
                others /= max(sizes.sum() - sizes[cluster], 1)
                values.append(" ".join(words[word] for word in _telling(weights, others)) or None)
        named = dict(zip(self.encoding.stacked_features, values, strict=True))
        return {feature.name: named[feature] for feature in self.encoding.features}

    def _shown_number(self, column: int, value: float) -> Label | None:
        """Rounds off the error of scaling and unscaling, which would show 0 as 1e-17."""
        if self.encoding.number_features[column].type == "date":
            value = float(np.clip(round(value, 3), FIRST_SECOND, LAST_SECOND))
        elif log_unit := self.tails.log_units[column]:
            value = float(f"{value:.12g}") if abs(value) > 1e-12 * log_unit else 0.0
        elif unit := min(abs(self._scaling.offsets[column]), self._scaling.spreads[column]):
            value = round(value, max(12 - math.ceil(math.log10(unit)), 0)) + 0.0
        return self.encoding.shown_number(column, value)


def _telling(weights: Floats, others: Floats) -> list[int]:
    """The words that are heavy in a centre, and light in the mean of the `others`.

    Words such as "the" are heavy everywhere. Where nothing differs, the heaviest still lead.
    """
    shares = weights / np.where(weights > 0, weights + np.maximum(others, 0), np.inf)
    return top_positive(weights * shares**_SHARE_POWER, _CENTRE_WORDS)


def _check_squares(largest: float) -> None:
    """Refuses unscaled numbers whose squares would overflow, or would all vanish."""
    if largest > MAX_SCALED or 0 < largest < 1 / MAX_SCALED:
        fault = "large" if largest > 1 else "small"
        raise invalid_parameter(
            "scale", f"Numbers near {largest:.0e} are too {fault} to square; use scale standard."
        )
