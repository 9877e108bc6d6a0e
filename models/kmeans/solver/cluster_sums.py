"""The update step: each cluster's running sums, and the centres computed from them."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, kernel
from models.core.data.sparse import Sparse
from models.kmeans.points import Centres

Moves = tuple[Indices, Codes]
"""Rows that changed cluster, in ascending order, and the cluster that each left (or -1)."""


class ClusterSums(NamedTuple):
    """The sum of each cluster's rows, laid out as in `Centres`, and its row count."""

    dense: Floats
    sparse: Floats
    sizes: Indices


@borrowing_kernel
def move_rows(
    dense: Floats, sparse: Sparse, rows: Indices, sources: Codes, labels: Codes, sums: ClusterSums
) -> None:
    """Subtracts each row from its source cluster (unless -1), and adds it to its label's."""
    for move in range(len(rows)):
        row = rows[move]
        for cluster, sign in ((sources[move], -1), (labels[row], 1)):
            if cluster < 0:
                continue
            sums.sizes[cluster] += sign
            for column in range(dense.shape[1]):
                sums.dense[cluster, column] += sign * dense[row, column]
            for entry in range(sparse.starts[row], sparse.starts[row + 1]):
                sums.sparse[sparse.columns[entry], cluster] += sign * sparse.values[entry]


@kernel
def move_centres(
    sums: ClusterSums, block_starts: Indices, first_text: int, centres: Centres, drift: Floats
) -> float:
    """Moves `centres` in place, notes how far in `drift`, and returns the inertia that it saves.

    A text's centre is scaled to unit length, as in spherical k-means.
    """
    count = len(drift)
    for centre in range(count):
        square = 0.0
        for column in range(centres.dense.shape[1]):
            mean = sums.dense[centre, column] / sums.sizes[centre]
            square += (mean - centres.dense[centre, column]) ** 2
            centres.dense[centre, column] = mean
        drift[centre], centres.norm_terms[centre] = square, len(block_starts) - 1
    divisors = np.empty(count)
    for block in range(len(block_starts) - 1):
        columns = range(block_starts[block], block_starts[block + 1])
        for centre in range(count):
            divisors[centre] = 0.0 if block >= first_text else sums.sizes[centre] ** 2
        if block >= first_text:
            for column in columns:
                for centre in range(count):
                    divisors[centre] += sums.sparse[column, centre] ** 2
        for centre in range(count):
            divisors[centre] = 1 / np.sqrt(divisors[centre])
        for column in columns:
            for centre in range(count):
                mean = sums.sparse[column, centre] * divisors[centre]
                drift[centre] += (mean - centres.sparse[column, centre]) ** 2
                centres.norm_terms[centre] += mean * mean
                centres.sparse[column, centre] = mean
    saved = 0.0
    for centre in range(count):
        saved += sums.sizes[centre] * drift[centre]
        drift[centre] = np.sqrt(drift[centre])
    return saved
