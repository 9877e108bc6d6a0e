"""The order in which a k-d tree holds its rows."""

from functools import partial

import numpy as np

from models.core.arrays import Codes, Floats32, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks

_FEWEST_PAIRS, _MOST_PAIRS = 16, 128
_SCATTER = 0x9E3779B1
_ROWS_PER_THREAD = 1 << 15
_ROW_BITS = 32
_ROW = (1 << _ROW_BITS) - 1


def kd_order(places: Floats32, caps: Floats32, leaf_size: int) -> Codes:
    """An order in which every aligned run of `leaf_size` × 2ⁿ rows is one cell of the tree."""
    # A key is a coordinate above a row's number, so NumPy's partition moves both.
    keys = np.arange(len(places))

    def split(start: int, end: int, run: int, smallest_run: int) -> None:
        part, spreads = keys[start:end], np.empty_like(caps)
        while run > smallest_run:
            _key_by_widest_axis(places, places.view(np.int32), caps, run, spreads, part)
            whole = len(part) - len(part) % run
            for cells in part[:whole].reshape(-1, run), part[None, whole:]:
                if cells.shape[1] > run // 2:
                    cells.partition(run // 2)
            run //= 2

    # The first few levels are split one at a time, to give every core whole subtrees.
    run = leaf_size << (len(keys) // leaf_size).bit_length()
    while run > leaf_size:
        smallest_run = run // 2 if run > _ROWS_PER_THREAD else leaf_size
        map_chunks(partial(split, run=run, smallest_run=smallest_run), len(keys), run)
        run = smallest_run
    return keys.astype(np.int32)  # The low half of each.


@inlined_kernel
def _widest_axis(places: Floats32, caps: Floats32, cell: Indices, spreads: Floats32) -> int:
    for axis in range(len(caps)):
        spreads[axis] = 0
    pairs = max(_FEWEST_PAIRS, min(len(cell) // 8, _MOST_PAIRS))
    for pair in range(pairs):
        first = places[cell[pair * len(cell) // pairs] & _ROW]
        second = places[cell[((pair + 1) * _SCATTER & _ROW) * len(cell) >> _ROW_BITS] & _ROW]
        for axis in range(len(caps)):
            spreads[axis] += min(abs(first[axis] - second[axis]), caps[axis]) ** 2
    widest = 0
    for axis in range(len(caps)):
        widest = axis if spreads[axis] > spreads[widest] else widest
    return widest


@borrowing_kernel
def _key_by_widest_axis(
    places: Floats32, bits: Codes, caps: Floats32, run: int, spreads: Floats32, keys: Indices
) -> None:
    for start in range(0, len(keys), run):
        cell = keys[start : start + run]
        axis = _widest_axis(places, caps, cell, spreads)
        for position in range(len(cell)):
            row = cell[position] & _ROW
            # A float's bits order as it does, once those of a negative one are inverted.
            value = bits[row, axis]
            cell[position] = (value ^ (value >> 31 & 0x7FFFFFFF)) << _ROW_BITS | row
