"""Column statistics that come out the same, bit for bit, in any row order and at any magnitude."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import map_chunks

Scale = Literal["minmax", "standard", "none"]

_LEAST_CHUNK_CELLS = 1 << 16
_MOST_CHUNKS = 16
_LEAST_CELLS_ABREAST = 256
_UNGROUPED = np.empty(0, np.int32)


class Moments(NamedTuple):
    """Each is (groups, columns), over the values that are present, and 0 where none is."""

    present: Floats
    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats
    """The population standard deviation."""

    def spread(self, scale: Scale) -> Floats:
        """What to divide by for that scaling; 1 for a constant column."""
        if scale == "none":
            return np.ones_like(self.mean)
        with np.errstate(over="ignore"):
            width = self.deviation if scale == "standard" else self.high - self.low
        return np.where(width >= np.finfo(float).tiny, np.minimum(width, np.finfo(float).max), 1.0)


@borrowing_kernel
def _extremes(cells: Floats, groups: Codes, found: Floats) -> None:
    """`found` is (counts, lows and highs; groups; the cells that are taken at a time)."""
    width = found.shape[2]
    for step in range(-(-len(cells) // width)):
        group = groups[step] if len(groups) else 0
        count, low, high = found[0, group], found[1, group], found[2, group]
        values = cells[step * width : (step + 1) * width]
        for column in range(len(values)):
            value = values[column]
            count[column] += value == value
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]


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
    """Terms lie in -1..1. Each is rounded onto two grids on which no sum has to round."""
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
    shape = (group_count, numbers.shape[1])
    if not numbers.size:
        return Moments(*np.zeros((5, *shape)))
    # Narrow rows are taken several abreast, so that they fill the vector registers.
    abreast = 1 if len(groups) else -(-_LEAST_CELLS_ABREAST // shape[1])
    # A chunk's own sums must cost little beside its rows.
    parts = min(numbers.size // max(_LEAST_CHUNK_CELLS, 32 * shape[0] * shape[1]), _MOST_CHUNKS)
    chunk_size = len(numbers) // (1 << (parts // 2).bit_length()) + 1

    def gathered(add: Callable[..., None], initial: list[float], *given: object) -> Floats:
        """What `add` makes of each initial value: (those values, partial results, *shape)."""

        def chunk(start: int, end: int) -> Floats:
            found = np.empty((len(initial), group_count, abreast * shape[1]))
            found.T[:] = initial
            add(numbers[start:end].ravel(), groups[start:end], *given, found)
            return found.reshape(len(initial), abreast, *shape)

        return np.concatenate(map_chunks(chunk, len(numbers), chunk_size), axis=1)

    counts, lows, highs = gathered(_extremes, [0.0, np.inf, -np.inf])
    count = counts.sum(0)
    low, high = np.where(count > 0, (lows.min(0), highs.max(0)), 0.0)
    # Halves cannot overflow when subtracted, and a power of two scales without rounding.
    factor = np.ldexp(1.0, -np.clip(np.frexp(high / 2 - low / 2)[1], -1022, 1023))
    grid = 3 * 2.0 ** (len(numbers).bit_length() + 1)

    def average(centre: Floats, squared: bool) -> Floats:
        terms = np.tile((centre, factor), abreast)
        coarse, fine = gathered(_exact_sums, [0.0, 0.0], *terms, grid, squared).sum(1)
        return np.asarray((coarse + fine) / np.maximum(count, 1))

    half_mean = low / 2 + average(low / 2, False) / factor
    deviation = np.sqrt(average(half_mean, True)) / factor * 2
    return Moments(count, low, high, np.clip(half_mean * 2, low, high), deviation)
