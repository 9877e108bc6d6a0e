"""Which rows are learnt from, and which are tested."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Indices
from models.core.folds import stratified_folds
from models.evaluation.spec import (
    DEFAULT_FOLDS,
    DEFAULT_TEST_SHARE,
    EvaluationSpec,
    cannot_evaluate,
)

SplitKey = NDArray[np.integer] | NDArray[np.floating]
"""Each row's group, or its time (NaN if unknown)."""

_MAX_CROSS_VALIDATED_ROWS = 10_000
_MAX_DEFAULT_TEST_ROWS = 20_000
_MAX_INNER_CROSS_VALIDATED_ROWS = 1_000
_INNER_FOLDS = 3
_NEVER_TESTED = -1


class Splits(NamedTuple):
    fold_of_row: NDArray[np.int16]
    fold_count: int
    """1 for a holdout."""
    forward: bool
    """Whether a fold learns only from the rows before it."""
    max_tested: int | None = None
    """More held-out rows than this are thinned, since they would sharpen the score but little."""

    def sides(self, fold: int) -> tuple[Indices, Indices]:
        """The rows kept for learning, and those held out."""
        held = self.fold_of_row == fold
        kept = self.fold_of_row < fold if self.forward else ~held
        tested = np.flatnonzero(held)
        if self.max_tested is not None and len(tested) > self.max_tested:
            tested = tested[np.arange(self.max_tested) * len(tested) // self.max_tested]
        return np.flatnonzero(kept), tested


def split_rows(spec: EvaluationSpec, strata: Codes, key: SplitKey | None, seed: int) -> Splits:
    """Cross-validation or a holdout: as the spec asks, or else as suits the table."""
    method = spec.asked_method
    if method is None:
        small = len(strata) <= _MAX_CROSS_VALIDATED_ROWS
        method = "cross_validation" if small and spec.time_by is None else "holdout"
    share = spec.test_share or DEFAULT_TEST_SHARE
    max_tested = None if spec.test_share else _MAX_DEFAULT_TEST_ROWS
    if key is not None and spec.time_by is not None:
        if method == "holdout":
            return _by_time(key, np.array([1 - share]))._replace(max_tested=max_tested)
        blocks = (spec.folds or DEFAULT_FOLDS) + 1
        return _by_time(key, np.arange(1, blocks) / blocks)

    positions = (
        stratified_folds(strata, len(strata), seed)
        if key is None
        else _group_positions(key, strata, seed)
    )
    unit_count = int(positions.max()) + 1
    fold_count = spec.folds or min(DEFAULT_FOLDS, unit_count)
    if unit_count < (needed := max(fold_count, 2)):
        units, field = ("rows", "folds") if key is None else ("groups", "group_by")
        message = f"This split needs {needed} {units} or more, but there are {unit_count}"
        raise cannot_evaluate(f"{message}; use fewer folds, or the method none.", field)
    if method == "cross_validation":
        return Splits((positions % fold_count).astype(np.int16), fold_count, forward=False)
    test_count = min(max(round(share * unit_count), 1), unit_count - 1)
    folds = np.full(unit_count, _NEVER_TESTED, np.int16)
    folds[(2 * np.arange(test_count) + 1) * unit_count // (2 * test_count)] = 0
    return Splits(folds[positions], 1, forward=False, max_tested=max_tested)


def validation_splits(
    spec: EvaluationSpec, strata: Codes, key: SplitKey | None, seed: int, *, repeated: bool
) -> Splits:
    """The splits that choose among candidates; fewer when `repeated` inside each outer fold."""
    inner = EvaluationSpec(group_by=spec.group_by, time_by=spec.time_by)
    if repeated and len(strata) > _MAX_INNER_CROSS_VALIDATED_ROWS:
        inner = inner.model_copy(update={"method": "holdout"})
    splits = split_rows(inner, strata, key, seed)
    if repeated and splits.fold_count > _INNER_FOLDS:
        return split_rows(inner.model_copy(update={"folds": _INNER_FOLDS}), strata, key, seed)
    return splits


def _group_positions(groups: SplitKey, strata: Codes, seed: int) -> Indices:
    """The position of each row's group, in an order that keeps like strata and sizes together."""
    _, first_row, group, sizes = np.unique(groups, True, True, True)
    group_strata = strata[first_row] * 64 + np.log2(sizes).astype(np.int32)
    return stratified_folds(group_strata, len(group_strata), seed)[group]


def _by_time(times: SplitKey, start_shares: NDArray[np.floating]) -> Splits:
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
