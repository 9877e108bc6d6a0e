"""Finds each query's neighbours, by whichever way of proposing candidates suits the rows."""

from collections.abc import Callable

import numpy as np

from models.core.arrays import Codes, Indices
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.knn.bits import Bits
from models.knn.copies import find_copies, no_copies
from models.knn.distance import rank
from models.knn.indexes import FEW_NUMBERS, index_for
from models.knn.scan import Scan
from models.knn.shortlists import OVERFLOWED, Proposer, Shortlists, empty_shortlists, usual_capacity
from models.knn.space import Space
from models.knn.tree import Tree

Reader = Callable[[Shortlists, Indices], None]
"""Takes ranked lists and their queries' positions, on any thread. Overflowed ones come again."""

_MORE_ROOM = 16
_QUERIES_WORTH_ORDERING = 2000
_CHUNK_ENTRIES = 1 << 20
_FIRST = np.zeros(1, np.int64)


class Search:
    """Without `indexed` it is ready at once, and measures every row for every query."""

    def __init__(self, space: Space, points: Rows, labels: Codes, k: int, *, indexed: bool) -> None:
        ruler = space.ruler
        self._ruler, self._points, self._k, self.indexed = ruler, points, k, indexed
        self.copies = find_copies(ruler, points, labels) if indexed else no_copies(len(labels))
        self._rows = rows = np.flatnonzero(self.copies.counts).astype(np.int32)

        def general() -> Proposer:
            index = index_for(space, points, rows, k) if indexed else None
            return index or Scan(ruler, points, rows, space.encoding.word_starts[-1])

        wide = indexed and points.numbers.shape[1] > FEW_NUMBERS
        self._proposer = (Bits.of(ruler, points, rows, general) if wide else None) or general()

    def find(self, queries: Rows, read: Reader) -> None:
        """Hand `read` each query's k nearest rows and their ties."""
        if queries.size == 1:
            return self._at_once(queries, _FIRST, read, usual_capacity(self._k))
        if queries.size >= _QUERIES_WORTH_ORDERING and isinstance(self._proposer, Tree):
            positions = self._proposer.cache_friendly_order(queries)
        else:
            positions = np.arange(queries.size)
        return self._in_chunks(queries, positions, positions, read, usual_capacity(self._k))

    def _in_chunks(
        self, queries: Rows, chosen: Indices, positions: Indices, read: Reader, capacity: int
    ) -> None:
        def chunk(start: int, end: int) -> None:
            self._at_once(queries.take(chosen[start:end]), positions[start:end], read, capacity)

        # Enough chunks for every core, and none whose lists take much memory.
        size = min(max(-(-len(chosen) // 8), 128), 1024, 1 + _CHUNK_ENTRIES // capacity)
        map_chunks(chunk, len(chosen), size)

    def _at_once(self, queries: Rows, positions: Indices, read: Reader, capacity: int) -> None:
        lists = empty_shortlists(len(positions), self._k, capacity)
        self._proposer.propose(queries, lists)
        overflowed = rank(self._ruler, queries, self._points, lists)
        read(lists, positions)
        if overflowed:
            again = np.flatnonzero(lists.counts == OVERFLOWED)
            roomier = min(capacity * _MORE_ROOM, len(self._rows))
            self._in_chunks(queries, again, positions[again], read, roomier)
