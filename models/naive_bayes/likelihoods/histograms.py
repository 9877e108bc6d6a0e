"""Histograms of numeric columns by class. Their bucket edges are the candidate cuts for bins."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel

_BUCKET_BITS = 8
BUCKETS = 1 << _BUCKET_BITS
_BATCH_ROWS = 1024
_SORTED_VALUES = 1 << 17
_LEAST_DISTINCT_SHARE = 0.75


@inlined_kernel
def _column_edges(ordered: Floats, edges: Floats) -> int:
    """Fills in the buckets' upper `edges` for a sorted column (NaN last); returns their number.

    Half are spaced by quantiles of the rows and half by distinct values, so that a column that
    is mostly 0 keeps its detail.
    """
    present, steps = 0, 0
    for row in range(len(ordered)):
        present += ordered[row] == ordered[row]
    for row in range(1, present):
        steps += ordered[row - 1] < ordered[row]
    buckets, step, due = 0, 0, 0
    for row in range(1, present):
        below, above = ordered[row - 1], ordered[row]
        if below < above:
            step += 1
            # An edge falls where (share of rows + share of steps) / 2 passes the next bucket.
            reached = (row * steps + step * present) * (BUCKETS // 2 - 1)
            if steps < BUCKETS or reached >= due:
                middle = below / 2 + above / 2
                edges[buckets] = middle if below <= middle < above else below
                buckets += 1
                due = (reached // (steps * present) + 1) * steps * present
    return buckets + 1


@borrowing_kernel
def _fill_edges(ordered: Floats, edges: Floats, sizes: Indices) -> None:
    for column in range(len(ordered)):
        sizes[column] = _column_edges(ordered[column], edges[column])


def _sorted(columns: Floats) -> Floats:
    ordered = columns.T.copy()
    ordered.sort()
    return ordered


def _mostly_distinct(ordered: Floats) -> bool:
    """If values mostly repeat or are missing, a subsample may lack the few that matter."""
    return bool((ordered[:, :-1] < ordered[:, 1:]).mean(1).min() >= _LEAST_DISTINCT_SHARE)


def bucket_edges(numbers: Floats, subsample: Indices | None) -> tuple[Floats, Indices]:
    """Upper edges (columns, BUCKETS), padded with infinity, and each column's number of buckets."""
    edges = np.full((numbers.shape[1], BUCKETS), np.inf)
    sizes = np.empty(len(edges), np.int64)
    sampled = None if subsample is None else numbers[subsample]
    width = max(1, _SORTED_VALUES // len(numbers))
    for start in range(0, len(edges), width):
        block = slice(start, start + width)
        ordered = None if sampled is None else _sorted(sampled[:, block])
        if ordered is None or not _mostly_distinct(ordered):
            ordered = _sorted(numbers[:, block])
        _fill_edges(ordered, edges[block], sizes[block])
    return edges, sizes


@inlined_kernel
def _bisect(value: float, edges: Floats) -> int:
    """The bucket of `value`, by branchless binary search."""
    bucket = 0
    for bit in range(_BUCKET_BITS - 1, -1, -1):
        bucket += int(edges[np.uint64(bucket + (1 << bit) - 1)] < value) << bit
    return bucket


@borrowing_kernel
def _count(numbers: Floats, first: int, labels: Codes, edges: Floats, counts: Indices) -> None:
    # In batches of rows that stay in the cache while each of their columns is counted.
    for start in range(0, len(numbers), _BATCH_ROWS):
        batch, batch_labels = numbers[start : start + _BATCH_ROWS], labels[start:]
        for column in range(len(edges)):
            its_edges, its_counts = edges[column], counts[column]
            for row in range(len(batch)):
                value = batch[row, np.uint64(first + column)]
                bucket = _bisect(value, its_edges)
                its_counts[np.uint64(bucket + 1), np.uint32(batch_labels[row])] += value == value


def count_buckets(
    numbers: Floats, first: int, edges: Floats, labels: Codes, class_count: int
) -> Indices:
    """Row counts (columns, 1 + BUCKETS, classes) of the `len(edges)` columns from `first` on."""
    counts = np.zeros((len(edges), BUCKETS + 1, class_count), np.int64)
    _count(numbers, first, labels, edges, counts)
    return counts
