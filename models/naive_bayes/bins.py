"""Numbers cut where the classes change, by Fayyad and Irani's minimum description length rule."""

import math
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Flags, Floats, Indices
from models.core.kernel import borrowing_kernel, inlined_kernel
from models.core.threads import over_chunks
from models.naive_bayes.levels import Levels, starts_of

_CELLS = 256
"""A column is first divided into at most this many cells; cuts fall between cells."""
_BATCH_ROWS = 512
_BLOCK_VALUES = 1 << 17


class Bins(NamedTuple):
    tops: Floats
    """The largest value of each bin in `levels`. That of a column's last bin is not read."""
    levels: Levels

    def codes(self, numbers: Floats) -> Codes:
        codes = np.empty(numbers.shape, np.int32)
        _find_bins(numbers, self.tops, self.levels.starts, codes)
        return codes


@inlined_kernel
def bin_of(value: float, tops: Floats, first: int, count: int) -> int:
    """The line of the first of `count` bins that reaches up to `value`, or else of the last."""
    while count > 1:
        half = count >> 1
        first += half & -int(tops[np.uint64(first + half - 1)] < value)
        count -= half
    return first


@borrowing_kernel
def _find_bins(numbers: Floats, tops: Floats, starts: Indices, codes: Codes) -> None:
    for row in range(len(numbers)):
        for column in range(numbers.shape[1]):
            value, first = numbers[row, column], starts[column]
            line = bin_of(value, tops, first, starts[column + 1] - first)
            codes[row, column] = line - first if value == value else -1


@inlined_kernel
def _divide(ordered: Floats, tops: Floats) -> int:
    """Fills in the cells' tops for a sorted column with its gaps last; returns how many.

    Half of the cells are shared out by rows and half by distinct values, so that a column that
    is mostly 0 keeps its detail.
    """
    present, steps = 0, 0
    for row in range(len(ordered)):
        present += ordered[row] == ordered[row]
    for row in range(1, present):
        steps += ordered[row - 1] < ordered[row]
    cells, step, due = 0, 0, 0
    for row in range(1, present):
        below, above = ordered[row - 1], ordered[row]
        if below < above:
            step += 1
            reached = (row * steps + step * present) * (_CELLS // 2 - 1)
            if steps < _CELLS or reached >= due:
                middle = below / 2 + above / 2
                tops[cells] = middle if below <= middle < above else below
                cells += 1
                due = (reached // (steps * present) + 1) * steps * present
    return cells + 1


@inlined_kernel
def _entropy(before: Indices, start: int, end: int, n_log_n: Floats) -> tuple[float, int, int]:
    """The summed entropy, rows and classes of cells `start..end`, from running counts."""
    total, rows, classes = 0.0, 0, 0
    for label in range(before.shape[1]):
        count = before[end, label] - before[start, label]
        total += n_log_n[count]
        rows += count
        classes += count > 0
    return n_log_n[rows] - total, rows, classes


@inlined_kernel
def _best_cut(before: Indices, start: int, end: int, n_log_n: Floats) -> int:
    """The cell that begins the upper side, or `end` if no cut pays for its own description."""
    whole, rows, classes = _entropy(before, start, end, n_log_n)
    best, least, sides = end, whole, 0.0
    for cut in range(start + 1, end):
        lower, lower_rows, lower_classes = _entropy(before, start, cut, n_log_n)
        upper, upper_rows, upper_classes = _entropy(before, cut, end, n_log_n)
        if lower + upper < least:
            best, least = cut, lower + upper
            sides = lower_classes * lower / lower_rows + upper_classes * upper / upper_rows
    if best == end:
        return end
    groupings = classes * math.log(3) + math.log1p(-2 * 3.0 ** -float(classes))
    cost = math.log(rows - 1) + groupings - classes * whole / rows + sides
    return best if whole - least > cost else end


@inlined_kernel
def _count_cells(
    values: Floats, labels: Codes, tops: Floats, cells: Codes, counts: Indices
) -> None:
    """Bisects for a batch of values in step, which leaves the processor no branch to guess."""
    for first in range(0, len(values), len(cells)):
        batch, batch_labels = values[first : first + len(cells)], labels[first:]
        for row in range(len(batch)):
            cells[row] = 0
        half = _CELLS >> 1
        while half:
            if tops[half - 1] < np.inf:
                for row in range(len(batch)):
                    cells[row] += half * (tops[np.uint32(cells[row] + half - 1)] < batch[row])
            half >>= 1
        for row in range(len(batch)):
            counts[np.uint32(cells[row]), np.uint32(batch_labels[row])] += batch[row] == batch[row]


@borrowing_kernel
def _cut_columns(
    columns: Floats,
    ordered: Floats,
    labels: Codes,
    n_log_n: Floats,
    scratch: Codes,
    tops: Floats,
    before: Indices,
    ends_bin: Flags,
) -> None:
    """Fills, by column and cell: its top, the rows before it, and whether a bin ends there."""
    for column in range(len(columns)):
        running, ends = before[column], ends_bin[column]
        cells = _divide(ordered[column], tops[column])
        _count_cells(columns[column], labels, tops[column], scratch, running[1:])
        for cell in range(cells):
            for label in range(running.shape[1]):
                running[cell + 1, label] += running[cell, label]
        ends[cells - 1] = True
        for start in range(cells):
            while start == 0 or ends[start - 1]:
                end = start + 1
                while not ends[end - 1]:
                    end += 1
                cut = _best_cut(running, start, end, n_log_n)
                if cut == end:
                    break
                ends[cut - 1] = True


def learn_bins(numbers: Floats, labels: Codes, class_count: int) -> Bins:
    n_log_n = np.arange(len(numbers) + 1, dtype=np.float64)
    n_log_n[1:] *= np.log(n_log_n[1:])

    def cut(start: int, end: int) -> tuple[Floats, Indices, Indices]:
        columns = numbers[:, start:end].T.copy()
        tops = np.full((end - start, _CELLS), np.inf)
        before = np.zeros((end - start, _CELLS + 1, class_count), np.int64)
        ends_bin = np.zeros((end - start, _CELLS), np.bool_)
        scratch = np.empty(_BATCH_ROWS, np.int32)
        _cut_columns(columns, np.sort(columns), labels, n_log_n, scratch, tops, before, ends_bin)
        owners, up_to = ends_bin.nonzero()[0], before[:, 1:][ends_bin]
        up_to[1:] -= up_to[:-1] * (owners[1:] == owners[:-1])[:, None]
        return np.nan_to_num(tops[ends_bin]), ends_bin.sum(1), up_to

    width = max(1, _BLOCK_VALUES // max(len(numbers), _CELLS * class_count))
    blocks = over_chunks(cut, numbers.shape[1], width)
    tops, sizes, counts = map(np.concatenate, zip(*blocks, strict=True))
    return Bins(tops, Levels(starts_of(sizes), counts))
