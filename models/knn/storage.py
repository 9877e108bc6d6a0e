"""The training rows as a model file holds them, in as few bytes as keep every value exact.

A column of short decimals is stored as integers: scaled by a power of ten, less the column's
minimum (frame-of-reference encoding).
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Mask
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import map_chunks
from models.core.contract import Training
from models.core.data.encoding import Encoding, Rows
from models.core.data.sparse import Sparse, empty_sparse
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model

_TYPES: dict[int, type[np.generic]] = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.float64}
_RAW = 8
_CHUNK_CELLS = 1 << 16
_STATS_ROWS = 1 << 16

_MAX_WHOLE = 1e15
"""Whole numbers up to this size survive a division and a multiplication by a power of ten."""

_POWER, _LOW, _HIGH, _MISSING = range(4)


def _code_type(largest: int) -> Any:
    return np.min_scalar_type(largest).type


class LazyRowArrays(Mapping[str, NDArray[Any]]):
    """A fit's arrays. The rows are packed when first read, which most fits never need."""

    def __init__(self, training: Training, others: Mapping[str, NDArray[Any]]) -> None:
        self.training, self._others = training, others

    @cached_property
    def _all(self) -> dict[str, NDArray[Any]]:
        return {**self._others, **_packed_rows(self.training)}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._others[name] if name in self._others else self._all[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


def _packed_rows(training: Training) -> dict[str, NDArray[Any]]:
    numbers, categories, words = training.rows
    most_levels = training.encoding.level_counts.max(initial=0)
    arrays = packed("numbers", numbers) | {
        "categories": (categories + 1).astype(_code_type(most_levels)),
        "labels": training.labels.astype(_code_type(len(training.classes))),
    }
    if training.encoding.vocabularies:
        arrays |= {"words_starts": words.starts, "words_columns": words.columns}
        arrays |= packed("word_counts", words.values[:, None].copy())
    return arrays


def training_rows(fitted: FittedState, encoding: Encoding, class_count: int) -> tuple[Rows, Codes]:
    """The rows and their labels, checked if they come from a file."""
    if isinstance(fitted.arrays, LazyRowArrays):
        return fitted.arrays.training.rows, fitted.arrays.training.labels
    labels = fitted.array("labels", _code_type(class_count), (None,), 0, class_count - 1)
    row_count, level_counts = len(labels), encoding.level_counts
    numbers = unpacked(fitted, "numbers", row_count, len(encoding.number_features))
    code_type = _code_type(level_counts.max(initial=0))
    categories = fitted.array("categories", code_type, (row_count, len(level_counts)))
    if np.any(categories > level_counts):
        raise damaged_model("its rows hold categories that it does not list")
    words = _words(fitted, encoding, row_count)
    return Rows(numbers, categories.astype(np.int32) - 1, words), labels.astype(np.int32)


def _words(fitted: FittedState, encoding: Encoding, row_count: int) -> Sparse:
    if not encoding.vocabularies:
        return empty_sparse(row_count)
    value_count = len(fitted.array("words_columns", np.int32, (None,)))
    counts = unpacked(fitted, "word_counts", value_count, 1).ravel()
    if np.any(counts < 1):
        raise damaged_model("its rows hold a word less than once")
    whole = replace(fitted, arrays={**fitted.arrays, "words_values": counts})
    return whole.sparse("words", row_count, encoding.word_starts[-1])


@borrowing_kernel
def _column_stats(numbers: Floats, stats: Floats) -> None:
    """Updates each column's `stats`: the power of ten that makes it whole, min, max, NaN count."""
    powers, lows, highs, missing = stats[_POWER], stats[_LOW], stats[_HIGH], stats[_MISSING]
    for row in numbers:
        inexact = 0
        for column in range(len(row)):
            value, power = row[column], powers[column]
            lows[column] = value if value < lows[column] else lows[column]
            highs[column] = value if value > highs[column] else highs[column]
            missing[column] += value != value
            inexact += (abs(np.rint(value * power) / power - value) > 0) & (power <= _MAX_WHOLE)
        for column in range(len(row) if inexact else 0):
            value, power = row[column], powers[column]
            while power <= _MAX_WHOLE and abs(np.rint(value * power) / power - value) > 0:
                power *= 10
            powers[column] = power


def _plan(numbers: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Each column's bytes per value, and (3, columns): power of ten, minimum, code for NaN."""

    def chunk_stats(start: int, end: int) -> Floats:
        stats = np.repeat([[1], [np.inf], [-np.inf], [0]], numbers.shape[1], axis=1)
        _column_stats(numbers[start:end], stats)
        return stats

    stats = np.array(map_chunks(chunk_stats, len(numbers), _STATS_ROWS))
    powers, _, highs, missing = stats.max(0)
    ends = np.clip([stats[:, _LOW].min(0), highs], -_MAX_WHOLE, _MAX_WHOLE)
    lows, highs = np.where(ends[0] <= ends[1], np.rint(ends * powers), 0)
    top_codes = highs - lows + (missing > 0)
    whole = (powers <= _MAX_WHOLE) & (np.maximum(-lows, highs) < _MAX_WHOLE)
    sizes = np.select([whole & (top_codes < 256**size) for size in (1, 2, 4)], [1, 2, 4], _RAW)
    return sizes.astype(np.uint8), np.array([powers, lows, highs - lows + 1])


def packed(name: str, numbers: Floats) -> dict[str, NDArray[Any]]:
    """`numbers` (rows, columns) as named arrays, with one block of columns per byte width."""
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
    powers, lows, nan_codes = scales[:, columns]
    block = np.empty((len(numbers), len(powers)), _TYPES[size])

    def fill(start: int, end: int) -> None:
        block[start:end] = np.fmin(np.rint(numbers[start:end, columns] * powers) - lows, nan_codes)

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
                powers, lows, nan_codes = scales[:, columns]
                values[values == nan_codes] = np.nan
                values = (values + lows) / powers
            numbers[start:end, columns] = values

    map_chunks(fill, row_count, 1 + _CHUNK_CELLS // (1 + column_count))
    return numbers
