"""Finds each query's neighbours, by whichever way of proposing candidates suits the rows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Indices
from models.core.encoding import Rows
from models.core.sparse import Sparse
from models.core.threads import over_chunks
from models.knn.bits import Bits
from models.knn.coordinates import axes_for, places_of
from models.knn.copies import find_copies, no_copies
from models.knn.distance import COSINE, MANHATTAN, rank
from models.knn.products import Products
from models.knn.scan import Scan
from models.knn.shortlists import OVERFLOWED, Shortlists, empty_shortlists
from models.knn.space import Space
from models.knn.tree import Tree

Answers = Sequence[NDArray[Any]]
"""Arrays with an entry for each query."""

Reader = Callable[[Shortlists, Indices], Answers]
"""Takes ranked lists and their queries' positions. Its answers to overflowed lists are replaced."""

_SPARE_ENTRIES = 32
_MORE_ROOM = 16
_QUERIES_WORTH_ORDERING = 2000
_CHUNK_ENTRIES = 1 << 20

_TREE_AXES = 10
"""Up to this many numbers, a tree always wins; from `_PRODUCT_AXES` on, it is not worth a trial."""
_PRODUCT_AXES = 64
_SMALL_CELLS = 1 << 16
_TRIAL_QUERIES = 16
_TREE_COST = 6
"""Of measuring a row in the tree, against bounding it in a matrix product."""


class Search:
    """Without `indexed` it is ready at once, and measures every row for every query."""

    def __init__(self, space: Space, points: Rows, labels: Codes, k: int, *, indexed: bool) -> None:
        self._space, self._ruler, self._points, self._indexed = space, space.ruler, points, indexed
        self.copies = (
            find_copies(space.ruler, points, labels) if indexed else no_copies(len(labels))
        )
        self._rows = np.flatnonzero(self.copies.counts).astype(np.int32)
        self._k = k
        self._bits = None
        if indexed and not self._ruler.text_weight and points.numbers.shape[1] > _TREE_AXES:
            self._bits = Bits.of(self._ruler, points, self._rows)
        if self._bits is None:
            self._proposer  # noqa: B018  (built here, where its own work can use every core)

    @cached_property
    def _proposer(self) -> Scan | Tree | Products:
        index = self._index() if self._indexed else None
        word_count = self._space.encoding.word_starts[-1]
        return index or Scan(self._ruler, self._points, self._rows, word_count)

    def _index(self) -> Tree | Products | None:
        ruler, rows = self._ruler, self._rows
        if ruler.text_weight or (ruler.metric == COSINE and ruler.mismatches.any()):
            return None
        axes = axes_for(ruler, self._points)
        if not len(axes.caps):
            return None
        places, slacks = places_of(ruler, axes, self._points, rows)
        if np.isinf(slacks).any():
            return None
        if ruler.metric == MANHATTAN or len(axes.numbers) <= _TREE_AXES:
            return Tree(ruler, axes, places, rows)
        if len(axes.numbers) < _PRODUCT_AXES:
            tree = Tree(ruler, axes, places, rows)
            trial = self._points.take(rows[:: 1 + len(rows) // _TRIAL_QUERIES].astype(np.int64))
            lists = empty_shortlists(trial.size, self._k + 1, 2 * self._k + _SPARE_ENTRIES)
            measured = tree.propose(trial, lists) / trial.size
            if measured * _TREE_COST < len(rows) or places.size < _SMALL_CELLS:
                return tree
            del tree
        return Products(ruler, axes, places, rows)

    def answers(self, queries: Rows, read: Reader) -> Answers:
        """What `read` makes of each query's k nearest rows and their ties."""
        capacity = 2 * self._k + _SPARE_ENTRIES
        if queries.size < _QUERIES_WORTH_ORDERING or self._bits or not isinstance(self._proposer, Tree):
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
            starts, columns, values = queries.words
            words = Sparse(starts[start : end + 1], columns, values)
            part = Rows(queries.numbers[start:end], queries.categories[start:end], words)
            return self._at_once(part, positions[start:end], read, capacity)

        size = min(max(-(-count // 4), 64), 1024, 1 + _CHUNK_ENTRIES // capacity)
        return [
            np.concatenate(parts) for parts in zip(*over_chunks(chunk, count, size), strict=True)
        ]

    def _at_once(self, queries: Rows, positions: Indices, read: Reader, capacity: int) -> Answers:
        lists = empty_shortlists(len(positions), self._k, capacity)
        if self._bits is None or not self._bits.try_to_propose(queries, lists):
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
