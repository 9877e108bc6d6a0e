"""Each cluster's running totals, and the centres that follow from them."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, kernel
from models.core.data.sparse import Sparse
from models.kmeans.points import Centres


class Totals(NamedTuple):
    """Each cluster's rows added up, laid out as `Centres` are; and how many they are."""

    dense: Floats
    sparse: Floats
    sizes: Indices


@borrowing_kernel
def transfer(
    dense: Floats, sparse: Sparse, rows: Indices, sources: Codes, labels: Codes, totals: Totals
) -> None:
    """Takes each row out of its source (if not -1), and into the cluster that `labels` gives."""
    for move in range(len(rows)):
        row = rows[move]
        for cluster, sign in ((sources[move], -1), (labels[row], 1)):
            if cluster < 0:
                continue
            totals.sizes[cluster] += sign
            for column in range(dense.shape[1]):
                totals.dense[cluster, column] += sign * dense[row, column]
            for entry in range(sparse.starts[row], sparse.starts[row + 1]):
                totals.sparse[sparse.columns[entry], cluster] += sign * sparse.values[entry]


@kernel
def move_centres(
    totals: Totals, block_starts: Indices, first_text: int, centres: Centres, drift: Floats
) -> float:
    """Moves `centres` in place, notes how far in `drift`, and returns the inertia that it saves.

    A text's centre is scaled to unit length, which makes the nearest one that of highest cosine.
    """
    count = len(drift)
    for centre in range(count):
        square = 0.0
        for column in range(centres.dense.shape[1]):
            mean = totals.dense[centre, column] / totals.sizes[centre]
            square += (mean - centres.dense[centre, column]) ** 2
            centres.dense[centre, column] = mean
        drift[centre], centres.apart[centre] = square, len(block_starts) - 1
    divisors = np.empty(count)
    for block in range(len(block_starts) - 1):
        columns = range(block_starts[block], block_starts[block + 1])
        for centre in range(count):
            divisors[centre] = 0.0 if block >= first_text else totals.sizes[centre] ** 2
        if block >= first_text:
            for column in columns:
                for centre in range(count):
                    divisors[centre] += totals.sparse[column, centre] ** 2
        for centre in range(count):
            divisors[centre] = 1 / np.sqrt(divisors[centre])
        for column in columns:
            for centre in range(count):
                mean = totals.sparse[column, centre] * divisors[centre]
                drift[centre] += (mean - centres.sparse[column, centre]) ** 2
                centres.apart[centre] += mean * mean
                centres.sparse[column, centre] = mean
    saved = 0.0
    for centre in range(count):
        saved += totals.sizes[centre] * drift[centre]
        drift[centre] = np.sqrt(drift[centre])
    return saved
