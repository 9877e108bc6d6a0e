"""Which rows are learnt from and which are tested: shuffled, by group, or by time."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices
from models.core.problems import cannot_evaluate

DEFAULT_FOLDS = 5
DEFAULT_TEST_SHARE = 0.2
MAX_CROSS_VALIDATED_ROWS = 10_000
"""By default a larger table is tested on one fold."""

_NEVER_TESTED = -1


class SplitKey(NamedTuple):
    """A column that splits must respect."""

    kind: Literal["group_by", "time_by"]
    column: str
    values: NDArray[Any]
    """Each row's group, or its time (NaN if unknown)."""

    def take(self, rows: Indices) -> "SplitKey":
        return self._replace(values=self.values[rows])


class Splits(NamedTuple):
    fold_of_row: NDArray[np.int16]
    fold_count: int
    """1 for a holdout."""
    forward: bool = False
    """Whether a fold learns only from the rows before it."""
    max_tested: int | None = None
    max_kept: int | None = None
    """A side with more rows than its limit is thinned evenly, to save time."""

    def sides(self, fold: int) -> tuple[Indices, Indices]:
        """The rows kept for learning, and those held out."""
        held = self.fold_of_row == fold
        kept = self.fold_of_row < fold if self.forward else ~held
        return (
            thinned(np.flatnonzero(kept), self.max_kept),
            thinned(np.flatnonzero(held), self.max_tested),
        )

    def last_fold(self) -> "Splits":
        """That fold alone, as a holdout."""
        folds = np.where(self.fold_of_row == self.fold_count - 1, 0, _NEVER_TESTED)
        return self._replace(fold_of_row=folds.astype(np.int16), fold_count=1)


def thinned(rows: Indices, limit: int | None) -> Indices:
    """At most `limit` of these, evenly spaced."""
    if limit is None or len(rows) <= limit:
        return rows
    return rows[np.arange(limit) * len(rows) // limit]


def cross_validation(
    strata: Codes, key: SplitKey | None, seed: int, fold_count: int, *, or_fewer: bool = False
) -> Splits:
    """Stratified k-fold, grouped k-fold, or forward chaining over `fold_count` + 1 periods."""
    if key and key.kind == "time_by":
        return _by_time(key.values, np.arange(1, fold_count + 1) / (fold_count + 1))
    positions, unit_count = _shuffled_units(strata, key, seed, 2 if or_fewer else fold_count)
    fold_count = min(fold_count, unit_count)
    return Splits((positions % fold_count).astype(np.int16), fold_count)


def holdout(strata: Codes, key: SplitKey | None, seed: int, share: float) -> Splits:
    """One split, which tests that share of the rows or groups, or the latest rows."""
    if key and key.kind == "time_by":
        return _by_time(key.values, np.array([1 - share]))
    positions, unit_count = _shuffled_units(strata, key, seed, 2)
    test_count = min(max(round(share * unit_count), 1), unit_count - 1)
    folds = np.full(unit_count, _NEVER_TESTED, np.int16)
    folds[(2 * np.arange(test_count) + 1) * unit_count // (2 * test_count)] = 0
    return Splits(folds[positions], 1)


def stratified_folds(labels: Codes, fold_count: int, seed: int) -> Indices:
    """Each row's fold. Fold sizes differ by one at most, in all and within each class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    # NumPy sorts integers of up to 16 bits in linear time.
    narrow = labels.astype(np.min_scalar_type(labels.max(initial=0)))
    by_class = shuffled[np.argsort(narrow[shuffled], kind="stable")]
    folds = np.empty(len(labels), np.int64)
    folds[by_class] = np.arange(len(labels)) % fold_count
    return folds


def _shuffled_units(
    strata: Codes, key: SplitKey | None, seed: int, needed: int
) -> tuple[Indices, int]:
    """Each row's position, or its group's, in an order shuffled within strata; and their number."""
    if key is None:
        positions = stratified_folds(strata, len(strata), seed)
    else:
        _, first_row, group, sizes = np.unique(key.values, True, True, True)
        # Groups of like size count as one stratum, so that folds get about as many rows.
        group_strata = strata[first_row] * 64 + np.log2(sizes).astype(np.int32)
        positions = stratified_folds(group_strata, len(group_strata), seed)[group]
    if (count := int(positions.max()) + 1) < needed:
        units, field = ("rows", "folds") if key is None else ("groups", "group_by")
        message = f"This split needs {needed} {units} or more, but there are {count}"
        raise cannot_evaluate(f"{message}; use fewer folds, or the method none.", field)
    return positions, count


def _by_time(times: Floats, start_shares: Floats) -> Splits:
    """Each fold starts at that share of the rows. Rows of one time stay together."""
    known = np.sort(times[~np.isnan(times)])
    distinct = np.unique(known)
    count = len(start_shares)
    if len(distinct) <= count:
        raise cannot_evaluate(
            f"This split needs {count + 1} different times or more, but there are {len(distinct)}; "
            "use another column, or fewer folds.",
            "time_by",
        )
    positions = np.minimum(np.rint(start_shares * len(known)).astype(np.int64), len(known) - 1)
    # Where many rows share a time, starts are moved apart so that no side is empty.
    steps = np.arange(count)
    slack = np.searchsorted(distinct, known[positions]) - steps
    starts = distinct[np.maximum.accumulate(np.clip(slack, 1, len(distinct) - count)) + steps]
    folds = np.searchsorted(starts, times, side="right") - 1
    folds[np.isnan(times)] = _NEVER_TESTED
    return Splits(folds.astype(np.int16), count, forward=True)
