"""Finds each query's neighbours, by whichever way of proposing candidates suits the rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Indices
from models.core.encoding import Rows
from models.core.threads import over_chunks
from models.knn.bits import Bits
from models.knn.copies import find_copies, no_copies
from models.knn.distance import rank
from models.knn.indexes import FEW_NUMBERS, index_for
from models.knn.scan import Scan
from models.knn.shortlists import OVERFLOWED, Proposer, Shortlists, empty_shortlists, usual_capacity
from models.knn.space import Space
from models.knn.tree import Tree

Answers = Sequence[NDArray[Any]]
"""Arrays with an entry for each query."""

Reader = Callable[[Shortlists, Indices], Answers]
"""Takes ranked lists and their queries' positions. Its answers to overflowed lists are replaced."""

_MORE_ROOM = 16
_QUERIES_WORTH_ORDERING = 2000
_CHUNK_ENTRIES = 1 << 20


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

    def answers(self, queries: Rows, read: Reader) -> Answers:
        """What `read` makes of each query's k nearest rows and their ties."""
        capacity = usual_capacity(self._k)
        if queries.size < _QUERIES_WORTH_ORDERING or not isinstance(self._proposer, Tree):
            return self._in_chunks(queries, np.arange(queries.size), read, capacity)
        order = self._proposer.cache_friendly_order(queries)
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        answers = self._in_chunks(queries.take(order), order, read, capacity)
        return [answer.take(back, axis=0) for answer in answers]

    def _in_chunks(self, queries: Rows, positions: Indices, read: Reader, capacity: int) -> Answers:
        count = len(positions)
        if count == 1:
            return self._at_once(queries, positions, read, capacity)

        def chunk(start: int, end: int) -> Answers:
            return self._at_once(queries.between(start, end), positions[start:end], read, capacity)

        # Enough chunks for every core, and none whose lists take much memory.
        size = min(max(-(-count // 8), 128), 1024, 1 + _CHUNK_ENTRIES // capacity)
        return [
            np.concatenate(parts) for parts in zip(*over_chunks(chunk, count, size), strict=True)
        ]

    def _at_once(self, queries: Rows, positions: Indices, read: Reader, capacity: int) -> Answers:
        lists = empty_shortlists(len(positions), self._k, capacity)
        self._proposer.propose(queries, lists)
        overflowed = rank(self._ruler, queries, self._points, lists)
        answers = read(lists, positions)
        if overflowed:
            again = np.flatnonzero(lists.counts == OVERFLOWED)
            roomier = min(capacity * _MORE_ROOM, len(self._rows))
            repeated = self._in_chunks(queries.take(again), positions[again], read, roomier)
            for answer, correction in zip(answers, repeated, strict=True):
                answer[again] = correction
        return answers
