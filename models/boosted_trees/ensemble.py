"""All that a boosted model computes: a linear start plus a sum of trees, over derived columns."""

import numpy as np

from models.boosted_trees.columns import SplitColumns
from models.boosted_trees.forest import StoredForest
from models.boosted_trees.linear import LinearStart
from models.core.arrays import Floats
from models.core.data.encoding import Encoding, Rows
from models.core.fitted_state import FittedState
from models.trees.scan import BinnedForest
from models.trees.shapley import expected_sums, shapley_values
from models.trees.walk import ForestWalker

_MOST_ROWS_WALKED = 12
_TYPICAL_SCALED_VALUE = 1 / 8
"""Roughly how far a value lies from its column's centre, as a share of the range."""


def score_count(class_count: int) -> int:
    """One for a number, or for the log odds of the second of two classes; else one for each."""
    return class_count if class_count > 2 else 1


class Ensemble:
    """Its outputs are the scores and then, for a regression, the square root of the spread."""

    def __init__(self, encoding: Encoding, class_count: int, fitted: FittedState) -> None:
        self.output_count = score_count(class_count) + (class_count == 0)
        self.columns = SplitColumns.checked(encoding, score_count(class_count), fitted)
        width = len(self.columns.features)
        self.start = LinearStart.checked(fitted, width, self.output_count)
        self.forest = StoredForest.checked(fitted, width, self.output_count).as_forest(width)
        self._binned = BinnedForest.of(self.forest)
        self._walker = ForestWalker(self.forest, self.output_count)
        self._has_slopes = bool(self.start.slopes.any())
        self._players = encoding.input_of_feature[self.columns.features]
        self._player_count = len(encoding.inputs)

    def outputs(self, rows: Rows) -> Floats:
        """(rows, outputs). The walk and the scan add the same leaves in the same order."""
        columns = self.columns.of(rows)
        if rows.size <= _MOST_ROWS_WALKED:
            sums = self._walker.walk(Rows(columns, rows.categories, rows.words))[0]
        else:
            sums = np.ascontiguousarray(self._binned.sums(columns, self.output_count))
        if self._has_slopes:
            self.start.add_slopes(columns, sums)
        sums += self.start.intercepts
        return sums

    def contributions(self, rows: Rows, mix: Floats) -> tuple[Floats, Floats]:
        """Splits each row's sum of the outputs, weighted by `mix` (rows, outputs), into a base
        (rows,) and the Shapley values of the user's columns (rows, inputs)."""
        columns = self.columns.of(rows)
        values = shapley_values(self._binned, columns, self._players, self._player_count, mix)
        if self._has_slopes:
            terms = self.start.ranges.scaled(columns) * (mix @ self.start.slopes.T)
            np.add.at(values.T, self._players, terms.T)
        expected = self.start.intercepts + expected_sums(self._binned, self.output_count)
        return mix @ expected, values

    def variation_by_column(self, score_count: int) -> Floats:
        """Roughly how far each column moves the scores: the spread between its splits' branches."""
        trees, nodes = self.forest.nodes, self._binned.nodes
        sizes, weights = np.diff(self._binned.starts), nodes["weight"]
        is_score = (self._binned.outputs < score_count).repeat(sizes)
        totals = nodes["value"] * weights * is_score
        splits = np.flatnonzero(trees.columns >= 0)
        first = trees.first_children[splits]
        # Each pass carries the leaves' totals one level up.
        while not np.array_equal(totals[splits], sums := totals[first] + totals[first + 1]):
            totals[splits] = sums
        means, tree_weights = totals / weights, weights[trees.roots].repeat(sizes)
        shares = np.minimum(weights[first], weights[first + 1]) / tree_weights[splits]
        moves = shares * abs(means[first] - means[first + 1])
        from_trees = np.bincount(trees.columns[splits], moves, len(self._players))
        from_slopes = abs(self.start.slopes[:, :score_count]).sum(1) * _TYPICAL_SCALED_VALUE
        return np.asarray(from_trees + from_slopes)
