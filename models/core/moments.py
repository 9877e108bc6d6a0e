"""Column statistics that come out the same, bit for bit, in any row order and at any magnitude."""

from typing import Literal, NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.kernel import kernel
from models.core.threads import over_chunks

Scale = Literal["minmax", "standard", "none"]

_LEAST_CHUNK_CELLS = 1 << 16
_MOST_CHUNKS = 16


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


@kernel
def _extremes(numbers: Floats, groups: Codes, count: Floats, low: Floats, high: Floats) -> None:
    for row in range(len(numbers)):
        group = groups[row]
        for column in range(numbers.shape[1]):
            value = numbers[row, column]
            count[group, column] += value == value
            low[group, column] = value if value < low[group, column] else low[group, column]
            high[group, column] = value if value > high[group, column] else high[group, column]


@kernel
def _exact_sums(
    numbers: Floats,
    groups: Codes,
    centre: Floats,
    factor: Floats,
    grid: float,
    squared: bool,
    coarse: Floats,
    fine: Floats,
) -> None:
    """Terms lie in -1..1. Each is rounded onto two grids on which no sum has to round."""
    fine_grid = grid * grid * 2.0**-53
    for row in range(len(numbers)):
        group = groups[row]
        for column in range(numbers.shape[1]):
            term = (numbers[row, column] / 2 - centre[group, column]) * factor[group, column]
            term = term * term if squared else term
            term = term if term == term else 0.0
            head = (term + grid) - grid
            coarse[group, column] += head
            fine[group, column] += ((term - head) + fine_grid) - fine_grid


def moments(numbers: Floats, groups: Codes | None = None, group_count: int = 1) -> Moments:
    shape = (group_count, numbers.shape[1])
    if not numbers.size:
        return Moments(*np.zeros((5, *shape)))
    members = np.zeros(len(numbers), np.int32) if groups is None else groups
    # A chunk's own sums must cost little beside its rows.
    parts = min(numbers.size // max(_LEAST_CHUNK_CELLS, 32 * shape[0] * shape[1]), _MOST_CHUNKS)
    chunk_size = len(numbers) // (1 << (parts // 2).bit_length()) + 1

    def extremes(start: int, end: int) -> tuple[Floats, Floats, Floats]:
        found = np.zeros(shape), np.full(shape, np.inf), np.full(shape, -np.inf)
        _extremes(numbers[start:end], members[start:end], *found)
        return found

    counts, lows, highs = zip(*over_chunks(extremes, len(numbers), chunk_size), strict=True)
    count = np.sum(counts, axis=0)
    low = np.where(count > 0, np.min(lows, axis=0), 0.0)
    high = np.where(count > 0, np.max(highs, axis=0), 0.0)
    # Halves cannot overflow when subtracted, and a power of two scales without rounding.
    factor = np.ldexp(1.0, -np.clip(np.frexp(high / 2 - low / 2)[1], -1022, 1023))
    grid = 3 * 2.0 ** (len(numbers).bit_length() + 1)

    def average(centre: Floats, squared: bool) -> Floats:
        def sums(start: int, end: int) -> Floats:
            found = np.zeros((2, *shape))
            chunk = numbers[start:end], members[start:end]
            _exact_sums(*chunk, centre, factor, grid, squared, found[0], found[1])
            return found

        coarse, fine = np.sum(over_chunks(sums, len(numbers), chunk_size), axis=0)
        return np.asarray((coarse + fine) / np.maximum(count, 1))

    half_mean = low / 2 + average(low / 2, False) / factor
    deviation = np.sqrt(average(half_mean, True)) / factor * 2
    return Moments(count, low, high, np.clip(half_mean * 2, low, high), deviation)
