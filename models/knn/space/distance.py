"""The exact distance between two rows.

Sums run in column order in float64, with no fused or reordered arithmetic, so whether two rows
tie does not depend on which index proposed them.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats
from models.core.compute.kernel import inlined_kernel
from models.core.data.encoding import Rows

EUCLIDEAN, MANHATTAN, COSINE = range(3)

ZERO_NORM = 1e-140
"""A squared length below this has no direction."""

_MAX_OFFSET = 1e70
_MAX_DISTANCE = 1e300


class DistanceMetric(NamedTuple):
    kind: int
    means: Floats
    """Imputed for missing numbers. Like the next two, it is (numbers,)."""
    centres: Floats
    """The point from which cosine measures angles."""
    factors: Floats
    """What a difference of numbers is multiplied by."""
    category_weights: Floats
    """What each category feature adds to the sum where two rows differ."""
    text_weight: float
    """What the text features add where two rows share no word."""


@inlined_kernel
def imputed(metric: DistanceMetric, value: float, column: int) -> float:
    return value if value == value else metric.means[column]


@inlined_kernel
def scaled_offset(metric: DistanceMetric, value: float, origin: float, column: int) -> float:
    """`value - origin`, scaled, and clipped so that a product of squared norms stays finite."""
    scaled = (imputed(metric, value, column) / 2 - origin / 2) * metric.factors[column] * 2
    return float(max(-_MAX_OFFSET, min(scaled, _MAX_OFFSET)))


@inlined_kernel
def _cosine(metric: DistanceMetric, first: Floats, second: Floats, unlike: float) -> float:
    """Cosine distance. Categories and texts are unit vectors; `unlike` is the weight unmatched."""
    others = metric.text_weight
    for weight in metric.category_weights:
        others += weight
    product, first_norm, second_norm = others - unlike, others, others
    for column in range(len(first)):
        one = scaled_offset(metric, first[column], metric.centres[column], column)
        two = scaled_offset(metric, second[column], metric.centres[column], column)
        product += one * two
        first_norm += one * one
        second_norm += two * two
    if min(first_norm, second_norm) < ZERO_NORM:
        return 0.0 if max(first_norm, second_norm) < ZERO_NORM else 1.0
    return float(max(1 - product / np.sqrt(first_norm * second_norm), 0.0))


@inlined_kernel
def distance(
    metric: DistanceMetric, queries: Rows, query: int, points: Rows, row: int, shared_words: float
) -> float:
    """Squared if Euclidean. `shared_words` is the dot product of the two rows' text vectors."""
    total = max(metric.text_weight - shared_words, 0.0)
    for column in range(len(metric.category_weights)):
        differs = queries.categories[query, column] != points.categories[row, column]
        total += metric.category_weights[column] * differs
    first, second = queries.numbers[query], points.numbers[row]
    if metric.kind == COSINE:
        return _cosine(metric, first, second, total)
    for column in range(len(first)):
        diff = imputed(metric, first[column], column) - imputed(metric, second[column], column)
        diff *= metric.factors[column]
        total += diff * diff if metric.kind == EUCLIDEAN else abs(diff)
    return total if total < _MAX_DISTANCE else _MAX_DISTANCE
