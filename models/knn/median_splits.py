"""The order in which a k-d tree holds its rows."""

import numpy as np

from models.core.arrays import Codes, Singles
from models.core.kernel import borrowing_kernel, inlined_kernel
from models.core.threads import over_chunks
from models.knn.lanes import LANES

_SAMPLED_PAIRS = 24
_SCATTER = 0x9E3779B1


def kd_order(places: Singles, caps: Singles) -> Codes:
    """An order in which every aligned run of LANES × 2ⁿ rows is one cell of the tree."""
    order = np.arange(len(places), dtype=np.int32)
    keys = np.empty(len(places), np.float32)

    def split(run: int, smallest_run: int) -> None:
        def split_run(start: int, end: int) -> None:
            spreads = np.empty_like(caps)
            _split(places, caps, order[start:end], keys[start:end], spreads, run, smallest_run)

        over_chunks(split_run, len(order), run)

    # The first few splits are made one level at a time, to give every core whole subtrees.
    run = LANES << (len(order) // LANES).bit_length()
    while run > 1 << 15:
        split(run, run // 2)
        run //= 2
    split(run, LANES)
    return order


@inlined_kernel
def _widest_axis(places: Singles, caps: Singles, order: Codes, spreads: Singles) -> int:
    for axis in range(len(caps)):
        spreads[axis] = 0
    half = len(order) // 2
    for pair in range(0, half, 1 + half // _SAMPLED_PAIRS):
        first, second = places[order[pair]], places[order[half + pair]]
        for axis in range(len(caps)):
            spreads[axis] += min(abs(first[axis] - second[axis]), caps[axis]) ** 2
    widest = 0
    for axis in range(len(caps)):
        widest = axis if spreads[axis] > spreads[widest] else widest
    return widest


@inlined_kernel
def _partition(keys: Singles, order: Codes, pivot: float, inclusive: bool) -> int:
    """Move the keys below the pivot to the front, with no branch to mispredict; count them."""
    below = np.uint64(0)
    for position in range(len(keys)):
        key, row = keys[position], order[position]
        keys[position], order[position] = keys[below], order[below]
        keys[below], order[below] = key, row
        below += np.uint64((key < pivot) | (inclusive & (key == pivot)))
    return int(np.int64(below))


@inlined_kernel
def _select(keys: Singles, order: Codes, middle: int) -> None:
    """Put the `middle` smallest keys first."""
    start, end, inclusive, pivot = 0, len(keys), False, keys[0]
    while start < middle < end:
        if not inclusive:
            one, two = keys[start + _SCATTER % (end - start)], keys[(start + end) // 2]
            pivot = max(min(one, two), min(max(one, two), keys[end - 1]))
        below = start + _partition(keys[start:end], order[start:end], pivot, inclusive)
        if inclusive and middle <= below:
            return
        # With nothing below the pivot, the next round takes off the keys that equal it.
        inclusive = below == start
        start, end = (start, below) if middle < below else (below, end)


@borrowing_kernel
def _split(
    places: Singles,
    caps: Singles,
    order: Codes,
    keys: Singles,
    spreads: Singles,
    run: int,
    smallest_run: int,
) -> None:
    while run > smallest_run:
        for start in range(0, len(order) - run // 2, run):
            cell = order[start : start + run]
            axis = _widest_axis(places, caps, cell, spreads)
            for position, row in enumerate(cell):
                keys[position] = places[row, axis]
            _select(keys[: len(cell)], cell, run // 2)
        run //= 2
