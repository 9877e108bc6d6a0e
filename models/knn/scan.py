"""Candidates by measuring every row: for text alone, and wherever no index applies or pays."""

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import borrowing_kernel
from models.core.data.encoding import Rows
from models.core.data.sparse import Sparse
from models.knn.distance import Ruler, distance
from models.knn.postings import postings_of, share_words
from models.knn.shortlists import EXACT, LIMIT, Shortlists, begin, finish, offer


class Scan:
    def __init__(self, ruler: Ruler, points: Rows, rows: Codes, word_count: int) -> None:
        self._ruler, self._points, self._rows = ruler, points, rows
        self._postings = postings_of(points.words, rows, word_count)

    def propose(self, queries: Rows, lists: Shortlists) -> None:
        shared = np.zeros(len(self._rows))
        _scan(self._ruler, queries, self._points, self._rows, self._postings, shared, lists)


@borrowing_kernel
def _scan(
    ruler: Ruler,
    queries: Rows,
    points: Rows,
    rows: Codes,
    postings: Sparse,
    shared: Floats,
    lists: Shortlists,
) -> None:
    for query in range(len(lists.counts)):
        if ruler.text_weight:
            share_words(postings, queries.words, query, shared)
        begin(lists, query, 0.0)
        for position, row in enumerate(rows):
            exact = distance(ruler, queries, query, points, row, shared[position])
            if exact <= lists.bounds[query, LIMIT]:
                offer(lists, query, row, exact, EXACT)
        finish(lists, query)
