"""Sums a node's gradients by bin, and moves its rows to its children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.boosted_trees.growth.state import HISTOGRAM_STRIDE, RowNumbers
from models.core.arrays import Indices
from models.core.compute.intrinsics import prefetch
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.trees.bins import Bytes

_ROWS_AHEAD = 16


@borrowing_kernel
def add_to_histogram(
    by_row: Bytes, gradients: Indices, rows: RowNumbers, histogram: Indices
) -> None:
    width, last = by_row.shape[1], len(rows) - 1
    for place in range(len(rows)):
        coming = np.int64(rows[min(place + _ROWS_AHEAD, last)])
        prefetch(by_row, coming * width)
        prefetch(by_row, coming * width + width - 1)
        prefetch(gradients, coming)
        bins, gradient = by_row[rows[place]], gradients[rows[place]]
        for column in range(width):
            histogram[np.uint64(column * HISTOGRAM_STRIDE + bins[column])] += gradient


@inlined_kernel
def drain_histogram(histogram: Indices, sweeps: NDArray[Any], left_sums: Indices) -> None:
    """Turns the bins into each cut's running sum, and sets them to zero again."""
    for number in range(len(sweeps)):
        sweep = sweeps[number]
        first = sweep["column"] * HISTOGRAM_STRIDE
        running = 0 if sweep["missing_branch"] else histogram[first]
        bins, sums = histogram[first + 1 :], left_sums[sweep["start"] : sweep["end"]]
        for cut in range(len(sums)):
            running += bins[cut]
            sums[cut] = running
    for sweep in sweeps:
        first = sweep["column"] * HISTOGRAM_STRIDE
        histogram[first : first + sweep["end"] - sweep["start"] + 2] = 0


@borrowing_kernel
def partition(
    bins: Bytes, bin: int, missing_branch: int, rows: RowNumbers, spare: RowNumbers
) -> int:
    """Moves the rows of branch 0 to the front, keeping their order, and returns their number."""
    limit, lefts, rights = np.uint8(bin - missing_branch), np.uint64(0), np.uint64(0)
    for place in range(len(rows)):
        row = rows[place]
        rows[lefts] = spare[rights] = row
        goes_right = np.uint64(np.uint8(bins[row] - missing_branch) > limit)
        lefts, rights = lefts + np.uint64(1) - goes_right, rights + goes_right
    tail = rows[lefts:]
    for place in range(len(tail)):
        tail[place] = spare[place]
    return np.int64(lefts)  # type: ignore[return-value]
