"""Categorical naive Bayes with additive (Lidstone) smoothing, for categories and binned numbers."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import kernel


class CategoryCounts(NamedTuple):
    starts: Indices
    """Column c's categories are `counts[starts[c] : starts[c + 1]]`."""
    counts: Indices
    """(categories of all columns, classes): the number of training rows."""

    def log_totals(self, alpha: float, left_out: int = 0) -> Floats:
        """Logs of the denominators (columns, classes), with `left_out` rows fewer in each."""
        totals = np.zeros((len(self.starts) - 1, self.counts.shape[1]), np.int64)
        sizes = np.diff(self.starts)
        filled = sizes > 0
        totals[filled] = np.add.reduceat(self.counts, self.starts[:-1][filled])
        return np.log(np.maximum(totals - left_out, 0) + alpha * np.maximum(sizes, 1)[:, None])

    def log_likelihoods(self, alpha: float) -> Floats:
        logs: Floats = np.log(self.counts + alpha)
        logs -= np.repeat(self.log_totals(alpha), np.diff(self.starts), axis=0)
        return logs

    def leave_one_out(self, codes: Codes, labels: Codes, alpha: float, out: Floats) -> None:
        """Fills `out` (columns, classes, rows) with log likelihoods; 0 for a code seen once."""
        logs = np.log(np.arange(self.counts.max(initial=0) + 1) + alpha)
        log_totals = np.stack([self.log_totals(alpha, left_out) for left_out in (0, 1)])
        _look_up(codes, labels, self, logs, log_totals, out)


def starts_of(sizes: Indices) -> Indices:
    return np.concatenate(([0], np.cumsum(sizes)))


@kernel
def _count(codes: Codes, labels: Codes, starts: Indices, counts: Indices) -> None:
    for row in range(len(codes)):
        for column in range(codes.shape[1]):
            if codes[row, column] >= 0:
                counts[starts[column] + codes[row, column], labels[row]] += 1


def count_categories(
    codes: Codes, sizes: Indices, labels: Codes, class_count: int
) -> CategoryCounts:
    starts = starts_of(sizes)
    counts = np.zeros((starts[-1], class_count), np.int64)
    _count(codes, labels, starts, counts)
    return CategoryCounts(starts, counts)


@kernel
def _look_up(
    codes: Codes,
    labels: Codes,
    table: CategoryCounts,
    logs: Floats,
    log_totals: Floats,
    out: Floats,
) -> None:
    """`logs[n]` is log(n + alpha); `log_totals` is (0 or 1 rows left out, columns, classes)."""
    for column in range(codes.shape[1]):
        for row in range(len(codes)):
            code, label, rows = codes[row, column], np.uint64(labels[row]), 0
            index = np.uint64(table.starts[column] + code)
            if code >= 0:
                for other in range(out.shape[1]):
                    count = table.counts[index, other]
                    out[column, other, row] = logs[np.uint64(count)] - log_totals[0, column, other]
                    rows += count
            if rows > 1:
                count = table.counts[index, label] - 1
                out[column, label, row] = logs[np.uint64(count)] - log_totals[1, column, label]
            else:
                for other in range(out.shape[1]):
                    out[column, other, row] = 0
