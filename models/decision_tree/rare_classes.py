"""Keeps a tree from never predicting a rare class."""

from dataclasses import replace

import numpy as np

from models.core.arrays import Mask
from models.core.data.sparse import row_of_each_value
from models.decision_tree.tree import ClassificationTree

_RARE_SHARE = 0.05
_MIN_RECALL = 0.15


def _rare_classes(tree: ClassificationTree) -> Mask:
    rows = tree.class_rows
    return np.asarray((rows > 1) & (rows < _RARE_SHARE * rows.sum()) & (2 * rows < rows.max()))


def favour_rare_class(tree: ClassificationTree) -> ClassificationTree:
    """If the only rare class is no leaf's label, raise its weight until it wins its best leaf.

    Doing so for several rare classes would cost the common ones too many leaves.
    """
    rare = np.flatnonzero(_rare_classes(tree))
    if len(rare) != 1 or rare[0] in tree.labels[tree.nodes.columns < 0]:
        return tree
    nodes = row_of_each_value(tree.counts)
    in_leaves = (tree.counts.columns == rare[0]) & (tree.nodes.columns[nodes] < 0)
    shortfalls = tree.majority_weights[nodes[in_leaves]] / tree.weighted_counts[in_leaves]
    factor = 1.01 * shortfalls.min()
    # A leaf is evidence only if the class's odds there are at least twice those at the root.
    totals = tree.class_rows * tree.class_weights
    if 2 * factor * totals[rare[0]] > totals.max():
        return tree
    weights = tree.class_weights.copy()
    weights[rare] *= factor
    return replace(tree, class_weights=weights)


def spare_rare_classes(tree: ClassificationTree, leaves: Mask) -> Mask:
    """`leaves`, with pruning undone above a rare class's best leaves until it has some recall."""
    rare = _rare_classes(tree)
    if not rare.any():
        return leaves
    labels, counts = tree.labels, tree.counts
    hits = tree.by_node(
        np.add, counts.values * (counts.columns == labels[row_of_each_value(counts)])
    )
    answering = leaves & tree.nodes.reached(leaves)
    found = np.bincount(labels[answering], hits[answering], len(rare))
    lacking = rare * (_MIN_RECALL * tree.class_rows - found)
    hidden = np.flatnonzero(~answering & (tree.nodes.columns < 0) & (lacking[labels] > 0))
    leaves = leaves.copy()
    for node in hidden[np.argsort(-hits[hidden], kind="stable")].tolist():
        if lacking[labels[node]] > 0:
            lacking[labels[node]] -= hits[node]
            while node > 0 and leaves[node := tree.nodes.parents[node]]:
                leaves[node] = False
    return leaves
