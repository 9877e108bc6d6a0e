"""Columns that take one of a few levels: categories, and numbers once they are binned."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import kernel


class Levels(NamedTuple):
    starts: Indices
    """Each column's first line in `counts`, then the number of lines."""
    counts: Indices
    """Training rows by (level, class)."""

    def log_totals(self, alpha: float, left_out: int = 0) -> Floats:
        """Of the smoothed rows that have a value, by (column, class)."""
        totals = np.zeros((len(self.starts) - 1, self.counts.shape[1]), np.int64)
        sizes = np.diff(self.starts)
        filled = sizes > 0
        totals[filled] = np.add.reduceat(self.counts, self.starts[:-1][filled])
        return np.log(np.maximum(totals - left_out, 0) + alpha * np.maximum(sizes, 1)[:, None])

    def log_likelihoods(self, alpha: float) -> Floats:
        logs: Floats = np.log(self.counts + alpha)
        logs -= np.repeat(self.log_totals(alpha), np.diff(self.starts), axis=0)
        return logs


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
    codes: Codes, labels: Codes, levels: Levels, logs: Floats, log_totals: Floats, evidence: Floats
) -> None:
    """`logs` is by count; `log_totals` is by (rows left out, column, class)."""
    for column in range(codes.shape[1]):
        for row in range(len(codes)):
            code, label, rows = codes[row, column], np.uint64(labels[row]), 0
            line = np.uint64(levels.starts[column] + code)
            if code >= 0:
                for other in range(evidence.shape[1]):
                    count = levels.counts[line, other]
                    evidence[column, other, row] = (
                        logs[np.uint64(count)] - log_totals[0, column, other]
                    )
                    rows += count
            if rows > 1:
                count = levels.counts[line, label] - 1
                evidence[column, label, row] = logs[np.uint64(count)] - log_totals[1, column, label]
            else:
                for other in range(evidence.shape[1]):
                    evidence[column, other, row] = 0


def held_out_levels(
    levels: Levels, codes: Codes, labels: Codes, alpha: float, evidence: Floats
) -> None:
    """Fills `evidence` (columns, classes, rows), with 0 for a level that no other row has."""
    logs = np.log(np.arange(levels.counts.max(initial=0) + 1) + alpha)
    log_totals = np.stack([levels.log_totals(alpha, left_out) for left_out in (0, 1)])
    _look_up(codes, labels, levels, logs, log_totals, evidence)
