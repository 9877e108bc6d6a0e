"""Warns when tested rows that equal training rows flatter the score."""

from collections.abc import Iterator

import numpy as np

from models.core.arrays import Mask
from models.core.data.encoding import Rows
from models.core.problems import Notice
from models.tasks.classification.evaluation import wilson_interval

_SAMPLE_ROWS = 1_000
_FEW_DUPLICATES = 0.05
_MANY_DUPLICATES = 0.4
_MIN_INFLATION = 0.01
# Related features make rows coincide far more often than independent ones, hence the margins.
_CHANCE_BESIDE_FEW = 1e-4
_CHANCE_BESIDE_MANY = 0.05


def duplicate_warnings(training_rows: Rows, is_duplicate: Mask, right: Mask) -> Iterator[Notice]:
    """The masks mark the tested rows that equal a training row, and the right ones."""
    share, fresh = is_duplicate.mean(), right[~is_duplicate]
    many = share >= _MANY_DUPLICATES
    if share < _FEW_DUPLICATES or not (many or _memorised(right[is_duplicate], fresh)):
        return
    if _matches_by_chance(training_rows) > (_CHANCE_BESIDE_MANY if many else _CHANCE_BESIDE_FEW):
        return
    rest = (
        f" On the other {len(fresh):,} rows, accuracy is {fresh.mean():.1%}." if len(fresh) else ""
    )
    yield {
        "code": "duplicate_rows",
        "message": f"{share:.0%} of the tested rows are duplicates of training rows, which "
        f"inflates the score.{rest} Remove the duplicates, or keep them together with `group_by`.",
    }


def _memorised(copies: Mask, fresh: Mask) -> bool:
    """Whether copies are right so much more often than fresh rows that it moves the score."""
    lift = np.concatenate((copies, fresh)).mean() - fresh.mean()
    least_fresh_error = 1 - wilson_interval(int(fresh.sum()), len(fresh))["high"]
    # Common rows tend to be easy ones too, so a modest lead proves nothing.
    return bool(lift >= _MIN_INFLATION and 1 - copies.mean() < least_fresh_error / 3)


def _matches_by_chance(rows: Rows) -> float:
    """How many of these rows a truly new one would equal, were the features independent."""
    if len(rows.words.values):
        return 0
    sample = rows.take(np.linspace(0, rows.size - 1, min(rows.size, _SAMPLE_ROWS), dtype=np.int64))
    expected_matches = float(rows.size)
    for column in *sample.numbers.T, *sample.categories.T:
        counts = np.unique(column, return_counts=True)[1]
        expected_matches *= int(counts @ (counts - 1)) / len(column) ** 2
    return expected_matches
