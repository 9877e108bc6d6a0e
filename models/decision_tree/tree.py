"""What a grown tree offers to pruning, the search and the model, whatever its target."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel
from models.core.contract import Predictions
from models.core.data.encoding import Rows
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.decision_tree.params import TreeParams
from models.trees.nodes import TreeNodes
from models.trees.walk import ForestWalker

MAX_ROWS = 2.0**40


@dataclass(frozen=True)
class Tree(ABC):
    """Its arrays have an element for each node, and describe the training rows that reached it."""

    nodes: TreeNodes
    params: TreeParams

    @property
    @abstractmethod
    def rows(self) -> Floats: ...

    @property
    @abstractmethod
    def weights(self) -> Floats: ...

    @property
    @abstractmethod
    def impurities(self) -> Floats:
        """The Gini impurity, the entropy in bits, or the variance."""

    @property
    @abstractmethod
    def errors(self) -> Floats:
        """As a leaf: the weight that it would misclassify, or its squared error."""

    @property
    def bits(self) -> Floats:
        """As a leaf: the length of a code for its rows' classes."""
        raise NotImplementedError

    @property
    @abstractmethod
    def walker(self) -> ForestWalker: ...

    @abstractmethod
    def estimate(self, rows: Rows, top: int | None = None) -> tuple[Predictions, Codes]:
        """The estimates of the tree, or its subtree at `top`, and the node where each path ends."""

    @abstractmethod
    def estimate_at(self, nodes: Indices) -> Predictions:
        """What these nodes would estimate as leaves."""

    @abstractmethod
    def pruned(self, leaves: Mask) -> Self:
        """`leaves` marks the new leaves and all nodes below them."""

    @abstractmethod
    def arrays(self) -> dict[str, NDArray[Any]]: ...

    def shrunk(self, means: Floats, shrinkage: float) -> Floats:
        """Hierarchical shrinkage (after Agarwal and others, 2022) of (nodes, outputs) `means`.

        A node keeps n / (n + shrinkage) of its difference from its parent, where n is the geometric
        mean of their rows. Since n falls along a path, the result is a weighted mean of the node's
        and its ancestors' `means`, so shares stay shares.
        """
        if not shrinkage:
            return means
        results, parents = means.copy(), self.nodes.parents
        sizes = np.sqrt(self.rows * self.rows[parents])
        _shrink(parents, sizes / (sizes + shrinkage), means, results)
        return results


@borrowing_kernel
def _shrink(parents: Indices, kept: Floats, means: Floats, results: Floats) -> None:
    for node in range(1, len(parents)):
        for output in range(means.shape[1]):
            difference = means[node, output] - means[parents[node], output]
            results[node, output] = results[parents[node], output] + kept[node] * difference


def stored_params(fitted: FittedState, class_count: int) -> TreeParams:
    """The parameters that a stored tree was grown with. Format 1 lacks two of them."""
    params = TreeParams.model_validate({"shrinkage": 0.0, "leaf_bits": None} | fitted.params)
    if "auto" in params.model_dump().values() or params.unsuited(class_count):
        raise damaged_model("it does not say how it was grown")
    return params
