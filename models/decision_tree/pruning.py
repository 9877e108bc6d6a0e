"""Pessimistic (C4.5), cost-complexity (CART) and MDL pruning, which differ in what a leaf costs."""

from statistics import NormalDist

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel
from models.decision_tree.tree import Tree


def leaves_at(tree: Tree, pruning: str, strength: float) -> Mask:
    """The nodes that become leaves in the cheapest subtree, and all those below them."""
    leaves = np.empty(len(tree.nodes), np.bool_)
    if pruning == "pessimistic":
        costs = tree.weights * _upper_error_rates(tree.errors / tree.weights, tree.rows, strength)
    else:
        costs = (tree.bits if pruning == "mdl" else tree.errors) + strength
    _cheapest_subtree(tree.nodes.first_children, tree.nodes.branch_counts, costs, leaves)
    return leaves


def _upper_error_rates(rates: Floats, rows: Floats, confidence: float) -> Floats:
    """C4.5's upper confidence limit: exact with no errors, else Wilson's with half a row more."""
    z, seen = -NormalDist().inv_cdf(confidence), np.minimum(rates + 0.5 / rows, 1.0)
    margin = z * np.sqrt(seen * (1 - seen) / rows + (z / (2 * rows)) ** 2)
    wilson = (seen + z * z / (2 * rows) + margin) / (1 + z * z / rows)
    return np.where(rates == 0, 1 - confidence ** (1 / rows), wilson)


@borrowing_kernel
def _cheapest_subtree(firsts: Indices, branch_counts: Codes, costs: Floats, leaves: Mask) -> None:
    """Fill in `leaves` from each node's cost as a leaf, which is overwritten. A tie prunes."""
    for node in range(len(costs) - 1, -1, -1):
        below = 0.0
        for child in range(firsts[node], firsts[node] + branch_counts[node]):
            below += costs[child]
        leaves[node] = branch_counts[node] == 0 or costs[node] <= below * (1 + 1e-12)
        costs[node] = costs[node] if leaves[node] else below
    for node in range(len(costs)):
        for child in range(firsts[node], firsts[node] + branch_counts[node]):
            leaves[child] |= leaves[node]
