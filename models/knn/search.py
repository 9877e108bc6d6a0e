"""Exact neighbour search: an index proposes candidates, and the exact distance ranks them."""

from collections.abc import Callable

import numpy as np

from models.core.arrays import Codes, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.core.data.sparse import Sparse
from models.knn.duplicates import find_duplicates, ungrouped
from models.knn.index import candidates
from models.knn.index.brute_force import BruteForce
from models.knn.index.candidates import ATOL, EXACT, LIMIT, OVERFLOWED, CandidateLists
from models.knn.index.selection import build_index
from models.knn.space.distance import DistanceMetric, distance
from models.knn.space.feature_space import FeatureSpace

ListReader = Callable[[CandidateLists, Indices], None]
"""Gets ranked lists and their queries' positions, on any thread. An overflowed list is resent."""

_GROWTH = 16
_CHUNK_ENTRIES = 1 << 20
_FIRST = np.zeros(1, np.int64)


class NeighbourSearch:
    """Finds neighbours among `points`, which come from `FeatureSpace.points`. It casts no votes.

    Duplicate points with equal codes in `targets` are found as one row: see `duplicates`. Unless
    `indexed`, nothing is built or grouped, and every point is measured for every query.
    """

    def __init__(
        self, space: FeatureSpace, points: Rows, targets: Codes, k: int, indexed: bool
    ) -> None:
        self._metric, self._points, self._k, self.indexed = space.metric, points, k, indexed
        self.squared = space.metric_name == "euclidean"
        """Whether the lists hold the squares of distances."""
        groups = find_duplicates(space.metric, points, targets) if indexed else ungrouped(points)
        rows = np.flatnonzero(groups.counts).astype(np.int32)
        self.duplicates, self._row_count = groups, len(rows)
        self._index = (
            build_index(space, points, rows, k) if indexed else BruteForce(space, points, rows)
        )

    def find(self, queries: Rows, read: ListReader) -> None:
        """Calls `read`, in chunks, with each query's k nearest rows and any tied with the k-th."""
        capacity = candidates.usual_capacity(self._k)
        if queries.size == 1:
            return self._search(queries, _FIRST, read, capacity)
        positions = np.arange(queries.size)
        return self._in_chunks(queries, positions, positions, read, capacity)

    def _in_chunks(
        self, queries: Rows, chosen: Indices, positions: Indices, read: ListReader, capacity: int
    ) -> None:
        """Searches the `chosen` queries, which `read` knows by their `positions`."""

        def chunk(start: int, end: int) -> None:
            self._search(queries.take(chosen[start:end]), positions[start:end], read, capacity)

        # Enough chunks for every core, and none whose lists take much memory.
        size = min(max(-(-len(chosen) // 8), 128), 1024, 1 + _CHUNK_ENTRIES // capacity)
        map_chunks(chunk, len(chosen), size)

    def _search(self, queries: Rows, positions: Indices, read: ListReader, capacity: int) -> None:
        lists = candidates.empty_lists(len(positions), self._k, capacity)
        self._index.propose(queries, lists)
        overflowed = _rank(self._metric, queries, self._points, lists)
        read(lists, positions)
        if overflowed:
            again = np.flatnonzero(lists.counts == OVERFLOWED)
            larger = min(capacity * _GROWTH, self._row_count)
            self._in_chunks(queries, again, positions[again], read, larger)


@inlined_kernel
def _shared_words(queries: Sparse, query: int, points: Sparse, row: int) -> float:
    """The dot product of two sparse text vectors."""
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
def _rank(metric: DistanceMetric, queries: Rows, points: Rows, lists: CandidateLists) -> int:
    """Cuts each list to its k nearest and their ties. Returns how many lists overflowed."""
    overflowed = 0
    for query in range(len(lists.counts)):
        count = lists.counts[query]
        overflowed += count == OVERFLOWED
        # With no tolerance, the index's distances are exact already.
        if count == OVERFLOWED or lists.bounds[query, ATOL] == 0:
            continue
        candidates.reset(lists, query, 0.0)
        # A list is rewritten in place: no push writes beyond the entry that was read.
        for row in lists.rows[query, :count]:
            shared = 0.0
            if metric.text_weight:
                shared = _shared_words(queries.words, query, points.words, row)
            exact = distance(metric, queries, query, points, row, shared)
            if exact <= lists.bounds[query, LIMIT]:
                candidates.push(lists, query, row, exact, EXACT)
        candidates.finish(lists, query)
    return overflowed
