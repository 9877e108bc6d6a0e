"""The scaled space: the way there from the user's rows, and the way back to their units."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.assessment import Centre
from models.core.compute.kernel import kernel
from models.core.compute.threads import map_chunks
from models.core.data.dates import FIRST_SECOND, LAST_SECOND
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.data.moments import moments
from models.core.data.scaling import ColumnScaling, Scale
from models.core.data.sparse import Sparse
from models.core.data.tfidf import inverse_frequencies, tfidf
from models.core.problems import invalid_parameter
from models.kmeans.points import Centres, Points

FARTHEST = 1e140
"""Scaled numbers stop here, so that no sum of squares overflows."""

_CHUNK_CELLS = 500_000
_CENTRE_WORDS = 8


@kernel
def scale_numbers(numbers: Floats, scaling: Floats, out: Floats) -> None:
    """`scaling` holds half of each column's offset, half of its spread, and its scaled mean."""
    for row in range(len(numbers)):
        for column in range(numbers.shape[1]):
            value = (numbers[row, column] / 2 - scaling[0, column]) / scaling[1, column]
            value = value if value == value else scaling[2, column]
            out[row, column] = min(max(value, -FARTHEST), FARTHEST)


@kernel
def sparse_blocks(categories: Codes, words: Sparse, block_starts: Indices) -> Sparse:
    """One-hot categories, then weighted words. A block's first column stands for a gap."""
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


class Space:
    def __init__(
        self,
        encoding: Encoding,
        offsets: Floats,
        spreads: Floats,
        means: Floats,
        word_weights: Floats,
    ) -> None:
        """A column whose mean is NaN had no value in training, and counts for nothing."""
        self.encoding = encoding
        self.offsets, self.spreads, self.means = offsets, spreads, means
        self.word_weights = word_weights
        with np.errstate(over="ignore"):
            fills = np.nan_to_num((means / 2 - offsets / 2) / (spreads / 2))
        self.scaling = np.array(
            [offsets / 2, np.where(np.isnan(means), np.inf, spreads / 2), fills]
        )
        sizes = [count + 1 for count in (*encoding.level_counts, *map(len, encoding.vocabularies))]
        self.block_starts = np.cumsum([0, *sizes])
        self.first_text = len(encoding.levels)
        self.features = [
            *encoding.number_features,
            *encoding.category_features,
            *encoding.text_features,
        ]
        """In the order of the space's own columns."""

    @staticmethod
    def learn(encoding: Encoding, rows: Rows, scale: Scale) -> tuple["Space", Points]:
        found = moments(rows.numbers)
        means, offsets, spreads = ColumnScaling.of(found, scale)
        means = np.where(found.present[0] > 0, means, np.nan)
        word_weights = inverse_frequencies(encoding, rows.words)
        space = Space(encoding, offsets, spreads, means, word_weights)
        if scale == "none" and np.any(np.maximum(-found.low, found.high) > FARTHEST):
            raise invalid_parameter(
                "scale", f"Numbers past {FARTHEST:g} are too large to square; use scale standard."
            )
        if scale == "none" and np.all(found.present == rows.size):
            return space, space._beside(rows.numbers, rows)
        return space, space.points(rows)

    @property
    def arrays(self) -> Mapping[str, Floats]:
        names = ("offsets", "spreads", "means", "word_weights")
        return {name: getattr(self, name) for name in names}

    def weighted_words(self, rows: Rows) -> Sparse:
        return tfidf(self.encoding, rows.words, self.word_weights)

    def points(self, rows: Rows) -> Points:
        dense = np.empty_like(rows.numbers)
        map_chunks(
            lambda start, end: scale_numbers(
                rows.numbers[start:end], self.scaling, dense[start:end]
            ),
            rows.size,
            _CHUNK_CELLS // (dense.shape[1] + 1) + 1,
        )
        return self._beside(dense, rows)

    def _beside(self, dense: Floats, rows: Rows) -> Points:
        sparse = sparse_blocks(rows.categories, self.weighted_words(rows), self.block_starts)
        return Points(dense, sparse, self.block_starts, self.first_text)

    def unscaled(self, dense: Floats) -> Floats:
        with np.errstate(over="ignore"):
            numbers = (dense * (self.spreads / 2) + self.offsets / 2) * 2
        return np.where(np.isnan(self.means), np.nan, np.nan_to_num(numbers))

    def by_feature(self, dense: Floats, sparse: Floats) -> Floats:
        """One figure for each dense and sparse column, added up for each of `features`."""
        return np.concatenate((dense, np.add.reduceat(sparse, self.block_starts[:-1])))

    def shown_centre(self, centres: Centres, cluster: int) -> Centre:
        numbers = self.unscaled(centres.dense[cluster]).tolist()
        values: list[Label | None] = [*map(self._shown_number, range(len(numbers)), numbers)]
        for block, (start, end) in enumerate(pairwise(self.block_starts)):
            weights = centres.sparse[start + 1 : end, cluster]
            if block < self.first_text:
                values.append(
                    self.encoding.levels[block][int(weights.argmax())] if weights.any() else None
                )
            else:
                words = self.encoding.vocabularies[block - self.first_text].words
                values.append(" ".join(words[w] for w in largest(weights, _CENTRE_WORDS)) or None)
        named = {feature.name: value for feature, value in zip(self.features, values, strict=True)}
        return {feature.name: named[feature.name] for feature in self.encoding.features}

    def _shown_number(self, column: int, value: float) -> Label | None:
        """Without the noise of the way there and back, which would show 0 as 1e-17."""
        if self.encoding.number_features[column].type == "date":
            value = float(np.clip(round(value, 3), FIRST_SECOND, LAST_SECOND))
        elif unit := min(abs(self.offsets[column]), self.spreads[column]):
            value = round(value, max(12 - math.ceil(math.log10(unit)), 0)) + 0.0
        return self.encoding.shown_number(column, value)


def largest(values: Floats, count: int) -> list[int]:
    """The positions of the largest positive values, largest first, and the earlier on a tie."""
    positive = np.flatnonzero(values > 0)
    return list(positive[np.argsort(-values[positive], kind="stable")[:count]].tolist())
