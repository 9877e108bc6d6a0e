"""A column of numbers as a few hundred cells, between which the cuts of its bins may fall."""

import math

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel

_CELL_BITS = 8
CELLS = 1 << _CELL_BITS
_SLOTS_PER_CELL = 8
_BATCH_ROWS = 1024
_SORTED_VALUES = 1 << 17
_LEAST_DISTINCT_SHARE = 0.75


@inlined_kernel
def _divide(ordered: Floats, tops: Floats) -> int:
    """Fills in the cells' tops for a sorted column with its gaps last; returns how many.

    Half of the cells are shared out by rows and half by distinct values, so that a column that
    is mostly 0 keeps its detail.
    """
    present, steps = 0, 0
    for row in range(len(ordered)):
        present += ordered[row] == ordered[row]
    for row in range(1, present):
        steps += ordered[row - 1] < ordered[row]
    cells, step, due = 0, 0, 0
    for row in range(1, present):
        below, above = ordered[row - 1], ordered[row]
        if below < above:
            step += 1
            reached = (row * steps + step * present) * (CELLS // 2 - 1)
            if steps < CELLS or reached >= due:
                middle = below / 2 + above / 2
                tops[cells] = middle if below <= middle < above else below
                cells += 1
                due = (reached // (steps * present) + 1) * steps * present
    return cells + 1


@borrowing_kernel
def _divide_columns(ordered: Floats, tops: Floats, sizes: Indices) -> None:
    for column in range(len(ordered)):
        sizes[column] = _divide(ordered[column], tops[column])


def _sorted(columns: Floats) -> Floats:
    ordered = columns.T.copy()
    ordered.sort()
    return ordered


def _mostly_distinct(ordered: Floats) -> bool:
    """Where values recur or are absent, the few that a pool misses may be the telling ones."""
    return bool((ordered[:, :-1] < ordered[:, 1:]).mean(1).min() >= _LEAST_DISTINCT_SHARE)


def divide(numbers: Floats, pool: Indices | None) -> tuple[Floats, Indices]:
    """The top of each cell by (column, cell), infinite from the last; and how many cells."""
    tops, sizes = np.full((numbers.shape[1], CELLS), np.inf), np.empty(numbers.shape[1], np.int64)
    pooled = None if pool is None else numbers[pool]
    width = max(1, _SORTED_VALUES // len(numbers))
    for start in range(0, len(tops), width):
        block = slice(start, start + width)
        ordered = None if pooled is None else _sorted(pooled[:, block])
        if ordered is None or not _mostly_distinct(ordered):
            ordered = _sorted(numbers[:, block])
        _divide_columns(ordered, tops[block], sizes[block])
    return tops, sizes


@inlined_kernel
def _slot(value: float, centre: float, reach: float, last: float) -> np.int32:
    """Never falls as the value rises. Slots widen away from the centre, to suit long tails."""
    offset = value - centre
    place = (1 + math.copysign(1 - reach / (abs(offset) + reach), offset)) * (last / 2)
    return np.int32(place if place > 0 else 0.0)


@inlined_kernel
def _bisect(value: float, tops: Floats) -> int:
    """A fixed number of shifts, which leaves the processor no branch to guess."""
    cell = 0
    for bit in range(_CELL_BITS - 1, -1, -1):
        cell += int(tops[np.uint64(cell + (1 << bit) - 1)] < value) << bit
    return cell


@borrowing_kernel
def _count(
    numbers: Floats,
    first: int,
    labels: Codes,
    tops: Floats,
    centres: Floats,
    reaches: Floats,
    guesses: NDArray[np.uint8],
    slots: NDArray[np.uint32],
    counts: Indices,
) -> None:
    """Each slot names the first cell that it meets, so few values need a search."""
    width, last = len(tops), guesses.shape[1] - 1.0
    for column in range(width):
        cell = 0
        for slot in range(guesses.shape[1]):
            top = tops[column, cell]
            while top < np.inf and _slot(top, centres[column], reaches[column], last) < slot:
                cell += 1
                top = tops[column, cell]
            guesses[column, slot] = cell

    for start in range(0, len(numbers), len(slots)):
        batch, batch_labels = numbers[start : start + len(slots)], labels[start:]
        for row in range(len(batch)):  # Apart from the rest, so that it vectorises.
            for column in range(width):
                value = batch[row, np.uint64(first + column)]
                slots[row, column] = _slot(value, centres[column], reaches[column], last)
        for column in range(width):
            its_tops, its_guesses, its_counts = tops[column], guesses[column], counts[column]
            for row in range(len(batch)):
                value = batch[row, np.uint64(first + column)]
                cell = int(its_guesses[slots[row, column]])
                cell += its_tops[np.uint64(cell)] < value
                if its_tops[np.uint64(cell)] < value:
                    cell = _bisect(value, its_tops)
                its_counts[np.uint64(cell + 1), np.uint32(batch_labels[row])] += value == value


def count_cells(
    numbers: Floats, first: int, tops: Floats, sizes: Indices, labels: Codes, class_count: int
) -> Indices:
    """Rows by (column, 1 + cell, class), for as many columns from `first` on as have `tops`."""
    slot_count = min(_SLOTS_PER_CELL * sizes.max(initial=1), len(numbers))
    lower, centres, upper = (tops[np.arange(len(tops)), (sizes - 1) * i // 4] for i in (1, 2, 3))
    with np.errstate(invalid="ignore"):  # A constant column has no finite top.
        reaches = upper / 2 - lower / 2
    guesses = np.empty((len(tops), slot_count), np.uint8)
    slots = np.empty((min(len(numbers), _BATCH_ROWS), len(tops)), np.uint32)
    counts = np.zeros((len(tops), CELLS + 1, class_count), np.int64)
    _count(numbers, first, labels, tops, centres, reaches, guesses, slots, counts)
    return counts
