"""A tree whose nodes count training rows by class: its storage, and how it classifies."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel
from models.core.contract import Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.sparse import Sparse, row_of_each_value, take_rows
from models.core.fitted_state import FittedState, sparse_arrays
from models.core.problems import damaged_model
from models.decision_tree.growth.criteria import GINI, INFORMATION_GAIN, class_terms
from models.decision_tree.tree import MAX_ROWS, Tree, stored_params
from models.trees.nodes import Forest
from models.trees.storage import check_row_counts, load_nodes, node_arrays
from models.trees.walk import ForestWalker

_SMOOTHING = 0.5
"""What safeguards add to each leaf of a tree with no shrinkage, shared out as at the root."""


@dataclass(frozen=True)
class ClassificationTree(Tree):
    counts: Sparse
    """(nodes, classes): the training rows."""
    class_weights: Floats

    @cached_property
    def rows(self) -> Floats:
        return _by_node(np.add, self.counts)

    @cached_property
    def weights(self) -> Floats:
        return _by_node(np.add, self._weighted_counts)

    @cached_property
    def impurities(self) -> Floats:
        if self.params.criterion == "gini":
            return 1 - self._sum_of_terms(GINI)
        return 0 - self._sum_of_terms(INFORMATION_GAIN)

    @cached_property
    def errors(self) -> Floats:
        return self.weights - _by_node(np.maximum, self._weighted_counts)

    @cached_property
    def bits(self) -> Floats:
        return -self.weights * self._sum_of_terms(INFORMATION_GAIN)

    @cached_property
    def walker(self) -> ForestWalker:
        forest = Forest(self.nodes, self._votes, self.weights)
        return ForestWalker(forest, len(self.class_weights), self._pseudo_counts)

    def estimate(self, rows: Rows, top: int | None = None) -> tuple[Predictions, Codes]:
        scores, stops = self.walker.walk(rows, top)
        labels = np.empty(len(stops), np.int32)
        _label_rows(self.walker.columns, self._labels, self.tie_order, stops, scores, labels)
        return Predictions(labels, scores), stops

    def estimate_at(self, nodes: Indices) -> Predictions:
        votes = _dense(take_rows(self._votes, nodes), len(self.class_weights)) + self._pseudo_counts
        divisors = self.weights[nodes] + self._pseudo_counts.sum()
        return Predictions(self._labels[nodes], votes / divisors[:, None])

    def pruned(self, leaves: Mask) -> Self:
        counts = take_rows(self.counts, np.flatnonzero(self.nodes.reached(leaves)))
        return replace(self, nodes=self.nodes.pruned(leaves), counts=counts)

    def arrays(self) -> dict[str, NDArray[Any]]:
        counts = sparse_arrays("counts", self.counts)
        return node_arrays(self.nodes) | {"class_weights": self.class_weights} | counts

    @property
    def _weighted_counts(self) -> Sparse:
        weights = self.class_weights[self.counts.columns]
        return self.counts._replace(values=self.counts.values * weights)

    def _sum_of_terms(self, kind: int) -> Floats:
        shares = self._weighted_counts.values / self.weights.repeat(np.diff(self.counts.starts))
        return _by_node(np.add, self.counts._replace(values=class_terms(kind, shares)))

    @cached_property
    def _votes(self) -> Sparse:
        """(nodes, classes): each node's weight, divided among the classes after any shrinkage."""
        if not self.params.shrinkage:
            return self._weighted_counts
        weights, class_count = self.weights[:, None], len(self.class_weights)
        shares = _dense(self._weighted_counts, class_count) / weights
        votes = self.shrunk(shares, float(self.params.shrinkage)).clip(min=0) * weights
        classes = np.tile(np.arange(class_count, dtype=np.int32), len(votes))
        return Sparse(np.arange(len(votes) + 1) * class_count, classes, votes.ravel())

    @cached_property
    def _labels(self) -> Codes:
        """Each node's class with the most votes."""
        votes = self._votes
        ranks = self.tie_order.argsort().astype(np.int32)[votes.columns]
        fewer = votes.values < _by_node(np.maximum, votes).repeat(np.diff(votes.starts))
        ranks[fewer] = len(self.class_weights)
        return self.tie_order[np.minimum.reduceat(ranks, votes.starts[:-1])].astype(np.int32)

    @cached_property
    def _priors(self) -> Floats:
        counts = _dense(take_rows(self.counts, self.nodes.roots), len(self.class_weights))[0]
        return np.asarray(counts * self.class_weights / self.weights[0])

    @property
    def _pseudo_counts(self) -> Floats:
        smoothed = bool(self.params.safeguards) and not self.params.shrinkage
        return self._priors * _SMOOTHING * smoothed

    @cached_property
    def tie_order(self) -> Indices:
        """The classes in the order that they win ties: the commoner, then the earlier."""
        return np.argsort(-self._priors, kind="stable")


@borrowing_kernel
def _label_rows(
    columns: Codes, by_node: Codes, tie_order: Indices, stops: Codes, scores: Floats, labels: Codes
) -> None:
    """A row takes its leaf's label or, if it was blended, its likeliest class."""
    for row in range(len(stops)):
        labels[row] = by_node[stops[row]]
        if columns[stops[row]] >= 0:
            labels[row] = tie_order[0]
            for label in tie_order:
                if scores[row, label] > scores[row, labels[row]]:
                    labels[row] = label


def _by_node(reduction: np.ufunc, by_class: Sparse) -> Floats:
    return np.asarray(reduction.reduceat(by_class.values, by_class.starts[:-1]))


def _dense(by_class: Sparse, class_count: int) -> Floats:
    cells = row_of_each_value(by_class) * np.int64(class_count) + by_class.columns
    size = (len(by_class.starts) - 1) * class_count
    return np.asarray(np.bincount(cells, by_class.values, size), float).reshape(-1, class_count)


def load_tree(fitted: FittedState, encoding: Encoding, class_count: int) -> ClassificationTree:
    """What `ClassificationTree.arrays` stored, once it is known to be safe to use."""
    params = stored_params(fitted, class_count)
    nodes = load_nodes(fitted, encoding, params.splits == "multiway")
    counts = fitted.sparse("counts", len(nodes), class_count)
    weights = fitted.array("class_weights", np.float64, (class_count,), 1 / MAX_ROWS, MAX_ROWS)
    if np.any(np.diff(counts.starts) == 0) or np.any(
        (counts.values < 1) | (counts.values > MAX_ROWS)
    ):
        raise damaged_model("its row counts are out of range")
    tree = ClassificationTree(nodes, params, counts, weights)
    check_row_counts(nodes, tree.rows)
    return tree
