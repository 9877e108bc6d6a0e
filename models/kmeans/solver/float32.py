"""Nearest centres in float32 with SIMD, with error bounds that say when float64 must decide."""

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel, reordering_kernel

EPSILON32 = 2.0**-23
_UNDERFLOW32 = 1e-17
CEILING32 = 1e37

_LANES = 256
"""Rows in a batch, one to a SIMD lane."""
_STRIDE = _LANES + 16
"""Padded, so that a row's columns do not map to the same cache set."""


@reordering_kernel
def centres_as_float32(dense: Floats, origin: Floats) -> tuple[Floats32, Floats]:
    """Centres less `origin` as float32, padded to multiples of (2, 4); and their error bounds."""
    count, width = dense.shape
    centres32 = np.zeros((count + count % 2, (width + 3) // 4 * 4), np.float32)
    errors = np.empty(count)
    for centre in range(count):
        square = 0.0
        for column in range(width):
            value = dense[centre, column] - origin[column]
            centres32[centre, column] = value
            square += value * value
        errors[centre] = 4 * EPSILON32 * np.sqrt(square) + _UNDERFLOW32
    if count % 2:
        centres32[count, 0] = np.inf
    return centres32, errors


@reordering_kernel
def _nearest_two_batch(block: Floats32, lanes: int, centres: Floats32, ranks: Floats32) -> None:
    """Finds the two nearest centres of each row in `block`, a flat (columns, _STRIDE).

    `ranks`, a flat (5, _STRIDE), gets the nearest, its distance, and the second's; then scratch.
    """
    least, second, sums, next_sums = _STRIDE, 2 * _STRIDE, 3 * _STRIDE, 4 * _STRIDE
    for lane in range(lanes):
        ranks[lane] = ranks[sums + lane] = ranks[next_sums + lane] = 0
        ranks[least + lane] = ranks[second + lane] = CEILING32
    for pair in range(len(centres) // 2):
        one, other = centres[2 * pair], centres[2 * pair + 1]
        for quad in range(centres.shape[1] // 4):
            at = 4 * quad
            a0, a1, a2, a3 = one[at], one[at + 1], one[at + 2], one[at + 3]
            b0, b1, b2, b3 = other[at], other[at + 1], other[at + 2], other[at + 3]
            part = block[at * _STRIDE :]
            for lane in range(lanes):
                x0, x1 = part[lane], part[_STRIDE + lane]
                x2, x3 = part[2 * _STRIDE + lane], part[3 * _STRIDE + lane]
                ranks[sums + lane] += (
                    (x0 - a0) ** 2 + (x1 - a1) ** 2 + (x2 - a2) ** 2 + (x3 - a3) ** 2
                )
                ranks[next_sums + lane] += (
                    (x0 - b0) ** 2 + (x1 - b1) ** 2 + (x2 - b2) ** 2 + (x3 - b3) ** 2
                )
        # Counted in float32, since AVX2 would convert a choice of int64s one lane at a time.
        number = np.float32(2 * pair)
        next_number = number + np.float32(1)
        for lane in range(lanes):
            a, b, best = ranks[sums + lane], ranks[next_sums + lane], ranks[least + lane]
            low, high = min(a, b), max(a, b)
            winner = number if a <= b else next_number
            held = ranks[lane]
            # Without the added zeros LLVM emits masked stores, which are slow on AMD processors.
            ranks[lane] = (winner if low < best else held) + np.float32(0)
            ranks[second + lane] = min(min(ranks[second + lane], high), max(best, low))
            ranks[least + lane] = min(best, low) + np.float32(0)
            ranks[sums + lane] = ranks[next_sums + lane] = 0
    for lane in range(lanes):
        ranks[least + lane] = np.sqrt(ranks[least + lane])
        ranks[second + lane] = np.sqrt(ranks[second + lane])


@inlined_kernel
def _gather(dense: Floats, rows: Indices, origin: Floats, block: Floats32) -> None:
    """Transposes `rows`, less `origin`, into `block`."""
    # Column by column, so that the rows' cache misses overlap.
    for column in range(dense.shape[1]):
        part, offset = block[column * _STRIDE :], origin[column]
        for lane in range(len(rows)):
            part[lane] = dense[np.uint64(rows[lane]), column] - offset


@inner_kernel
def assign_float32(
    dense: Floats, rows: Indices, centres: Floats, origin: Floats, nearest: Codes, margins: Floats
) -> None:
    """Fills `nearest` and `margins`. A margin allows for rounding, so a positive one is certain."""
    centres32, errors = centres_as_float32(centres, origin)
    block = np.zeros(centres32.shape[1] * _STRIDE, np.float32)
    ranks = np.zeros(5 * _STRIDE, np.float32)
    shrink = 1 - (dense.shape[1] + 10) * EPSILON32
    for start in range(0, len(rows), _LANES):
        batch = rows[start : start + _LANES]
        _gather(dense, batch, origin, block)
        _nearest_two_batch(block, (len(batch) + 63) // 64 * 64, centres32, ranks)
        batch_nearest, batch_margins = nearest[start:], margins[start:]
        for lane in range(len(batch)):
            centre = np.uint32(ranks[lane])
            least, second = ranks[_STRIDE + lane], ranks[2 * _STRIDE + lane]
            batch_nearest[lane] = centre
            batch_margins[lane] = second * shrink - least - errors[centre]


def median_origin(centres: Floats) -> Floats:
    """The median of the centres: an origin near most rows, so that float32 loses few digits."""
    return np.asarray(np.sort(centres, axis=0)[len(centres) // 2])
