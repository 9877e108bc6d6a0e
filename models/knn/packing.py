"""Columns of numbers in as few bytes as keep every value exact.

Most columns hold short decimals. Those are stored as whole numbers of their last digit's unit,
counted from the column's lowest value.
"""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats, Mask
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import map_chunks
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model

_TYPES: dict[int, type[np.generic]] = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.float64}
_RAW = 8
_CHUNK_CELLS = 1 << 16
_SURVEY_ROWS = 1 << 16

_MOST_DIGITS = 1e15
"""Whole numbers up to this size survive a division and a multiplication by a power of ten."""

_POWER, _LOW, _HIGH, _GAPS = range(4)


@borrowing_kernel
def _survey(numbers: Floats, found: Floats) -> None:
    """For each column: the power of ten that makes it whole, its range, and whether it has gaps."""
    powers, lows, highs, gaps = found[_POWER], found[_LOW], found[_HIGH], found[_GAPS]
    for row in numbers:
        inexact = 0
        for column in range(len(row)):
            value, power = row[column], powers[column]
            lows[column] = value if value < lows[column] else lows[column]
            highs[column] = value if value > highs[column] else highs[column]
            gaps[column] += value != value
            inexact += (abs(np.rint(value * power) / power - value) > 0) & (power <= _MOST_DIGITS)
        for column in range(len(row) if inexact else 0):
            value, power = row[column], powers[column]
            while power <= _MOST_DIGITS and abs(np.rint(value * power) / power - value) > 0:
                power *= 10
            powers[column] = power


def _plan(numbers: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Each column's bytes per value; and its power of ten, lowest whole number and gap code."""

    def survey(start: int, end: int) -> Floats:
        found = np.repeat([[1], [np.inf], [-np.inf], [0]], numbers.shape[1], axis=1)
        _survey(numbers[start:end], found)
        return found

    found = np.array(map_chunks(survey, len(numbers), _SURVEY_ROWS))
    powers, _, highs, gaps = found.max(0)
    ends = np.clip([found[:, _LOW].min(0), highs], -_MOST_DIGITS, _MOST_DIGITS)
    lows, highs = np.where(ends[0] <= ends[1], np.rint(ends * powers), 0)
    top_codes = highs - lows + (gaps > 0)
    whole = (powers <= _MOST_DIGITS) & (np.maximum(-lows, highs) < _MOST_DIGITS)
    sizes = np.select([whole & (top_codes < 256**size) for size in (1, 2, 4)], [1, 2, 4], _RAW)
    return sizes.astype(np.uint8), np.array([powers, lows, highs - lows + 1])


def packed(name: str, numbers: Floats) -> dict[str, NDArray[Any]]:
    sizes, scales = _plan(numbers)
    arrays: dict[str, NDArray[Any]] = {f"{name}_sizes": sizes, f"{name}_scales": scales}
    for size in set(sizes.tolist()):
        arrays[f"{name}_{size}"] = _block(numbers, sizes == size, scales, size)
    return arrays


def _columns(chosen: Mask) -> slice | Mask:
    """A slice is quicker to copy, where one will do."""
    return slice(None) if chosen.all() else chosen


def _block(numbers: Floats, chosen: Mask, scales: Floats, size: int) -> NDArray[Any]:
    columns = _columns(chosen)
    if size == _RAW:
        return np.ascontiguousarray(numbers[:, columns])
    powers, lows, gap_codes = scales[:, columns]
    block = np.empty((len(numbers), len(powers)), _TYPES[size])

    def fill(start: int, end: int) -> None:
        block[start:end] = np.fmin(np.rint(numbers[start:end, columns] * powers) - lows, gap_codes)

    map_chunks(fill, len(numbers), 1 + _CHUNK_CELLS // len(powers))
    return block


def unpacked(fitted: FittedState, name: str, row_count: int, column_count: int) -> Floats:
    sizes = fitted.array(f"{name}_sizes", np.uint8, (column_count,))
    scales = fitted.array(f"{name}_scales", np.float64, (3, column_count), -1e32, 1e32)
    if not set(sizes.tolist()) <= _TYPES.keys() or np.any(scales[_POWER] < 1):
        raise damaged_model(f"its array {name!r} is packed in an unknown way")
    blocks = {
        size: fitted.array(f"{name}_{size}", _TYPES[size], (row_count, count), allow_nan=True)
        for size, count in Counter(sizes.tolist()).items()
    }
    if blocks.keys() == {_RAW}:
        return np.asarray(blocks[_RAW], np.float64)
    numbers = np.empty((row_count, column_count))

    def fill(start: int, end: int) -> None:
        for size, block in blocks.items():
            columns, values = _columns(sizes == size), block[start:end].astype(np.float64)
            if size != _RAW:
                powers, lows, gap_codes = scales[:, columns]
                values[values == gap_codes] = np.nan
                values = (values + lows) / powers
            numbers[start:end, columns] = values

    map_chunks(fill, row_count, 1 + _CHUNK_CELLS // (1 + column_count))
    return numbers
