"""Numbers as bytes: a value's bin is 1 + the count of its column's edges below it, 0 if missing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import map_chunks
from models.trees.nodes import ANY_NUMBER

Bytes = NDArray[np.uint8]

MAX_EDGES = 254
_CHUNK_ROWS = 1 << 14
_BLOCK_ROWS = 256


def edge_table(edges: Sequence[Floats]) -> Floats:
    """Each column's ascending edges, padded with `ANY_NUMBER` to (columns, `MAX_EDGES` + 1)."""
    table = np.full((len(edges), MAX_EDGES + 1), ANY_NUMBER)
    for row, known in zip(table, edges, strict=True):
        row[: len(known)] = known
    return table


def binned(numbers: Floats, edges: Floats) -> Bytes:
    """From (rows, columns) numbers and their `edge_table` to (columns, rows) bins."""
    bins = np.empty(numbers.shape[::-1], np.uint8)
    map_chunks(lambda start, end: _bin(numbers, edges, start, end, bins), len(numbers), _CHUNK_ROWS)
    return bins


@borrowing_kernel
def _bin(numbers: Floats, edges: Floats, start: int, end: int, bins: Bytes) -> None:
    """A binary search that takes a step for many rows at a time, so that none waits or branches."""
    for first in range(start, end, _BLOCK_ROWS):
        block = numbers[first : min(first + _BLOCK_ROWS, end)]
        for column in range(len(edges)):
            below = bins[column, first : first + len(block)]
            below[:] = 0
            step = 128
            while step:
                ahead = edges[column, step - 1 :]
                if ahead[0] < ANY_NUMBER:
                    for row in range(len(block)):
                        below[row] += step * (ahead[below[row]] < block[row, column])
                step >>= 1
            for row in range(len(block)):
                below[row] += block[row, column] == block[row, column]
