"""Each query's nearest rows so far, in bounded memory. Every search fills these."""

from typing import NamedTuple, Protocol

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import inlined_kernel
from models.core.data.encoding import Rows
from models.knn.lanes import prefetch

OVERFLOWED = -1
QUERIES_AHEAD = 4

_JUST_UNDER = 1 - 1e-6

LIMIT, SLACK, LOST = range(3)
"""Columns of `Shortlists.bounds`: the distance beyond which no row can be a neighbour; how far
off this query's distances may be; and a distance from which rows were left out for want of room."""


class Shortlists(NamedTuple):
    """A query's first k entries ascend; the rest tie with the k-th, or may do so."""

    k: int
    rows: Codes
    """(queries, capacity)"""
    distances: Floats
    """(queries, capacity)"""
    counts: Codes
    """Entries in use, or `OVERFLOWED` where more rows tie than there is room for."""
    bounds: Floats


class Proposer(Protocol):
    def propose(self, queries: Rows, lists: Shortlists) -> object:
        """Fill the lists so that each holds all of its query's neighbours, and maybe others."""


class Precision(NamedTuple):
    """How far the distances that are offered can be trusted."""

    rounding: float
    """Twice their relative error."""
    squared: bool
    """Whether they are the squares of the distances that a slack is measured in."""


EXACT = Precision(0.0, False)


def usual_capacity(k: int) -> int:
    return 2 * k + 32


def empty_shortlists(query_count: int, k: int, capacity: int) -> Shortlists:
    return Shortlists(
        k,
        np.empty((query_count, capacity), np.int32),
        np.empty((query_count, capacity)),
        np.empty(query_count, np.int32),
        np.empty((query_count, 3)),
    )


@inlined_kernel
def fetch_ahead(lists: Shortlists, query: int, by_row: Codes | Floats) -> None:
    """A later query's rows lie far apart in memory, so ask for them while this one is handled."""
    later = query + QUERIES_AHEAD
    if later < len(lists.counts):
        for entry in range(lists.counts[later]):
            prefetch(by_row[lists.rows[later, entry] :])


@inlined_kernel
def begin(lists: Shortlists, query: int, slack: float) -> None:
    lists.counts[query] = 0
    lists.bounds[query, LIMIT] = np.finfo(np.float64).max
    lists.bounds[query, SLACK] = slack
    lists.bounds[query, LOST] = np.inf


@inlined_kernel
def _prune(lists: Shortlists, query: int) -> None:
    rows, distances = lists.rows[query], lists.distances[query]
    kept = min(lists.k, lists.counts[query])
    for entry in range(kept, lists.counts[query]):
        rows[kept], distances[kept] = rows[entry], distances[entry]
        kept += distances[entry] <= lists.bounds[query, LIMIT]
    lists.counts[query] = kept


@inlined_kernel
def offer(lists: Shortlists, query: int, row: int, distance: float, precision: Precision) -> None:
    """Add a row whose distance is within the query's limit, and draw the limit in."""
    k, rows, distances = lists.k, lists.rows[query], lists.distances[query]
    if lists.counts[query] == len(rows):
        _prune(lists, query)
        if 2 * (lists.counts[query] - k) > len(rows) - k:
            # Give up on these ties, and look only for nearer rows that make them irrelevant.
            lists.bounds[query, LOST] = lists.bounds[query, LIMIT] = distances[k - 1] * _JUST_UNDER
            lists.counts[query] = k
    place = count = lists.counts[query]
    if count >= k and distance < distances[k - 1]:
        place = k - 1
        rows[count], distances[count] = rows[place], distances[place]
    while 0 < place < k and distance < distances[place - 1]:
        rows[place], distances[place] = rows[place - 1], distances[place - 1]
        place -= 1
    rows[place], distances[place] = row, distance
    if place < k <= count + 1:
        reach = np.sqrt(distances[k - 1]) if precision.squared else distances[k - 1]
        reach = (reach + 2 * lists.bounds[query, SLACK]) * (1 + precision.rounding)
        lists.bounds[query, LIMIT] = reach * reach if precision.squared else reach
    lists.counts[query] = count + (distances[count] <= lists.bounds[query, LIMIT])


@inlined_kernel
def finish(lists: Shortlists, query: int) -> None:
    _prune(lists, query)
    lost = lists.bounds[query, LOST]
    if lost < np.inf and lost <= lists.bounds[query, LIMIT]:
        lists.counts[query] = OVERFLOWED
