"""Picks rows for the solver to work on: distinct rows, and random samples."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.data.sparse import Sparse, keep_columns
from models.kmeans.points import Centres, Points


@inlined_kernel
def _coincide(dense: Floats, sparse: Sparse, row: int, other: int) -> bool:
    """Whether the distance between two rows comes out as zero."""
    for column in range(dense.shape[1]):
        if (dense[row, column] - dense[other, column]) ** 2 > 0:
            return False
    starts, columns, values = sparse
    shift = starts[other] - starts[row]
    if starts[other + 1] - starts[row + 1] != shift:
        return False
    for entry in range(starts[row], starts[row + 1]):
        twin = entry + shift
        if columns[entry] != columns[twin] or abs(values[entry] - values[twin]) > 1e-5:
            return False
    return True


@inlined_kernel
def _add_if_new(dense: Floats, sparse: Sparse, row: int, found: Indices, count: int) -> int:
    """Appends the row to `found[:count]` if it differs from those. Returns the new count."""
    for earlier in range(count):
        if _coincide(dense, sparse, row, found[earlier]):
            return count
    found[count] = row
    return count + 1


@borrowing_kernel
def _find_distinct(dense: Floats, sparse: Sparse, order: Indices, found: Indices) -> int:
    count = 0
    for row in order:
        count = _add_if_new(dense, sparse, row, found, count)
        if count == len(found):
            break
    return count


def distinct_rows(points: Points, wanted: int, order: Indices | None = None) -> Indices:
    """The first `wanted` rows that differ from each other, or as many as there are."""
    found = np.empty(wanted, np.int64)
    order = np.arange(points.size) if order is None else order
    return found[: _find_distinct(points.dense, points.sparse, order, found)]


@borrowing_kernel
def _count_distinct(
    dense: Floats, sparse: Sparse, labels: Codes, found: Indices, counts: Indices
) -> None:
    """`found` is (clusters, most): room for each cluster's first distinct rows."""
    for row, cluster in enumerate(labels):
        if counts[cluster] < found.shape[1]:
            counts[cluster] = _add_if_new(dense, sparse, row, found[cluster], counts[cluster])


def distinct_counts(points: Points, labels: Codes, k: int, most: int) -> Indices:
    """How many different rows each of `k` clusters holds, counted up to `most`."""
    counts = np.zeros(k, np.int64)
    _count_distinct(points.dense, points.sparse, labels, np.empty((k, most), np.int64), counts)
    return counts


def sample_rows(row_count: int, size: int, random: Generator) -> Indices:
    if row_count <= size:
        return np.arange(row_count)
    return np.sort(random.choice(row_count, size, replace=False))


class PointSample(NamedTuple):
    """Sampled rows, without the sparse columns that none of them uses, so centres stay small."""

    points: Points
    columns: Mask
    """Which sparse columns are kept. `narrowed` and `widened` convert centres by it."""

    @staticmethod
    def of(points: Points, rows: Indices) -> "PointSample":
        taken = points if len(rows) == points.size else points.take(rows)
        used = np.bincount(taken.sparse.columns, minlength=points.block_starts[-1]) > 0
        if used.all():
            return PointSample(taken, used)
        block_starts = np.concatenate(([0], np.cumsum(used)))[points.block_starts]
        sparse = keep_columns(taken.sparse, used)
        return PointSample(taken._replace(sparse=sparse, block_starts=block_starts), used)

    @staticmethod
    def draw(points: Points, size: int, k: int, random: Generator) -> "PointSample":
        """About `size` rows, with `k` distinct ones among them if there are that many."""
        rows = sample_rows(points.size, size, random)
        if len(rows) < points.size and len(distinct_rows(points, k, rows)) < k:
            rows = np.union1d(rows, distinct_rows(points, k))
        return PointSample.of(points, rows)

    def narrowed(self, centres: Centres) -> Centres:
        return Centres.of(centres.dense, centres.sparse[self.columns], self.points.block_count)

    def widened(self, centres: Centres) -> Centres:
        sparse = np.zeros((len(self.columns), centres.size))
        sparse[self.columns] = centres.sparse
        return centres._replace(sparse=sparse)
