"""Hartigan's method: moves one row at a time, counting the move's effect on both centres.

A row pulls its own centre towards itself, so Lloyd's iteration leaves it there even when the
inertia would be lower without it. With small clusters, and above all with texts, that is common.
"""

from copy import deepcopy

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import inner_kernel, reordering_kernel
from models.kmeans.points import Centres, Points
from models.kmeans.solver.cluster_sums import ClusterSums, move_centres, move_rows
from models.kmeans.solver.lloyd import KMeansSolution

_MAX_SWEEPS = 10
# Numbers and categories gain only while clusters are small; texts gain much, and for far longer.
_MAX_SWEEP_COST = 500_000
_MAX_TEXT_SWEEP_COST = 50_000_000


@inner_kernel
def _inertia_saved(square: float, size: float, is_text: bool) -> float:
    """The inertia that a centre saves in one block, from the squared length of its rows' sum."""
    return 2 * np.sqrt(max(square, 0.0)) if is_text else square / size


@reordering_kernel
def _sweep(points: Points, labels: Codes, sums: ClusterSums, sq_norms: Floats) -> int:
    """Moves each row to the cluster that lowers the inertia most, and returns how many moved.

    `sq_norms` (blocks, clusters) holds the squared norms of the sparse sums, and is kept current.
    """
    dense, sparse, block_starts, first_text = points
    count, sizes = len(sums.sizes), sums.sizes
    gains, signs, after = np.empty(count), np.ones(count), np.empty(sq_norms.shape)
    mover, source, moved = np.empty(1, np.int64), np.empty(1, np.int32), 0
    for row in range(len(dense)):
        own = labels[row]
        if sizes[own] == 1:
            continue
        signs[own] = -1
        for cluster in range(count):
            square, size = 0.0, float(sizes[cluster])
            for column in range(dense.shape[1]):
                square += (size * dense[row, column] - sums.dense[cluster, column]) ** 2
            gains[cluster] = -square / (size * (size + signs[cluster]))
        entry, row_end = sparse.starts[row], sparse.starts[row + 1]
        for block in range(len(sq_norms)):
            for cluster in range(count):
                after[block, cluster] = 0
            while entry < row_end and sparse.columns[entry] < block_starts[block + 1]:
                column, value = sparse.columns[entry], sparse.values[entry]
                for cluster in range(count):
                    after[block, cluster] += value * sums.sparse[column, cluster]
                entry += 1
            for cluster in range(count):
                sign, size, before = signs[cluster], float(sizes[cluster]), sq_norms[block, cluster]
                after[block, cluster] = before + 2 * sign * after[block, cluster] + 1
                gains[cluster] += sign * (
                    _inertia_saved(after[block, cluster], size + sign, block >= first_text)
                    - _inertia_saved(before, size, block >= first_text)
                )
        signs[own] = 1
        best, most = own, gains[own] + 1e-9 * abs(gains[own])
        for cluster in range(count):
            if gains[cluster] > most:
                best, most = cluster, gains[cluster]
        if best != own:
            mover[0], source[0], labels[row], moved = row, own, best, moved + 1
            move_rows(dense, sparse, mover, source, labels, sums)
            for block in range(len(sq_norms)):
                sq_norms[block, own], sq_norms[block, best] = after[block, own], after[block, best]
    return moved


def hartigan(points: Points, clustering: KMeansSolution) -> Centres | None:
    """Better centres, or None if no row gains by moving or there are too many to try."""
    has_text = points.first_text < points.block_count
    max_cost = _MAX_TEXT_SWEEP_COST if has_text else _MAX_SWEEP_COST
    if points.size * points.distance_cost * clustering.centres.size > max_cost:
        return None
    labels, sums = clustering.labels.copy(), deepcopy(clustering.sums)
    sq_norms = np.add.reduceat(sums.sparse**2, points.block_starts[:-1])
    sweeps = 0
    while sweeps < _MAX_SWEEPS and _sweep(points, labels, sums, sq_norms):
        sweeps += 1
    if not sweeps:
        return None
    centres = deepcopy(clustering.centres)
    move_centres(sums, points.block_starts, points.first_text, centres, np.empty(centres.size))
    return centres
