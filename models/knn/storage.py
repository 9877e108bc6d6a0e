"""The training rows as a model file holds them, in as few bytes as keep every value exact.

A column of short decimals is stored as integers: scaled by a power of ten, less the column's
minimum (frame-of-reference encoding).
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.compute.kernel import borrowing_kernel
from models.core.contract import Training
from models.core.data.encoding import Encoding, Rows
from models.core.data.moments import moments
from models.core.data.sparse import Sparse, empty_sparse
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.knn.origins import origin_arrays

_TYPES: dict[int, type[np.generic]] = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.float64}
_RAW = 8
_CHUNK_CELLS = 1 << 16
_TRIAL_ROWS = 256
_LARGEST_TARGET = 1e140
"""Sums of squares of such values stay finite."""

_MAX_WHOLE = 1e15
"""Whole numbers up to this size survive a division and a multiplication by a power of ten."""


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
    }
    if training.classes:
        arrays["labels"] = training.labels.astype(_code_type(len(training.classes)))
    else:
        arrays["values"] = training.values
    if training.origins:
        arrays |= origin_arrays(training.origins())
    if training.encoding.vocabularies:
        arrays |= {"words_starts": words.starts, "words_columns": words.columns}
        arrays |= packed("word_counts", words.values[:, None].copy())
    return arrays


def training_rows(
    fitted: FittedState, encoding: Encoding, class_count: int
) -> tuple[Rows, NDArray[Any]]:
    """The rows and their labels or values, checked if they come from a file."""
    if isinstance(fitted.arrays, LazyRowArrays):
        return fitted.arrays.training.rows, fitted.arrays.training.truth
    truth: NDArray[Any]
    if class_count:
        labels = fitted.array("labels", _code_type(class_count), (None,), 0, class_count - 1)
        truth = labels.astype(np.int32)
    else:
        truth = fitted.array("values", np.float64, (None,), -_LARGEST_TARGET, _LARGEST_TARGET)
    row_count, level_counts = len(truth), encoding.level_counts
    numbers = unpacked(fitted, "numbers", row_count, len(encoding.number_features))
    code_type = _code_type(level_counts.max(initial=0))
    categories = fitted.array("categories", code_type, (row_count, len(level_counts)))
    if np.any(categories > level_counts):
        raise damaged_model("its rows hold categories that it does not list")
    words = _words(fitted, encoding, row_count)
    return Rows(numbers, categories.astype(np.int32) - 1, words), truth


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
def _raise_powers(numbers: Floats, largest: Floats, powers: Floats) -> bool:
    """Raises each column's power of ten where a value is not yet whole. Says whether any rose."""
    has_risen = False
    for row in range(len(numbers)):
        for column in range(len(powers)):
            value, power = numbers[row, column], powers[column]
            while power * largest[column] < _MAX_WHOLE:
                if np.rint(value * power) / power == value or value != value:
                    break
                power = powers[column] = power * 10
                has_risen = True
    return has_risen


def _plan(numbers: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Each column's bytes per value; and (3, columns): the power of ten that makes its values
    whole, the least of them, and the code for NaN."""
    present, low, high, *_ = (statistic[0] for statistic in moments(numbers))
    largest, powers = np.maximum(-low, high).clip(min=1), np.ones(numbers.shape[1])
    # The first rows find the powers quickly; all of them must then agree.
    for rows in numbers[:_TRIAL_ROWS], numbers:
        while _raise_powers(rows, largest, powers):
            pass
    is_whole = powers * largest < _MAX_WHOLE
    low, high = np.where(is_whole, np.rint((low, high) * powers), 0)
    top_code = high - low + (present < len(numbers))
    sizes = np.select([is_whole & (top_code < 256**size) for size in (1, 2, 4)], (1, 2, 4), _RAW)
    nan_codes = np.where(is_whole & (present > 0), high - low + 1, 0)
    return sizes.astype(np.uint8), np.array([np.where(is_whole, powers, 1), low, nan_codes])


def packed(name: str, numbers: Floats) -> dict[str, NDArray[Any]]:
    """`numbers` (rows, columns) as named arrays, with one block of columns per byte width."""
    sizes, scales = _plan(numbers)
    arrays: dict[str, NDArray[Any]] = {f"{name}_sizes": sizes, f"{name}_scales": scales}
    for size in set(sizes.tolist()):
        powers, lows, nan_codes = scales[:, sizes == size]
        block = arrays[f"{name}_{size}"] = np.empty((len(numbers), len(powers)), _TYPES[size])
        for rows in _chunks(numbers):
            values = numbers[rows].compress(sizes == size, axis=1)
            block[rows] = (
                values if size == _RAW else np.fmin(np.rint(values * powers) - lows, nan_codes)
            )
    return arrays


def _chunks(numbers: Floats) -> Iterator[slice]:
    step = 1 + _CHUNK_CELLS // (1 + numbers.shape[1])
    return (slice(start, start + step) for start in range(0, len(numbers), step))


def unpacked(fitted: FittedState, name: str, row_count: int, column_count: int) -> Floats:
    sizes = fitted.array(f"{name}_sizes", np.uint8, (column_count,))
    scales = fitted.array(f"{name}_scales", np.float64, (3, column_count), -1e32, 1e32)
    if not set(sizes.tolist()) <= _TYPES.keys() or np.any(scales[0] < 1):
        raise damaged_model(f"its array {name!r} is packed in an unknown way")
    blocks = {
        size: fitted.array(f"{name}_{size}", _TYPES[size], (row_count, count), allow_nan=True)
        for size, count in Counter(sizes.tolist()).items()
    }
    if blocks.keys() == {_RAW}:
        return np.asarray(blocks[_RAW], np.float64)
    numbers = np.empty((row_count, column_count))
    for rows, (size, block) in product(_chunks(numbers), blocks.items()):
        values = block[rows].astype(np.float64)
        if size != _RAW:
            powers, lows, nan_codes = scales[:, sizes == size]
            values = (np.where(values == nan_codes, np.nan, values) + lows) / powers
        numbers[rows, sizes == size] = values
    return numbers
