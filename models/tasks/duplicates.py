"""Warns when tested rows that equal training rows flatter the score."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from models.core.arrays import Mask
from models.core.contract import Training
from models.core.data.encoding import Encoding, Rows
from models.core.data.hashing import is_among, row_hashes
from models.core.problems import Notice
from models.core.splits import Splits
from models.tasks.uncertainty import wilson_bounds

_SAMPLE_ROWS = 1_000
_FEW_DUPLICATES = 0.05
_MANY_DUPLICATES = 0.4
_MIN_INFLATION = 0.01
# Related features make rows coincide far more often than independent ones, hence the margins.
_CHANCE_BESIDE_FEW = 1e-4
_CHANCE_BESIDE_MANY = 0.05


class Duplicates(NamedTuple):
    encoding: Encoding
    training_part: Rows
    """The training rows, or their largest part."""
    training_size: int
    is_duplicate: Mask
    """For each tested row, whether it has the features of a row that its model learnt from."""

    @staticmethod
    def in_test(encoding: Encoding, training_parts: Iterable[Rows], tested: Rows) -> "Duplicates":
        largest, hashes = tested.between(0, 0), []
        for part in training_parts:
            largest = max(largest, part, key=lambda rows: rows.size)
            hashes.append(row_hashes(part))
        known = np.concatenate(hashes)
        return Duplicates(encoding, largest, len(known), is_among(row_hashes(tested), known))

    @staticmethod
    def in_folds(training: Training, splits: Splits) -> "Duplicates":
        hashes, sides = row_hashes(training.rows), map(splits.sides, range(splits.fold_count))
        found = np.concatenate([is_among(hashes[held], hashes[kept]) for kept, held in sides])
        return Duplicates(training.encoding, training.rows, training.rows.size, found)

    def warnings(self, right: Mask, score_in_words: Callable[[Mask], str]) -> Iterator[Notice]:
        """`right` marks the tested rows that were answered well.

        `score_in_words` describes the score of the rows in a mask.
        """
        share, fresh = self.is_duplicate.mean(), ~self.is_duplicate
        many = share >= _MANY_DUPLICATES
        if share < _FEW_DUPLICATES or not (many or _memorised(right[~fresh], right[fresh])):
            return
        if self._matches_by_chance() > (_CHANCE_BESIDE_MANY if many else _CHANCE_BESIDE_FEW):
            return
        rest = (
            f" On the other {fresh.sum():,} rows, {score_in_words(fresh)}." if fresh.any() else ""
        )
        yield {
            "code": "duplicate_rows",
            "message": f"{share:.0%} of the tested rows are duplicates of training rows, which "
            f"inflates the score.{rest} Test on rows that training did not have, or keep copies "
            "together with `group_by`.",
        }

    def _matches_by_chance(self) -> float:
        """How many training rows a truly new one would equal, were the features independent."""
        rows = self.training_part
        if len(rows.words.values):
            return 0
        count = min(rows.size, _SAMPLE_ROWS)
        sample = rows.take(np.linspace(0, rows.size - 1, count, dtype=np.int64))
        # The parts of a date come last, and are equal whenever the dates are.
        numbers = sample.numbers.T[: sample.numbers.shape[1] - len(self.encoding.date_parts)]
        expected_matches = float(self.training_size)
        for column in *numbers, *sample.categories.T:
            counts = np.unique(column, return_counts=True)[1]
            expected_matches *= int(counts @ (counts - 1)) / len(column) ** 2
        return expected_matches


def _memorised(copies: Mask, fresh: Mask) -> bool:
    """Whether copies are right so much more often than fresh rows that it moves the score."""
    lift = np.concatenate((copies, fresh)).mean() - fresh.mean()
    least_fresh_error = 1 - wilson_bounds(int(fresh.sum()), len(fresh))[1]
    # Common rows tend to be easy ones too, so a modest lead proves nothing.
    return bool(lift >= _MIN_INFLATION and 1 - copies.mean() < least_fresh_error / 3)
