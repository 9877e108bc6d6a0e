"""Hashes of encoded rows, for finding duplicates."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows

Hashes = NDArray[np.uint64]

_CHUNK_CELLS = 1 << 18


def row_hashes(rows: Rows, ignored: Mask | None = None) -> Hashes:
    """A 64-bit hash of each row (multilinear hashing), equal for rows with equal features.

    `ignored` marks columns to leave out: one flag for each number, then for each category.
    """
    width = rows.numbers.shape[1] + rows.categories.shape[1] + 1
    factors = np.random.default_rng(0).integers(2**64, size=width, dtype=np.uint64) | np.uint64(1)
    if ignored is not None:
        factors[:-1][ignored] = 0
    bits = rows.numbers.view(np.uint64), rows.words.values.view(np.uint64)
    hashes = np.empty(rows.size, np.uint64)
    map_chunks(partial(_hash, rows, *bits, factors, hashes), rows.size, 1 + _CHUNK_CELLS // width)
    return hashes


def is_among(hashes: Hashes, known: Hashes) -> Mask:
    """As `np.isin`, which is several times slower."""
    known = np.sort(known)
    return np.asarray(known.take(np.searchsorted(known, hashes), mode="clip") == hashes)


@inlined_kernel
def _mixed(bits: np.uint64) -> np.uint64:
    """Spreads the bits, since whole numbers as floats differ only in their top few."""
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))


@borrowing_kernel
def _hash(
    rows: Rows, numbers: Hashes, counts: Hashes, factors: Hashes, out: Hashes, start: int, end: int
) -> None:
    """`numbers` and `counts` are the bits of the rows' numbers and word counts."""
    category_factors = factors[numbers.shape[1] :]
    for row in range(start, end):
        words = np.uint64(0)
        for entry in range(rows.words.starts[row], rows.words.starts[row + 1]):
            words += _mixed(_mixed(np.uint64(rows.words.columns[entry])) + counts[entry])
        total = _mixed(words) * factors[-1]
        for column in range(numbers.shape[1]):
            total += _mixed(numbers[row, column]) * factors[column]
        for column in range(rows.categories.shape[1]):
            code = np.uint64(np.int64(rows.categories[row, column]))
            total += _mixed(code) * category_factors[column]
        out[row] = total
