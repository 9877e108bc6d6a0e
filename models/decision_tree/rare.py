"""Keeps a tree from never predicting a rare class."""

from dataclasses import replace

import numpy as np

from models.core.arrays import Codes, Mask
from models.core.data.sparse import row_of_each_value
from models.decision_tree.tree import Tree
from models.decision_tree.walk import Walker

_RARE_SHARE = 0.05
_MIN_RECALL = 0.15


def _rare_classes(tree: Tree) -> Mask:
    rows = tree.class_rows
    return np.asarray((rows > 1) & (rows < _RARE_SHARE * rows.sum()) & (2 * rows < rows.max()))


def _labels(tree: Tree) -> Codes:
    return Walker.of(tree).nodes["label"][:-1]


def favour_rare_class(tree: Tree) -> Tree:
    """Where a lone rare class leads in no leaf, weight it up until it takes its richest ones.

    With several, each would take ground from the common classes, and too much in all.
    """
    rare = np.flatnonzero(_rare_classes(tree))
    if len(rare) != 1 or rare[0] in _labels(tree)[tree.columns < 0]:
        return tree
    nodes = row_of_each_value(tree.counts)
    in_leaves = (tree.counts.columns == rare[0]) & (tree.columns[nodes] < 0)
    weighted = tree.weighted_counts
    leading = np.maximum.reduceat(weighted, tree.counts.starts[:-1])[nodes[in_leaves]]
    factor = 1.01 * np.min(leading / weighted[in_leaves])
    # A leaf that is not even twice as rich in it as the root is no evidence.
    totals = tree.class_rows * tree.class_weights
    if 2 * factor * totals[rare[0]] > totals.max():
        return tree
    weights = tree.class_weights.copy()
    weights[rare] *= factor
    return replace(tree, class_weights=weights)


def spare_rare_classes(tree: Tree, leaves: Mask) -> Mask:
    """Reopen the way to a rare class's best leaves, if the pruned tree would hardly predict it."""
    rare = _rare_classes(tree)
    if not rare.any():
        return leaves
    labels, counts = _labels(tree), tree.counts
    hits = tree.sum_by_node(counts.values * (counts.columns == labels[row_of_each_value(counts)]))
    answering = leaves & tree.reached(leaves)
    found = np.bincount(labels[answering], hits[answering], len(rare))
    lacking = rare * (_MIN_RECALL * tree.class_rows - found)
    hidden = np.flatnonzero(~answering & (tree.columns < 0) & (lacking[labels] > 0))
    leaves = leaves.copy()
    for node in hidden[np.argsort(-hits[hidden], kind="stable")].tolist():
        if lacking[labels[node]] > 0:
            lacking[labels[node]] -= hits[node]
            while node > 0 and leaves[node := tree.parents[node]]:
                leaves[node] = False
    return leaves
