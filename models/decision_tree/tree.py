"""A tree whose nodes count training rows by class: its storage, and how it classifies."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.contract import Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.sparse import Sparse, take_rows
from models.core.fitted_state import FittedState, sparse_arrays
from models.core.problems import damaged_model
from models.decision_tree.params import TreeParams
from models.trees.nodes import Forest, TreeNodes
from models.trees.storage import load_nodes, node_arrays
from models.trees.walk import ForestWalker

_MAX_ROWS = 2.0**40
_SMOOTHING = 0.5
"""The weight that safeguards add to each leaf, shared among the classes as at the root."""


@dataclass(frozen=True)
class ClassificationTree:
    nodes: TreeNodes
    counts: Sparse
    """(nodes, classes): the training rows."""
    class_weights: Floats
    params: TreeParams

    @property
    def weighted_counts(self) -> Floats:
        return self.counts.values * self.class_weights[self.counts.columns]

    @cached_property
    def rows(self) -> Floats:
        return self.by_node(np.add, self.counts.values)

    @cached_property
    def weights(self) -> Floats:
        return self.by_node(np.add, self.weighted_counts)

    @cached_property
    def majority_weights(self) -> Floats:
        """The weight of each node's heaviest class."""
        return self.by_node(np.maximum, self.weighted_counts)

    @cached_property
    def labels(self) -> Codes:
        """Each node's heaviest class."""
        ranks = self._tie_order.argsort().astype(np.int32)[self.counts.columns]
        lighter = self.weighted_counts < self.majority_weights.repeat(np.diff(self.counts.starts))
        ranks[lighter] = len(self.class_weights)
        return np.asarray(self._tie_order[self.by_node(np.minimum, ranks)], np.int32)

    @cached_property
    def class_rows(self) -> Floats:
        """All the training rows, by class."""
        _, classes, counts = take_rows(self.counts, self.nodes.roots)
        return np.asarray(np.bincount(classes, counts, len(self.class_weights)), float)

    @cached_property
    def walker(self) -> ForestWalker:
        forest = Forest(self.nodes, self.counts._replace(values=self.weighted_counts), self.weights)
        return ForestWalker(forest, len(self.class_weights), self._pseudo_counts)

    @property
    def _pseudo_counts(self) -> Floats:
        return self._priors * _SMOOTHING * bool(self.params.safeguards)

    @property
    def _priors(self) -> Floats:
        return np.asarray(self.class_rows * self.class_weights / self.weights[0])

    @cached_property
    def _tie_order(self) -> Indices:
        """The classes in the order that they win ties: the commoner, then the earlier."""
        return np.argsort(-self._priors, kind="stable")

    def by_node(self, reduction: np.ufunc, by_count: NDArray[Any]) -> NDArray[Any]:
        """From a number for each of `counts.values`, one for each node."""
        return reduction.reduceat(by_count, self.counts.starts[:-1])

    def classify(self, rows: Rows, top: int | None = None) -> tuple[Predictions, Codes]:
        """The answers of the tree, or its subtree at `top`, and the node where each path ends."""
        scores, stops = self.walker.walk(rows, top)
        labels = self.labels.take(stops)
        (blended,) = (self.walker.columns[stops] >= 0).nonzero()
        if len(blended):
            labels[blended] = self._tie_order[scores[np.ix_(blended, self._tie_order)].argmax(1)]
        return Predictions(labels, scores), stops

    def top_probability(self, node: int) -> float:
        """The highest probability that the node would give as a leaf."""
        _, classes, counts = take_rows(self.counts, np.array([node]))
        weights = self._pseudo_counts
        weights[classes] += counts * self.class_weights[classes]
        return float(weights.max() / weights.sum())

    def pruned(self, leaves: Mask) -> "ClassificationTree":
        """`leaves` marks the new leaves and all nodes below them."""
        counts = take_rows(self.counts, np.flatnonzero(self.nodes.reached(leaves)))
        return replace(self, nodes=self.nodes.pruned(leaves), counts=counts)

    def arrays(self) -> dict[str, NDArray[Any]]:
        counts = sparse_arrays("counts", self.counts)
        return node_arrays(self.nodes) | {"class_weights": self.class_weights} | counts


def load_tree(fitted: FittedState, encoding: Encoding, class_count: int) -> ClassificationTree:
    """What `ClassificationTree.arrays` stored, once it is known to be safe to use."""
    params = TreeParams.model_validate(fitted.params)
    if "auto" in params.model_dump().values():
        raise damaged_model("it does not say how it was grown")
    nodes = load_nodes(fitted, encoding, np.array([0]), params.splits == "multiway")
    counts = fitted.sparse("counts", len(nodes), class_count)
    weights = fitted.array("class_weights", np.float64, (class_count,), 1 / _MAX_ROWS, _MAX_ROWS)
    tree = ClassificationTree(nodes, counts, weights, params)
    if not (
        np.all(np.diff(counts.starts) > 0)
        and np.all((counts.values >= 1) & (counts.values <= _MAX_ROWS))
        and np.array_equal(nodes.sum_of_children(tree.rows), tree.rows * (nodes.columns >= 0))
    ):
        raise damaged_model("its row counts do not add up")
    return tree
