"""Each query's nearest rows so far, in bounded memory. Every index fills these lists."""

from typing import NamedTuple, Protocol

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import inlined_kernel
from models.core.data.encoding import Rows

OVERFLOWED = -1

_JUST_UNDER = 1 - 1e-6

LIMIT, ATOL, DROPPED = range(3)
"""Columns of `CandidateLists.bounds`: the distance beyond which no row can be a neighbour; the
absolute error of the query's distances; and the distance from which a full list dropped rows."""


class CandidateLists(NamedTuple):
    """`rows` and `distances` are (queries, capacity). The first k ascend; the rest may tie."""

    k: int
    rows: Codes
    distances: Floats
    counts: Codes
    """Entries in use, or `OVERFLOWED` where more rows tie than there is room for."""
    bounds: Floats


class NeighbourIndex(Protocol):
    def propose(self, queries: Rows, lists: CandidateLists) -> object:
        """Fills the lists so that each holds all of its query's neighbours, and maybe others."""


class Tolerance(NamedTuple):
    """The rounding error of an index's distances."""

    rtol: float
    """Twice their relative error."""
    squared: bool
    """Whether distances come squared. The absolute error is never squared."""


EXACT = Tolerance(0.0, False)


def usual_capacity(k: int) -> int:
    return 2 * k + 32


def empty_lists(query_count: int, k: int, capacity: int) -> CandidateLists:
    shape, counts = (query_count, capacity), np.empty(query_count, np.int32)
    bounds = np.empty((query_count, 3))
    return CandidateLists(k, np.empty(shape, np.int32), np.empty(shape), counts, bounds)


@inlined_kernel
def reset(lists: CandidateLists, query: int, atol: float) -> None:
    lists.counts[query] = 0
    lists.bounds[query, LIMIT] = np.finfo(np.float64).max
    lists.bounds[query, ATOL] = atol
    lists.bounds[query, DROPPED] = np.inf


@inlined_kernel
def _prune(lists: CandidateLists, query: int) -> None:
    rows, distances = lists.rows[query], lists.distances[query]
    kept = min(lists.k, lists.counts[query])
    for entry in range(kept, lists.counts[query]):
        rows[kept], distances[kept] = rows[entry], distances[entry]
        kept += distances[entry] <= lists.bounds[query, LIMIT]
    lists.counts[query] = kept


@inlined_kernel
def push(
    lists: CandidateLists, query: int, row: int, distance: float, tolerance: Tolerance
) -> None:
    """Inserts a row whose distance is within the query's limit, and tightens the limit."""
    k, rows, distances = lists.k, lists.rows[query], lists.distances[query]
    if lists.counts[query] == len(rows):
        _prune(lists, query)
        if 2 * (lists.counts[query] - k) > len(rows) - k:
            # Give up on these ties, and look only for nearer rows that make them irrelevant.
            limit = distances[k - 1] * _JUST_UNDER
            lists.bounds[query, DROPPED] = lists.bounds[query, LIMIT] = limit
            lists.counts[query] = k
    slot = count = lists.counts[query]
    if count >= k and distance < distances[k - 1]:
        slot = k - 1
        rows[count], distances[count] = rows[slot], distances[slot]
    while 0 < slot < k and distance < distances[slot - 1]:
        rows[slot], distances[slot] = rows[slot - 1], distances[slot - 1]
        slot -= 1
    rows[slot], distances[slot] = row, distance
    if slot < k <= count + 1:
        radius = np.sqrt(distances[k - 1]) if tolerance.squared else distances[k - 1]
        radius = (radius + 2 * lists.bounds[query, ATOL]) * (1 + tolerance.rtol)
        lists.bounds[query, LIMIT] = radius * radius if tolerance.squared else radius
    lists.counts[query] = count + (distances[count] <= lists.bounds[query, LIMIT])


@inlined_kernel
def finish(lists: CandidateLists, query: int) -> None:
    """Drops entries beyond the limit, and marks the list if rows within it were dropped."""
    _prune(lists, query)
    dropped = lists.bounds[query, DROPPED]
    if dropped < np.inf and dropped <= lists.bounds[query, LIMIT]:
        lists.counts[query] = OVERFLOWED
