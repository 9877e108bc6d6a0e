"""Cuts a grown tree back. Each pruning prices a leaf; the cheapest subtree is kept."""

from statistics import NormalDist

import numpy as np

from models.core.arrays import Flags, Floats, Indices
from models.core.kernel import kernel
from models.decision_tree.tree import Tree

_CHUNK_NODES = 8192


def leaves_at(tree: Tree, pruning: str, strength: float) -> Flags:
    """The nodes that become leaves, and all those below them."""
    if pruning == "pessimistic":
        costs, rows = tree.errors / tree.weights, tree.rows
        for start in range(0, len(tree), _CHUNK_NODES):
            part = slice(start, start + _CHUNK_NODES)
            costs[part] = tree.weights[part] * _worst_error_rates(costs[part], rows[part], strength)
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
