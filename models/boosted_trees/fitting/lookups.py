"""Turns categories, and numbers that act as codes, into counts and target means."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.boosted_trees.columns import Lookups
from models.boosted_trees.fitting.target import BoostTarget
from models.core.arrays import Codes, Floats, Indices
from models.core.contract import Training
from models.core.splits import thinned

_PRIOR_ROWS = 5.0
_COMMON_ROWS = 20
_MAX_MEANS = 8
"""For one column. With more classes than this, only the commonest have a mean."""
_SAMPLE_ROWS = 30_000
_MIN_CODES, _MIN_ROWS_PER_CODE = 24, 2
_NEIGHBOURING_CODES = 4
_LEAST_JAGGED_SHARE = 0.3
"""Of the variance between values, the part among neighbours. For arbitrary codes it is 3/4."""
_LEAST_VARIANCE_RATIO, _STANDARD_ERRORS = 1.2, 5


class CodedColumn(NamedTuple):
    source: int
    keys: Floats
    places: NDArray[np.integer]
    """Each row's position in `keys`; `len(keys)` for a missing number."""
    default_place: int
    """The position that stands for any value which is not in `keys`."""


class OutOfFold(NamedTuple):
    """Some neighbouring columns' values for the kept rows, each learnt from the other folds."""

    values: Floats
    """(cells, columns). The rows of one level and fold share a cell, which saves much memory."""
    cells: NDArray[np.integer]
    """Each kept row's position in `values`."""


class LookupLearner:
    """Chooses the lookups once, so that every bag learns the same ones from its own rows."""

    def __init__(self, training: Training, target: BoostTarget) -> None:
        self._target = target
        self._outputs = np.arange(1)
        if target.class_count > 2:
            self._outputs = np.argsort(-np.bincount(training.labels), kind="stable")[:_MAX_MEANS]
        numbers, categories, _ = training.rows
        self._counted = [
            _category_column(source, categories[:, source - numbers.shape[1]], count)
            for source, count in enumerate(training.encoding.level_counts, numbers.shape[1])
        ]
        # Two levels are told apart by their counts alone.
        self._averaged = [c for c in self._counted if np.count_nonzero(np.bincount(c.places)) > 2]
        self._averaged += self._integer_codes(numbers)
        self.has_means = bool(self._averaged)

    def learn(self, kept: Indices, folds: Indices) -> tuple[Lookups, list[OutOfFold]]:
        """Lookups from the `kept` rows; and the last columns, the target means, for those rows.

        A row's own means come from the other `folds`, or the trees would read its target in them.
        """
        tables = [(column, _log_counts(column)) for column in self._counted]
        out_of_fold = []
        for column in self._averaged:
            means, of_other_folds = self._means(column, kept, folds)
            tables += [(column, each) for each in means]
            out_of_fold.append(of_other_folds)
        lookups = Lookups(
            np.array([column.source for column, _ in tables], np.int64),
            np.cumsum([0, *(len(column.keys) for column, _ in tables)]),
            np.concatenate([np.empty(0), *(column.keys for column, _ in tables)]),
            np.concatenate([np.empty(0), *(values[: len(each.keys)] for each, values in tables)]),
            np.array([values[column.default_place] for column, values in tables], float),
        )
        return lookups, out_of_fold

    def _means(
        self, column: CodedColumn, kept: Indices, folds: Indices
    ) -> tuple[list[Floats], OutOfFold]:
        """For each output, each place's mean over the `kept` rows; and over the other folds'."""
        shape = len(column.keys) + 1, folds.max() + 1
        cells = column.places[kept].astype(np.int64) * shape[1] + folds
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        count = counts.sum(1, keepdims=True) + _PRIOR_ROWS
        is_used, truth = counts > 0, self._target.truth[kept]
        means, others = [], []
        for output in self._outputs.tolist():
            values = self._target.response(truth, output)
            prior = float(values.mean())
            sums = np.bincount(cells, values - prior, counts.size).reshape(shape)
            sums[-1] = 0  # A missing number gets the prior.
            total = sums.sum(1, keepdims=True)
            means.append(prior + (total / count)[:, 0])
            others.append((prior + (total - sums) / (count - counts))[is_used])
        return means, OutOfFold(np.column_stack(others), _narrowed(is_used.cumsum() - 1)[cells])

    def _integer_codes(self, numbers: Floats) -> Iterator[CodedColumn]:
        sample = thinned(np.arange(len(numbers)), _SAMPLE_ROWS)
        first = numbers[sample[:100]]
        for source in np.flatnonzero(~np.any(abs(first - np.rint(first)) > 0, axis=0)).tolist():
            values = numbers[:, source]
            known = sample[~np.isnan(values[sample])]
            if _acts_as_code(values[known], self._target.responses(known)[self._outputs]):
                keys = np.unique(values[~np.isnan(values)])
                yield CodedColumn(source, keys, _narrowed(keys.searchsorted(values)), len(keys))


def _narrowed(places: Indices) -> NDArray[np.integer]:
    return places.astype(np.min_scalar_type(places.max()))


def _category_column(source: int, codes: Codes, level_count: int) -> CodedColumn:
    """If the column has missing values, the levels that occur once count as missing too.

    An unseen level is read as missing, and these rows show the trees what one is like.
    """
    counts = np.bincount(codes + 1, minlength=level_count + 1)
    is_listed = counts >= (2 if counts[0] else 1)
    is_listed[0] = True
    places = _narrowed(np.where(is_listed, np.cumsum(is_listed) - 1, 0))
    return CodedColumn(source, np.arange(-1.0, level_count)[is_listed], places[codes + 1], 0)


def _log_counts(column: CodedColumn) -> Floats:
    """The log of each level's rows. With none missing, an unseen level counts as one row.

    A fraction keeps common levels of the same count apart, so that trees can single them out.
    """
    size = len(column.keys)
    counts = np.bincount(column.places, minlength=size)
    is_common = counts >= min(_COMMON_ROWS, len(column.places) / _COMMON_ROWS)
    return np.log(np.maximum(counts, 1) + is_common * np.arange(size) / size)


def _acts_as_code(values: Floats, responses: Floats) -> bool:
    """Whether the target differs between neighbouring values far more than chance would have it.

    This is the F test of a nested analysis of variance.
    """
    keys, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if not _MIN_CODES <= len(keys) <= len(values) / _MIN_ROWS_PER_CODE or np.any(keys % 1):
        return False
    runs = places // _NEIGHBOURING_CODES
    by_key = sum((np.bincount(places, each) ** 2 / counts).sum() for each in responses)
    by_run = sum((np.bincount(runs, each) ** 2 / np.bincount(runs)).sum() for each in responses)
    freedom = len(keys) - runs.max() - 1
    within = ((responses**2).sum() - by_key) / (len(values) - len(keys))
    needed = max(_LEAST_VARIANCE_RATIO, 1 + _STANDARD_ERRORS * np.sqrt(2 / freedom))
    overall = by_key - (responses.sum(1) ** 2).sum() / len(values) - within * (len(keys) - 1)
    is_jagged = by_key - by_run - within * freedom > _LEAST_JAGGED_SHARE * overall
    return bool(is_jagged and (by_key - by_run) / freedom > needed * within)
