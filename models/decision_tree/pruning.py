"""Cuts a grown tree back. Each pruning prices a leaf; the cheapest subtree is kept."""

from statistics import NormalDist

import numpy as np

from models.core.arrays import Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.data.sparse import Sparse
from models.decision_tree.tree import Tree


def leaves_at(tree: Tree, pruning: str, strength: float) -> Mask:
    """The nodes that become leaves, and all those below them."""
    pessimistic = pruning == "pessimistic"
    z = -NormalDist().inv_cdf(strength) if pessimistic else 0.0
    costs, leaves = np.empty(len(tree)), np.empty(len(tree), np.bool_)
    _price_as_leaves(tree.counts, tree.class_weights, pessimistic, float(strength), z, costs)
    _cheapest_subtree(tree.child_starts, costs, leaves)
    return leaves


@borrowing_kernel
def _price_as_leaves(
    counts: Sparse,
    class_weights: Floats,
    pessimistic: bool,
    strength: float,
    z: float,
    costs: Floats,
) -> None:
    for node in range(len(costs)):
        rows, weight, leading = 0.0, 0.0, 0.0
        for place in range(counts.starts[node], counts.starts[node + 1]):
            weighted = counts.values[place] * class_weights[counts.columns[place]]
            rows, weight = rows + counts.values[place], weight + weighted
            leading = max(leading, weighted)
        if pessimistic:
            costs[node] = weight * _worst_error_rate((weight - leading) / weight, rows, strength, z)
        else:
            costs[node] = weight - leading + strength


@inlined_kernel
def _worst_error_rate(rate: float, rows: float, confidence: float, z: float) -> float:
    """C4.5's upper confidence limit: exact with no errors, else Wilson's with half a row more."""
    if rate == 0:
        return float(1 - confidence ** (1 / rows))
    seen = min(rate + 0.5 / rows, 1.0)
    reach = z * np.sqrt(seen * (1 - seen) / rows + (z / (2 * rows)) ** 2)
    return float((seen + z * z / (2 * rows) + reach) / (1 + z * z / rows))


@borrowing_kernel
def _cheapest_subtree(child_starts: Indices, costs: Floats, leaves: Mask) -> None:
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
