"""Candidates by brute force: for text alone, and wherever no other index applies or pays."""

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import borrowing_kernel
from models.core.data.encoding import Rows
from models.core.data.sparse import Sparse
from models.knn.index.candidates import EXACT, LIMIT, CandidateLists, finish, push, reset
from models.knn.index.postings import postings_of, text_products
from models.knn.space.distance import DistanceMetric, distance
from models.knn.space.feature_space import FeatureSpace


class BruteForce:
    def __init__(self, space: FeatureSpace, points: Rows, rows: Codes) -> None:
        self._metric, self._points, self._rows = space.metric, points, rows
        self._postings = postings_of(space, points, rows)

    def propose(self, queries: Rows, lists: CandidateLists) -> None:
        shared = np.zeros(len(self._rows))
        _scan(self._metric, queries, self._points, self._rows, self._postings, shared, lists)


@borrowing_kernel
def _scan(
    metric: DistanceMetric,
    queries: Rows,
    points: Rows,
    rows: Codes,
    postings: Sparse,
    shared: Floats,
    lists: CandidateLists,
) -> None:
    for query in range(len(lists.counts)):
        if metric.text_weight:
            text_products(postings, queries.words, query, shared)
        reset(lists, query, 0.0)
        for position, row in enumerate(rows):
            exact = distance(metric, queries, query, points, row, shared[position])
            if exact <= lists.bounds[query, LIMIT]:
                push(lists, query, row, exact, EXACT)
        finish(lists, query)
