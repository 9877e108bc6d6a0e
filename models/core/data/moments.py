"""Column statistics that come out the same, bit for bit, in any row order and at any magnitude."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import map_chunks

_MIN_CHUNK_CELLS = 1 << 16
_MAX_CHUNKS = 16
_MIN_BATCH_CELLS = 256
_UNGROUPED = np.empty(0, np.int32)


class Moments(NamedTuple):
    """Each is (groups, columns). Missing values are skipped, and a column with none left gets 0."""

    present: Floats
    """How many values are not missing."""
    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats
    """The population standard deviation."""


@borrowing_kernel
def _extremes(cells: Floats, groups: Codes, found: Floats) -> None:
    """Updates the counts, minima and maxima in `found`, which is (3, groups, cells in a batch)."""
    width = found.shape[2]
    for step in range(-(-len(cells) // width)):
        group = groups[step] if len(groups) else 0
        count, low, high = found[0, group], found[1, group], found[2, group]
        values = cells[step * width : (step + 1) * width]
        for column in range(len(values)):
            value = values[column]
            count[column] += value == value
            # Without the added zeros LLVM emits masked stores, which are slow on AMD processors.
            low[column] = (value if value < low[column] else low[column]) + 0.0
            high[column] = (value if value > high[column] else high[column]) + 0.0


@borrowing_kernel
def _exact_sums(
    cells: Floats,
    groups: Codes,
    centre: Floats,
    factor: Floats,
    grid: float,
    squared: bool,
    found: Floats,
) -> None:
    """Adds `(cell / 2 - centre) * factor`, or its square, to the coarse and fine sums in `found`.

    Reproducible summation by pre-rounding (Demmel and Nguyen): each term, in -1..1, is rounded to
    two fixed-point grids on which addition is exact, so the order of the terms does not matter.
    """
    width, fine_grid = found.shape[2], grid * grid * 2.0**-53
    for step in range(-(-len(cells) // width)):
        group = groups[step] if len(groups) else 0
        coarse, fine = found[0, group], found[1, group]
        values = cells[step * width : (step + 1) * width]
        for column in range(len(values)):
            term = (values[column] / 2 - centre[group, column]) * factor[group, column]
            term = term * term if squared else term
            term = term if term == term else 0.0
            head = (term + grid) - grid
            coarse[column] += head
            fine[column] += ((term - head) + fine_grid) - fine_grid


def moments(numbers: Floats, groups: Codes = _UNGROUPED, group_count: int = 1) -> Moments:
    """The statistics of `numbers` (rows, columns), by group if `groups` (rows,) is given."""
    shape = (group_count, numbers.shape[1])
    if not numbers.size:
        return Moments(*np.zeros((5, *shape)))
    # Narrow rows are batched end to end, so that they fill the vector registers.
    batch_rows = 1 if len(groups) else -(-_MIN_BATCH_CELLS // shape[1])
    # Chunks are large enough that merging their partial sums costs little.
    parts = min(numbers.size // max(_MIN_CHUNK_CELLS, 32 * shape[0] * shape[1]), _MAX_CHUNKS)
    chunk_size = len(numbers) // (1 << (parts // 2).bit_length()) + 1

    def accumulate(add: Callable[..., None], initial: list[float], *given: object) -> Floats:
        """Runs the kernel `add` on each chunk. Returns (len(initial), partial results, *shape)."""

        def chunk(start: int, end: int) -> Floats:
            found = np.empty((len(initial), group_count, batch_rows * shape[1]))
            found.T[:] = initial
            add(numbers[start:end].ravel(), groups[start:end], *given, found)
            return found.reshape(len(initial), batch_rows, *shape)

        return np.concatenate(map_chunks(chunk, len(numbers), chunk_size), axis=1)

    counts, lows, highs = accumulate(_extremes, [0.0, np.inf, -np.inf])
    count = counts.sum(0)
    low, high = np.where(count > 0, (lows.min(0), highs.max(0)), 0.0)
    # Halves cannot overflow when subtracted, and a power of two scales without rounding.
    factor = np.ldexp(1.0, -np.clip(np.frexp(high / 2 - low / 2)[1], -1022, 1023))
    grid = 3 * 2.0 ** (len(numbers).bit_length() + 1)

    def average(centre: Floats, squared: bool) -> Floats:
        terms = np.tile((centre, factor), batch_rows)
        coarse, fine = accumulate(_exact_sums, [0.0, 0.0], *terms, grid, squared).sum(1)
        return np.asarray((coarse + fine) / np.maximum(count, 1))

    half_mean = low / 2 + average(low / 2, False) / factor
    deviation = np.sqrt(average(half_mean, True)) / factor * 2
    return Moments(count, low, high, np.clip(half_mean * 2, low, high), deviation)
