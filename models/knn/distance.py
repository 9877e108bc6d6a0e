"""The exact distance, and the ranking of candidates by it.

Sums run in column order in float64, with no fused or reordered arithmetic, so two rows tie or do
not whichever search proposed them.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.data.encoding import Rows
from models.core.data.sparse import Sparse
from models.knn.shortlists import (
    EXACT,
    LIMIT,
    OVERFLOWED,
    SLACK,
    Shortlists,
    begin,
    fetch_ahead,
    finish,
    offer,
)

EUCLIDEAN, MANHATTAN, COSINE = range(3)

NO_LENGTH = 1e-140
"""A squared length below this has no direction."""

_LONGEST = 1e70
_FARTHEST = 1e300


class Ruler(NamedTuple):
    metric: int
    fills: Floats
    """What stands in for a missing number."""
    centres: Floats
    """The point from which cosine measures angles."""
    factors: Floats
    """What a difference of numbers is multiplied by."""
    mismatches: Floats
    """What each category feature adds to the sum where two rows differ."""
    text_weight: float
    """What the text features add where two rows share no word."""


@inlined_kernel
def filled(ruler: Ruler, value: float, column: int) -> float:
    return value if value == value else ruler.fills[column]


@inlined_kernel
def offset(ruler: Ruler, value: float, origin: float, column: int) -> float:
    """A scaled number, kept small enough for a product of two squared lengths."""
    scaled = (filled(ruler, value, column) / 2 - origin / 2) * ruler.factors[column] * 2
    return float(max(-_LONGEST, min(scaled, _LONGEST)))


@inlined_kernel
def _cosine(ruler: Ruler, first: Floats, second: Floats, unlike: float) -> float:
    """Each category and text is a direction of its own; `unlike` is the weight that differs."""
    others = ruler.text_weight
    for mismatch in ruler.mismatches:
        others += mismatch
    product, first_length, second_length = others - unlike, others, others
    for column in range(len(first)):
        one = offset(ruler, first[column], ruler.centres[column], column)
        two = offset(ruler, second[column], ruler.centres[column], column)
        product += one * two
        first_length += one * one
        second_length += two * two
    if min(first_length, second_length) < NO_LENGTH:
        return 0.0 if max(first_length, second_length) < NO_LENGTH else 1.0
    return float(max(1 - product / np.sqrt(first_length * second_length), 0.0))


@inlined_kernel
def distance(
    ruler: Ruler, queries: Rows, query: int, points: Rows, row: int, shared_words: float
) -> float:
    """Euclidean distances stay squared."""
    total = max(ruler.text_weight - shared_words, 0.0)
    for column in range(len(ruler.mismatches)):
        differs = queries.categories[query, column] != points.categories[row, column]
        total += ruler.mismatches[column] * differs
    first, second = queries.numbers[query], points.numbers[row]
    if ruler.metric == COSINE:
        return _cosine(ruler, first, second, total)
    for column in range(len(first)):
        gap = filled(ruler, first[column], column) - filled(ruler, second[column], column)
        gap *= ruler.factors[column]
        total += gap * gap if ruler.metric == EUCLIDEAN else abs(gap)
    return total if total < _FARTHEST else _FARTHEST


@inlined_kernel
def _shared_words(queries: Sparse, query: int, points: Sparse, row: int) -> float:
    total = 0.0
    one, two = queries.starts[query], points.starts[row]
    while one < queries.starts[query + 1] and two < points.starts[row + 1]:
        first, second = queries.columns[one], points.columns[two]
        if first == second:
            total += queries.values[one] * points.values[two]
        one += first <= second
        two += second <= first
    return total


@borrowing_kernel
def rank(ruler: Ruler, queries: Rows, points: Rows, lists: Shortlists) -> int:
    """Cut candidates down to the k nearest and their ties. Returns how many lists overflowed."""
    overflowed = 0
    for query in range(len(lists.counts)):
        count = lists.counts[query]
        overflowed += count == OVERFLOWED
        # Without slack, the distances that were offered are the exact ones already.
        if count == OVERFLOWED or lists.bounds[query, SLACK] == 0:
            continue
        fetch_ahead(lists, query, points.numbers)
        begin(lists, query, 0.0)
        # A list is rewritten in place: no offer writes beyond the entry that was read.
        for row in lists.rows[query, :count]:
            shared = 0.0
            if ruler.text_weight:
                shared = _shared_words(queries.words, query, points.words, row)
            exact = distance(ruler, queries, query, points, row, shared)
            if exact <= lists.bounds[query, LIMIT]:
                offer(lists, query, row, exact, EXACT)
        finish(lists, query)
    return overflowed
