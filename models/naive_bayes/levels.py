"""Columns that take one of a few levels: categories, and numbers once they are binned."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.kernel import kernel


class Levels(NamedTuple):
    starts: Indices
    """Each column's first line in `counts`, then the number of lines."""
    counts: Indices
    """Training rows by (level, class)."""

    def totals(self) -> Indices:
        """Rows that have a value, by (column, class)."""
        return sums_between(self.counts, self.starts)

    def log_likelihoods(self, alpha: float) -> Floats:
        sizes = np.diff(self.starts)
        totals = np.repeat(self.totals() + alpha * sizes[:, None], sizes, axis=0)
        return np.log((self.counts + alpha) / totals)


def starts_of(sizes: Indices) -> Indices:
    return np.concatenate(([0], np.cumsum(sizes)))


def sums_between(counts: Indices, starts: Indices) -> Indices:
    """The sum of each run of lines; a run may be empty."""
    sums = np.zeros((len(starts) - 1, counts.shape[1]), np.int64)
    filled = starts[:-1] < starts[1:]
    sums[filled] = np.add.reduceat(counts, starts[:-1][filled])
    return sums


@kernel
def _count(codes: Codes, labels: Codes, starts: Indices, counts: Indices) -> None:
    for row in range(len(codes)):
        for column in range(codes.shape[1]):
            if codes[row, column] >= 0:
                counts[starts[column] + codes[row, column], labels[row]] += 1


def count_levels(codes: Codes, sizes: Indices, labels: Codes, class_count: int) -> Levels:
    starts = starts_of(sizes)
    counts = np.zeros((starts[-1], class_count), np.int64)
    _count(codes, labels, starts, counts)
    return Levels(starts, counts)


@kernel
def _held_out_counts(
    codes: Codes, labels: Codes, starts: Indices, counts: Indices, found: Floats, known: Floats
) -> None:
    """`found` is (columns, classes, rows); `known` is (columns, rows), and starts as 0."""
    for column in range(codes.shape[1]):
        for row in range(len(codes)):
            if codes[row, column] >= 0:
                others = -1
                for label in range(counts.shape[1]):
                    count = counts[starts[column] + codes[row, column], label]
                    found[column, label, row] = count - (label == labels[row])
                    others += count
                known[column, row] = others > 0


class HeldOutLevels:
    """Some training rows, each as the other rows would see it."""

    def __init__(self, levels: Levels, codes: Codes, labels: Codes) -> None:
        self._levels, self._labels = levels, labels
        self._found = np.zeros((codes.shape[1], levels.counts.shape[1], len(codes)))
        self._known = np.zeros((codes.shape[1], len(codes)))
        _held_out_counts(codes, labels, *levels, self._found, self._known)

    def evidence(self, alpha: float) -> Floats:
        """Log likelihoods (columns, classes, rows); 0 for a level that no other row has."""
        totals = self._levels.totals()[..., None]
        sizes = np.maximum(np.diff(self._levels.starts), 1)[:, None, None]
        own = self._labels == np.arange(totals.shape[1])[:, None]
        with_row, without_row = totals + alpha * sizes, np.maximum(totals - 1, 0) + alpha * sizes
        evidence = self._found + alpha
        evidence /= np.where(own, without_row, with_row)
        np.log(evidence, out=evidence)
        evidence *= self._known[:, None]
        return evidence
