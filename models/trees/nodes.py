"""One tree or thousands, as a fixed set of arrays with an element for each node."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.data.sparse import Sparse, take_rows

ANY_NUMBER = float(np.finfo(np.float64).max)
"""The threshold of a split that tests only whether a number is missing."""


@dataclass(frozen=True)
class TreeNodes:
    """The splits of some trees, end to end. Each tree's nodes are in breadth-first order."""

    roots: Indices
    """(trees,): each tree's first node."""
    columns: Codes
    """What a node tests, counting the numbers, categories, then words of `Rows`; -1 in a leaf."""
    branch_counts: Codes
    thresholds: Floats
    """A number above its node's threshold takes branch 1, as does a word that is present."""
    missing_branches: Codes
    """The branch that a missing value takes; -1 to blend all the branches."""
    routes: Sparse
    """(nodes, categories): the branch that a category takes."""
    first_category: int
    """The first column that is not a number."""
    multiway: bool = False
    """Whether a category with no route is blended. Otherwise it takes branch 1."""

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def first_children(self) -> Indices:
        """A node's children are adjacent, and begin here."""
        trees_begun = np.bincount(self.roots, minlength=len(self))
        return np.asarray((self.branch_counts + trees_begun).cumsum() - self.branch_counts)

    @cached_property
    def parents(self) -> Indices:
        """Each node's parent; -1 for a root."""
        of_children = np.arange(len(self)).repeat(self.branch_counts)
        return np.insert(of_children, self.roots - np.arange(len(self.roots)), -1)

    def children(self, node: int) -> range:
        first = self.first_children[node]
        return range(first, first + self.branch_counts[node])

    def sum_of_children(self, by_node: Floats) -> Floats:
        return np.asarray(np.bincount(self.parents + 1, by_node, len(self) + 1)[1:], float)

    def reached(self, leaves: Mask) -> Mask:
        """The nodes that pruning keeps. `leaves` marks the new leaves and all nodes below them."""
        return np.asarray((self.parents < 0) | ~leaves[self.parents])

    def pruned(self, leaves: Mask) -> "TreeNodes":
        """Only the nodes that are `reached`, numbered anew."""
        kept = np.flatnonzero(self.reached(leaves))
        splits = ~leaves[kept]
        routes = take_rows(self.routes, kept[splits])
        return replace(
            self,
            roots=kept.searchsorted(self.roots),
            columns=np.where(splits, self.columns[kept], -1),
            branch_counts=self.branch_counts[kept] * splits,
            thresholds=self.thresholds[kept] * splits,
            missing_branches=np.where(splits, self.missing_branches[kept], -1),
            routes=routes._replace(starts=routes.starts[np.concatenate(([0], splits.cumsum()))]),
        )


class Forest(NamedTuple):
    """Trees whose outputs are summed."""

    nodes: TreeNodes
    values: Sparse
    """(nodes, outputs). Sparse, since a node often bears on only a few of many classes."""
    weights: Floats
    """(nodes,): the training weight that reached each node."""
