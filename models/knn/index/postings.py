"""An inverted index: for each word, the rows that contain it."""

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import inlined_kernel
from models.core.data.encoding import Rows
from models.core.data.sparse import Sparse, empty_sparse, row_of_each_value, take_rows
from models.knn.space.feature_space import FeatureSpace


def postings_of(space: FeatureSpace, points: Rows, rows: Codes) -> Sparse:
    """The posting lists: a sparse row for each word, whose columns are positions in `rows`."""
    words, word_count = points.words, space.encoding.word_starts[-1]
    if not len(words.values):
        return empty_sparse(word_count)
    taken = take_rows(words, rows.astype(np.int64))
    by_word = np.argsort(taken.columns, kind="stable")
    return Sparse(
        np.searchsorted(taken.columns[by_word], np.arange(word_count + 1)),
        row_of_each_value(taken)[by_word].astype(np.int32),
        taken.values[by_word],
    )


@inlined_kernel
def text_products(postings: Sparse, queries: Sparse, query: int, shared: Floats) -> None:
    """Sets `shared` (rows,) to the dot product of the query's text vector with each row's."""
    for position in range(len(shared)):
        shared[position] = 0
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        word, value = queries.columns[entry], queries.values[entry]
        start, end = postings.starts[word], postings.starts[word + 1]
        positions, values = postings.columns[start:end], postings.values[start:end]
        for posting in range(len(positions)):
            shared[np.uint32(positions[posting])] += value * values[posting]
