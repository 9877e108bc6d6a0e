"""Moves single rows (after Hartigan), counting what each move does to both centres.

A row pulls its own centre towards itself, so Lloyd's iteration leaves it there even when the
inertia would be lower without it. With small clusters, and above all with texts, that is common.
"""

from copy import deepcopy

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import inner_kernel, reordering_kernel
from models.core.data.sparse import Sparse
from models.kmeans.lloyd import Clustering
from models.kmeans.points import Centres, Points
from models.kmeans.totals import Totals, move_centres, transfer

_MAX_SWEEPS = 10
# Numbers and categories gain only while clusters are small; texts gain much, and for far longer.
_MAX_SWEEP_TERMS = 500_000
_MAX_TEXT_SWEEP_TERMS = 50_000_000


@inner_kernel
def _worth(square: float, size: float, is_text: bool) -> float:
    """The inertia that a centre saves in one block, from the squared length of its rows' sum."""
    return 2 * np.sqrt(max(square, 0.0)) if is_text else square / size


@reordering_kernel
def _sweep(
    dense: Floats,
    sparse: Sparse,
    block_starts: Indices,
    first_text: int,
    labels: Codes,
    totals: Totals,
    squares: Floats,
) -> int:
    """`squares` (blocks, clusters) holds the squared lengths of the sparse totals."""
    count, sizes = len(totals.sizes), totals.sizes
    gains, steps, after = np.empty(count), np.ones(count), np.empty(squares.shape)
    mover, source, moved = np.empty(1, np.int64), np.empty(1, np.int32), 0
    for row in range(len(dense)):
        own = labels[row]
        if sizes[own] == 1:
            continue
        steps[own] = -1
        for cluster in range(count):
            square, size = 0.0, float(sizes[cluster])
            for column in range(dense.shape[1]):
                square += (size * dense[row, column] - totals.dense[cluster, column]) ** 2
            gains[cluster] = -square / (size * (size + steps[cluster]))
        entry = sparse.starts[row]
        for block in range(len(squares)):
            for cluster in range(count):
                after[block, cluster] = 0
            while (
                entry < sparse.starts[row + 1] and sparse.columns[entry] < block_starts[block + 1]
            ):
                column, value = sparse.columns[entry], sparse.values[entry]
                for cluster in range(count):
                    after[block, cluster] += value * totals.sparse[column, cluster]
                entry += 1
            for cluster in range(count):
                step, size, before = steps[cluster], float(sizes[cluster]), squares[block, cluster]
                after[block, cluster] = before + 2 * step * after[block, cluster] + 1
                gains[cluster] += step * (
                    _worth(after[block, cluster], size + step, block >= first_text)
                    - _worth(before, size, block >= first_text)
                )
        steps[own] = 1
        best, most = own, gains[own] + 1e-9 * abs(gains[own])
        for cluster in range(count):
            if gains[cluster] > most:
                best, most = cluster, gains[cluster]
        if best != own:
            mover[0], source[0], labels[row], moved = row, own, best, moved + 1
            transfer(dense, sparse, mover, source, labels, totals)
            for block in range(len(squares)):
                squares[block, own], squares[block, best] = after[block, own], after[block, best]
    return moved


def polished(points: Points, clustering: Clustering) -> Centres | None:
    """Better centres, or None if no row gains by moving or there are too many to try."""
    has_text = points.first_text < points.block_count
    affordable = _MAX_TEXT_SWEEP_TERMS if has_text else _MAX_SWEEP_TERMS
    if points.size * points.width * clustering.centres.size > affordable:
        return None
    labels, totals = clustering.labels.copy(), deepcopy(clustering.totals)
    blocks = points.block_starts, points.first_text
    squares = np.add.reduceat(totals.sparse**2, points.block_starts[:-1])
    sweeps = 0
    while sweeps < _MAX_SWEEPS and _sweep(
        points.dense, points.sparse, *blocks, labels, totals, squares
    ):
        sweeps += 1
    if not sweeps:
        return None
    centres = deepcopy(clustering.centres)
    move_centres(totals, *blocks, centres, np.empty(centres.size))
    return centres
