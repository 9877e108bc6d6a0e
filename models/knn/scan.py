"""Candidates by measuring every row: for text, and wherever no index applies or pays."""

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.encoding import Rows
from models.core.kernel import borrowing_kernel
from models.core.sparse import Sparse, row_of_each_value, take_rows
from models.knn.distance import Ruler, distance
from models.knn.shortlists import EXACT, LIMIT, Shortlists, begin, finish, offer


class Scan:
    def __init__(self, ruler: Ruler, points: Rows, rows: Codes, word_count: int) -> None:
        self._ruler, self._points, self._rows = ruler, points, rows
        words = take_rows(points.words, rows.astype(np.int64))
        by_word = np.argsort(words.columns, kind="stable")
        self._postings = Sparse(
            np.searchsorted(words.columns[by_word], np.arange(word_count + 1)),
            row_of_each_value(words)[by_word].astype(np.int32),
            words.values[by_word],
        )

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
    """`postings` lists, for each word, the positions in `rows` that hold it."""
    for query in range(len(lists.counts)):
        for entry in range(queries.words.starts[query], queries.words.starts[query + 1]):
            word, value = queries.words.columns[entry], queries.words.values[entry]
            for posting in range(postings.starts[word], postings.starts[word + 1]):
                shared[postings.columns[posting]] += value * postings.values[posting]
        begin(lists, query, 0.0)
        for position, row in enumerate(rows):
            exact = distance(ruler, queries, query, points, row, shared[position])
            shared[position] = 0
            if exact <= lists.bounds[query, LIMIT]:
                offer(lists, query, row, exact, EXACT)
        finish(lists, query)
