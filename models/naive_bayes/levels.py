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
        totals = np.zeros((len(self.starts) - 1, self.counts.shape[1]), np.int64)
        filled = self.starts[:-1] < self.starts[1:]
        totals[filled] = np.add.reduceat(self.counts, self.starts[:-1][filled])
        return totals

    def log_likelihoods(self, alpha: float, left_out: int = 0) -> Floats:
        """By (level, class), had that level and class so many rows fewer."""
        sizes = np.diff(self.starts)
        totals = np.maximum(self.totals() - left_out, 0) + alpha * sizes[:, None]
        smoothed = np.maximum(self.counts - left_out, 0) + alpha
        return np.log(smoothed / np.repeat(totals, sizes, axis=0))


def starts_of(sizes: Indices) -> Indices:
    return np.concatenate(([0], np.cumsum(sizes)))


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
def _look_up(
    codes: Codes, labels: Codes, starts: Indices, others: Floats, own: Floats, evidence: Floats
) -> None:
    """The tables are (levels + 1, classes); their last line, of zeros, is for gaps."""
    for column in range(codes.shape[1]):
        for row in range(len(codes)):
            code = codes[row, column]
            line = np.uint64(starts[column] + code if code >= 0 else starts[-1])
            for label in range(others.shape[1]):
                evidence[column, label, row] = others[line, label]
            evidence[column, labels[row], row] = own[line, labels[row]]


def held_out_levels(
    levels: Levels, codes: Codes, labels: Codes, alpha: float, evidence: Floats
) -> None:
    """Fills `evidence` (columns, classes, rows), with 0 for a level that no other row has."""
    known = levels.counts.sum(1, keepdims=True) > 1
    tables = np.zeros((2, len(known) + 1, levels.counts.shape[1]))
    for left_out, table in enumerate(tables):
        table[:-1] = levels.log_likelihoods(alpha, left_out) * known
    _look_up(codes, labels, levels.starts, tables[0], tables[1], evidence)
