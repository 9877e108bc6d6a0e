"""A tree in the user's own names and units."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.decision_tree.columns import feature_of_each_column
from models.decision_tree.criteria import CRITERIA, GINI, class_terms
from models.decision_tree.partition import ANY_NUMBER
from models.decision_tree.tree import Tree

Op = Literal["<=", ">", "==", "!=", "in", "not in", "contains", "lacks", "missing", "present"]
Value = Label | list[Label] | None


class Condition(NamedTuple):
    """What a row must meet to take a branch."""

    feature: str
    op: Op
    value: Value
    takes_missing: bool


class Reading:
    def __init__(self, tree: Tree, encoding: Encoding) -> None:
        self._tree, self._encoding = tree, encoding
        self._first_category = len(encoding.number_features)
        self._first_word = self._first_category + len(encoding.category_features)
        self._conditions: dict[int, list[Condition]] = {}

    @cached_property
    def features(self) -> Indices:
        """Each column's position in the encoding's features."""
        return feature_of_each_column(self._encoding)

    @cached_property
    def impurities(self) -> Floats:
        """Each node's Gini impurity, or its entropy in bits."""
        tree, criterion = self._tree, CRITERIA.index(self._tree.params.criterion)
        shares = tree.weighted_counts / tree.weights.repeat(np.diff(tree.counts.starts))
        terms = tree.sum_by_node(class_terms(criterion, shares))
        return (criterion == GINI) - terms

    def feature(self, column: int) -> str:
        return self._encoding.features[int(self.features[column])].name

    def word(self, column: int) -> str | None:
        word = column - self._first_word
        return self._encoding.word(word)[1] if word >= 0 else None

    def cell(self, rows: Rows, row: int, column: int) -> Label | None:
        """The row's value in a column; None for a word, whose condition says it all."""
        if column < self._first_category:
            return self._encoding.shown_number(column, rows.numbers[row, column])
        if column < self._first_word:
            column -= self._first_category
            return self._encoding.shown_category(column, rows.categories[row, column])
        return None

    def condition(self, node: int) -> Condition:
        """What leads to this node from its parent."""
        parent = int(self._tree.parents[node])
        if parent not in self._conditions:
            feature = self.feature(self._tree.columns[parent])
            gap_branch = int(self._tree.gap_branches[parent])
            self._conditions[parent] = [
                Condition(feature, op, value, branch == gap_branch)
                for branch, (op, value) in enumerate(self._answers(parent))
            ]
        return self._conditions[parent][node - int(self._tree.child_starts[parent])]

    def _answers(self, node: int) -> list[tuple[Op, Value]]:
        tree, column = self._tree, int(self._tree.columns[node])
        if column >= self._first_word:
            return [("lacks", self.word(column)), ("contains", self.word(column))]
        if column < self._first_category:
            if tree.thresholds[node] == ANY_NUMBER:
                return [("present", None), ("missing", None)]
            threshold = self._encoding.shown_number(column, tree.thresholds[node])
            return [("<=", threshold), (">", threshold)]
        levels = self._encoding.levels[column - self._first_category]
        codes = tree.routes.columns[tree.routes.starts[node] : tree.routes.starts[node + 1]]
        listed = [levels[code] for code in codes.tolist()]
        if tree.multiway:
            answers: list[tuple[Op, Value]] = [("==", level) for level in listed]
            return answers + [("missing", None)] * (tree.branch_counts[node] - len(listed))
        if len(listed) > 1:
            return [("in", listed), ("not in", listed)]
        if listed:
            return [("==", listed[0]), ("!=", listed[0])]
        return [("missing", None), ("present", None)]
