"""The training rows as a model file holds them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes
from models.core.contract import Training
from models.core.data.encoding import Encoding, Rows
from models.core.data.sparse import Sparse, empty_sparse
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.knn.packing import packed, unpacked


def _code_type(largest: int) -> Any:
    return np.min_scalar_type(largest).type


class FreshArrays(Mapping[str, NDArray[Any]]):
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
    if isinstance(fitted.arrays, FreshArrays):
        return fitted.arrays.training.rows, fitted.arrays.training.labels
    labels = fitted.array("labels", _code_type(class_count), (None,), 0, class_count - 1)
    row_count, level_counts = len(labels), encoding.level_counts
    numbers = unpacked(fitted, "numbers", row_count, len(encoding.number_features))
    code_type = _code_type(level_counts.max(initial=0))
    categories = fitted.array("categories", code_type, (row_count, len(level_counts)))
    if np.any(categories > level_counts):
        raise damaged_model("its rows hold categories that it does not list")
    words = (
        _words(fitted, encoding, row_count) if encoding.vocabularies else empty_sparse(row_count)
    )
    return Rows(numbers, categories.astype(np.int32) - 1, words), labels.astype(np.int32)


def _words(fitted: FittedState, encoding: Encoding, row_count: int) -> Sparse:
    value_count = len(fitted.array("words_columns", np.int32, (None,)))
    counts = unpacked(fitted, "word_counts", value_count, 1).ravel()
    if np.any(counts < 1):
        raise damaged_model("its rows hold a word less than once")
    whole = replace(fitted, arrays={**fitted.arrays, "words_values": counts})
    return whole.sparse("words", row_count, encoding.word_starts[-1])
