"""Numbers cut where the classes change, by Fayyad and Irani's minimum description length rule."""

import math
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks, thread_count
from models.naive_bayes.cells import CELLS, count_cells, divide
from models.naive_bayes.levels import Levels, starts_of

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
    below = 0
    for place in range(count - 1):  # Vectorised, this is several times quicker than bisecting.
        below += tops[np.uint64(first + place)] < value
    return first + below


@borrowing_kernel
def _find_bins(numbers: Floats, tops: Floats, starts: Indices, codes: Codes) -> None:
    for row in range(len(numbers)):
        for column in range(numbers.shape[1]):
            value, first = numbers[row, column], starts[column]
            line = bin_of(value, tops, first, starts[column + 1] - first)
            codes[row, column] = line - first if value == value else -1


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


@borrowing_kernel
def _cut_columns(sizes: Indices, before: Indices, n_log_n: Floats, ends_bin: Mask) -> None:
    """Makes running totals of each column's counts, and marks the cells at which a bin ends."""
    for column, cells in enumerate(sizes):
        running, ends = before[column], ends_bin[column]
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


def learn_bins(
    numbers: Floats, labels: Codes, class_count: int, pool: Indices | None = None
) -> Bins:
    """All rows are counted, but those of the `pool` may decide where a cut can fall."""
    n_log_n = np.arange(len(numbers) + 1, dtype=np.float64)
    n_log_n[1:] *= np.log(n_log_n[1:])

    def cut(start: int, end: int) -> tuple[Floats, Indices, Indices]:
        tops, sizes = divide(numbers[:, start:end], pool)
        before = count_cells(numbers, start, tops, sizes, labels, class_count)
        ends_bin = np.zeros(tops.shape, np.bool_)
        _cut_columns(sizes, before, n_log_n, ends_bin)
        owners, up_to = ends_bin.nonzero()[0], before[:, 1:][ends_bin]
        up_to[1:] -= up_to[:-1] * (owners[1:] == owners[:-1])[:, None]
        return np.nan_to_num(tops[ends_bin]), ends_bin.sum(1), up_to

    # Each block reads every row, so there are as few as keep the threads busy and the counts
    # small. No column's bins depend on its block.
    each_thread = max(-(-numbers.shape[1] // thread_count()), _BLOCK_VALUES // len(numbers))
    width = max(1, min(each_thread, _BLOCK_VALUES // (CELLS * class_count)))
    blocks = map_chunks(cut, numbers.shape[1], width)
    tops, sizes, counts = map(np.concatenate, zip(*blocks, strict=True))
    return Bins(tops, Levels(starts_of(sizes), counts))
