"""A tree as parallel arrays, with its nodes in breadth-first order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import kernel
from models.core.contract import Training
from models.core.data.sparse import Sparse, empty_sparse, take_rows
from models.core.fitted_state import sparse_arrays
from models.decision_tree.growth import Growth, joined
from models.decision_tree.params import TreeParams

Fields = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Tree:
    columns: Codes
    """What each node asks about: a number, a category or a word, counted in that order; or -1."""
    branch_counts: Codes
    thresholds: Floats
    gap_branches: Codes
    """The branch that a missing value takes; -1 where training saw none."""
    routes: Sparse
    """By node and category, the branch. In a binary split, unlisted categories take the second."""
    counts: Sparse
    """By node and class, the training rows."""
    class_weights: Floats
    params: TreeParams

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def multiway(self) -> bool:
        return self.params.splits == "multiway"

    @cached_property
    def child_starts(self) -> Indices:
        """Each node's first child, then the number of nodes."""
        return np.concatenate(([1], self.branch_counts)).cumsum()

    @cached_property
    def parents(self) -> Indices:
        return np.concatenate(([-1], np.arange(len(self)).repeat(self.branch_counts)))

    @property
    def weighted_counts(self) -> Floats:
        return self.counts.values * self.class_weights[self.counts.columns]

    @cached_property
    def rows(self) -> Floats:
        return self.sum_by_node(self.counts.values)

    @cached_property
    def weights(self) -> Floats:
        return self.sum_by_node(self.weighted_counts)

    @cached_property
    def class_rows(self) -> Floats:
        """All the training rows, by class."""
        at_root, totals = slice(self.counts.starts[1]), np.zeros(len(self.class_weights))
        totals[self.counts.columns[at_root]] = self.counts.values[at_root]
        return totals

    def sum_by_node(self, by_count: Floats) -> Floats:
        return np.add.reduceat(by_count, self.counts.starts[:-1])

    def children(self, node: int) -> range:
        return range(self.child_starts[node], self.child_starts[node + 1])

    def reached(self, leaves: Mask) -> Mask:
        """The nodes that are not below one of these leaves."""
        return np.concatenate(([True], ~leaves.repeat(self.branch_counts)))

    def cut(self, leaves: Mask) -> "Tree":
        """With these nodes as leaves. They must include every node below them."""
        kept = np.flatnonzero(self.reached(leaves))
        asks = ~leaves[kept]
        routes = take_rows(self.routes, kept[asks])
        return Tree(
            np.where(asks, self.columns[kept], -1),
            self.branch_counts[kept] * asks,
            self.thresholds[kept] * asks,
            np.where(asks, self.gap_branches[kept], -1),
            routes._replace(starts=routes.starts[np.concatenate(([0], asks.cumsum()))]),
            take_rows(self.counts, kept),
            self.class_weights,
            self.params,
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        plain = ("columns", "branch_counts", "thresholds", "gap_branches", "class_weights")
        return {
            **{name: getattr(self, name) for name in plain},
            **sparse_arrays("routes", self.routes),
            **sparse_arrays("counts", self.counts),
        }


def tree_of_growth(growth: Growth, training: Training, params: TreeParams) -> Tree:
    """Uses up the nodes of `growth`."""
    fields = _breadth_first(growth)
    counts = _counts(fields, training.labels[growth.rows], len(training.classes))
    return Tree(
        fields["column"],
        fields["branch_count"],
        fields["threshold"],
        fields["gap_branch"],
        _routes(fields, growth.rows, training, params.splits == "multiway"),
        counts,
        training.class_weights(params),
        params,
    )


def _breadth_first(growth: Growth) -> Fields:
    """So each node's children stand together, and no trace is left of which thread grew what."""
    nodes = joined(growth.nodes)
    growth.nodes.clear()
    order = np.argsort(nodes["depth"] * np.int64(len(growth.rows)) + nodes["first_row"])
    return {name: nodes[name][order] for name in nodes.dtype.names or () if name != "depth"}


def _counts(nodes: Fields, labels: Codes, class_count: int) -> Sparse:
    first_rows, row_counts = nodes["first_row"], nodes["row_count"]
    room = np.minimum(row_counts, class_count).sum()
    starts = np.zeros(len(row_counts) + 1, np.int64)
    classes, counts = np.empty(room, np.int32), np.empty(room)
    _count_by_node(labels, first_rows, row_counts, np.zeros(class_count), starts, classes, counts)
    for array in (classes, counts):
        array.resize(starts[-1], refcheck=False)  # Gives the rest back, without a copy.
    return Sparse(starts, classes, counts)


@kernel
def _count_by_node(
    labels: Codes,
    first_rows: Codes,
    row_counts: Codes,
    tally: Floats,
    starts: Indices,
    classes: Codes,
    counts: Floats,
) -> None:
    end = 0
    for node in range(len(first_rows)):
        for label in labels[first_rows[node] : first_rows[node] + row_counts[node]]:
            tally[label] += 1
        for label in range(len(tally)):
            if tally[label]:
                classes[end], counts[end], tally[label] = label, tally[label], 0
                end += 1
        starts[node + 1] = end


def _routes(nodes: Fields, rows: Codes, training: Training, multiway: bool) -> Sparse:
    """Read off from the rows that went down each branch that lists its categories."""
    size, categories = len(nodes["column"]), training.rows.categories
    if not categories.size:
        return empty_sparse(size)
    columns = nodes["column"] - training.rows.numbers.shape[1]
    asking = np.flatnonzero((columns >= 0) & (columns < categories.shape[1]))
    listing = nodes["branch_count"][asking] if multiway else np.ones_like(asking)
    parents = asking.repeat(listing)
    branches = np.arange(len(parents)) - parents.searchsorted(parents)
    children = (nodes["branch_count"].cumsum() - nodes["branch_count"])[parents] + branches + 1
    first_rows, row_counts = nodes["first_row"][children], nodes["row_count"][children]
    level_count = training.encoding.level_counts.max()
    keys = np.empty(np.minimum(row_counts, 1 if multiway else level_count).sum(), np.int64)
    seen_in = np.full(level_count, -1)
    end = _list_codes(categories, rows, columns[parents], first_rows, row_counts, seen_in, keys)
    child, codes = np.divmod(np.sort(keys[:end]), level_count)
    starts = parents[child].searchsorted(np.arange(size + 1))
    return Sparse(starts, codes.astype(np.int32), branches[child].astype(float))


@kernel
def _list_codes(
    categories: Codes,
    rows: Codes,
    columns: Codes,
    first_rows: Codes,
    row_counts: Codes,
    seen_in: Indices,
    keys: Indices,
) -> int:
    """Write a key for each child and each category among its rows; return how many."""
    end = 0
    for child in range(len(columns)):
        for row in rows[first_rows[child] : first_rows[child] + row_counts[child]]:
            code = categories[row, columns[child]]
            if code >= 0 and seen_in[code] != child:
                seen_in[code], keys[end] = child, child * len(seen_in) + code
                end += 1
    return end
