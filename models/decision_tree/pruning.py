"""Cuts a grown tree back. Each pruning prices a leaf; the cheapest subtree is kept."""

from statistics import NormalDist

import numpy as np

from models.core.arrays import Codes, Flags, Floats, Indices
from models.core.kernel import kernel
from models.decision_tree.tree import Tree

_RARE_SHARE = 0.05
_MIN_RARE_ROWS = 5
_MIN_RARE_RECALL = 0.15


def leaves_at(tree: Tree, pruning: str, strength: float) -> Flags:
    """The nodes that become leaves, and all those below them."""
    if pruning == "pessimistic":
        costs = tree.weights * _worst_error_rates(tree.errors / tree.weights, tree.rows, strength)
    else:
        costs = tree.errors + strength
    leaves = np.empty(len(tree), np.bool_)
    _cheapest_subtree(tree.child_starts, costs, leaves)
    return leaves


def _worst_error_rates(rates: Floats, rows: Floats, confidence: float) -> Floats:
    """C4.5's upper confidence limit: exact with no errors, else Wilson's with half a row more."""
    z = -NormalDist().inv_cdf(confidence)
    seen = np.minimum(rates + 0.5 / rows, 1)
    reach = z * np.sqrt(seen * (1 - seen) / rows + (z / (2 * rows)) ** 2)
    wilson = (seen + z * z / (2 * rows) + reach) / (1 + z * z / rows)
    return np.where(rates > 0, wilson, 1 - confidence ** (1 / rows))


@kernel
def _cheapest_subtree(child_starts: Indices, costs: Floats, leaves: Flags) -> None:
    """Spends `costs`. A tie goes to the smaller tree."""
    for node in range(len(costs) - 1, -1, -1):
        below = 0.0
        for child in range(child_starts[node], child_starts[node + 1]):
            below += costs[child]
        childless = child_starts[node] == child_starts[node + 1]
        leaves[node] = childless or costs[node] <= below * (1 + 1e-12)
        costs[node] = costs[node] if leaves[node] else below
    for node in range(len(costs)):
        for child in range(child_starts[node], child_starts[node + 1]):
            leaves[child] |= leaves[node]


def spare_rare_classes(tree: Tree, labels: Codes, leaves: Flags) -> Flags:
    """Reopen the way to a rare class's best leaves, if the pruned tree would hardly predict it."""
    counts, totals = tree.counts, tree.class_rows
    rare = (
        (totals >= _MIN_RARE_ROWS)
        & (totals < _RARE_SHARE * tree.rows[0])
        & (2 * totals < totals.max())
    )
    if not rare.any():
        return leaves
    hits = tree.sum_by_node(
        counts.values * (counts.columns == labels.repeat(np.diff(counts.starts)))
    )
    answering = leaves & np.concatenate(([True], ~leaves[tree.parents[1:]]))
    lacking = _MIN_RARE_RECALL * totals - np.bincount(
        labels[answering], hits[answering], len(totals)
    )
    lacking *= rare
    hidden = np.flatnonzero(leaves & ~answering & (tree.columns < 0) & (lacking[labels] > 0))
    leaves = leaves.copy()
    for node in hidden[np.argsort(-hits[hidden], kind="stable")].tolist():
        if lacking[labels[node]] > 0:
            lacking[labels[node]] -= hits[node]
            while node > 0 and leaves[node := tree.parents[node]]:
                leaves[node] = False
    return leaves
