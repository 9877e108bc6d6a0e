"""A tree whose nodes hold the mean and variance of a number: its storage, and its estimates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.contract import Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.sparse import Sparse
from models.core.fitted_state import FittedState
from models.decision_tree.tree import MAX_ROWS, Tree, stored_params
from models.trees.nodes import Forest
from models.trees.storage import check_row_counts, load_nodes, node_arrays
from models.trees.walk import ForestWalker

_SPREAD_SHRINKAGE = 10.0
"""A small leaf's rows were chosen for being alike, so they understate its error."""
_LARGEST_MEAN = 1e120


@dataclass(frozen=True)
class RegressionTree(Tree):
    row_counts: Floats
    means: Floats
    variances: Floats

    @property
    def rows(self) -> Floats:
        return self.row_counts

    @property
    def weights(self) -> Floats:
        return self.row_counts

    @property
    def impurities(self) -> Floats:
        return self.variances

    @cached_property
    def errors(self) -> Floats:
        return self.rows * self.variances

    @cached_property
    def values(self) -> Floats:
        """What each node would predict as a leaf."""
        return self.shrunk(self.means[:, None], float(self.params.shrinkage)).ravel()

    @cached_property
    def _spreads(self) -> Floats:
        return self.shrunk(np.sqrt(self.variances)[:, None], _SPREAD_SHRINKAGE).ravel().clip(min=0)

    @cached_property
    def walker(self) -> ForestWalker:
        size = len(self.nodes)
        values = Sparse(np.arange(size + 1), np.zeros(size, np.int32), self.values)
        return ForestWalker(Forest(self.nodes, values, self.rows), output_count=2)

    def estimate(self, rows: Rows, top: int | None = None) -> tuple[Predictions, Codes]:
        scores, stops = self.walker.walk(rows, top)
        # A blended row takes the spread of the node where blending begins, not of its leaves.
        scores[:, 1] = self._spreads.take(stops)
        return Predictions(np.zeros(len(stops), np.int32), scores), stops

    def estimate_at(self, nodes: Indices) -> Predictions:
        scores = np.column_stack((self.values[nodes], self._spreads[nodes]))
        return Predictions(np.zeros(len(nodes), np.int32), scores)

    def pruned(self, leaves: Mask) -> Self:
        kept = self.nodes.reached(leaves)
        return replace(
            self,
            nodes=self.nodes.pruned(leaves),
            row_counts=self.rows[kept],
            means=self.means[kept],
            variances=self.variances[kept],
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        moments = {"row_counts": self.rows, "means": self.means, "variances": self.variances}
        return node_arrays(self.nodes) | moments


def load_tree(fitted: FittedState, encoding: Encoding) -> RegressionTree:
    """What `RegressionTree.arrays` stored, once it is known to be safe to use."""
    params = stored_params(fitted, class_count=0)
    nodes = load_nodes(fitted, encoding, params.splits == "multiway")
    tree = RegressionTree(
        nodes,
        params,
        fitted.array("row_counts", np.float64, (len(nodes),), 1, MAX_ROWS),
        fitted.array("means", np.float64, (len(nodes),), -_LARGEST_MEAN, _LARGEST_MEAN),
        fitted.array("variances", np.float64, (len(nodes),), 0, _LARGEST_MEAN**2),
    )
    check_row_counts(nodes, tree.rows)
    return tree
