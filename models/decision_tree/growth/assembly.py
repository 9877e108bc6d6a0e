"""Turns the grower's records into a tree: orders the nodes, and finds their counts and routes."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import kernel
from models.core.contract import Training
from models.core.data.sparse import Sparse, empty_sparse
from models.decision_tree.classification_tree import ClassificationTree
from models.decision_tree.growth.grower import GrownTree, joined
from models.decision_tree.growth.state import Records
from models.decision_tree.growth.sweep import centre
from models.decision_tree.params import TreeParams
from models.decision_tree.regression_tree import RegressionTree
from models.decision_tree.tree import Tree
from models.trees.nodes import TreeNodes


def assemble_tree(growth: GrownTree, training: Training, params: TreeParams) -> Tree:
    """Empties `growth.nodes`, to free their memory."""
    grown, multiway = joined(growth.nodes), params.splits == "multiway"
    growth.nodes.clear()
    # Breadth-first order also leaves no trace of which thread grew what.
    grown = grown.take(np.argsort(grown["depth"] * np.int64(len(growth.rows)) + grown["first_row"]))
    nodes = TreeNodes(
        roots=np.array([0]),
        columns=grown["column"].copy(),
        branch_counts=grown["branch_count"].copy(),
        thresholds=grown["threshold"].copy(),
        missing_branches=grown["missing_branch"].copy(),
        routes=_routes(grown, growth.rows, training, multiway),
        first_category=training.rows.numbers.shape[1],
        multiway=multiway,
    )
    if not training.classes:
        means, variances = _moments(
            grown, growth.rows, np.ascontiguousarray(training.values, float)
        )
        return RegressionTree(nodes, params, grown["row_count"].astype(float), means, variances)
    counts = _class_counts(grown, training.labels[growth.rows], len(training.classes))
    return ClassificationTree(nodes, params, counts, training.class_weights(params))


@kernel
def _moments(nodes: Records, rows: Codes, targets: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of each node's targets."""
    means, variances, residuals = np.empty(len(nodes)), np.empty(len(nodes)), np.empty(len(rows))
    for node in range(len(nodes)):
        own = rows[nodes[node]["first_row"] :][: nodes[node]["row_count"]]
        means[node], squares = centre(targets, own, residuals)
        variances[node] = squares / len(own)
    return means, variances


def _class_counts(nodes: Records, labels: Codes, class_count: int) -> Sparse:
    """(nodes, classes): the training rows. `labels` is in the order of `GrownTree.rows`."""
    room = np.minimum(nodes["row_count"], class_count).sum()
    counts = Sparse(np.zeros(len(nodes) + 1, np.int64), np.empty(room, np.int32), np.empty(room))
    _count_by_node(nodes, labels, np.zeros(class_count), counts)
    for array in counts[1:]:
        array.resize(counts.starts[-1], refcheck=False)  # Gives the rest back, without a copy.
    return counts


@kernel
def _count_by_node(nodes: Records, labels: Codes, by_class: Floats, counts: Sparse) -> None:
    end = 0
    for node in range(len(nodes)):
        for label in labels[nodes[node]["first_row"] :][: nodes[node]["row_count"]]:
            by_class[label] += 1
        for label in range(len(by_class)):
            if by_class[label]:
                counts.columns[end], counts.values[end], by_class[label] = label, by_class[label], 0
                end += 1
        counts.starts[node + 1] = end


def _routes(nodes: Records, rows: Codes, training: Training, multiway: bool) -> Sparse:
    """`TreeNodes.routes`, from the rows in each branch. A binary split lists only its first."""
    categories = training.rows.categories
    if not categories.size:
        return empty_sparse(len(nodes))
    columns = nodes["column"] - training.rows.numbers.shape[1]
    splits = np.flatnonzero((columns >= 0) & (columns < categories.shape[1]))
    parents = splits.repeat(nodes["branch_count"][splits] if multiway else 1)
    branches = np.arange(len(parents)) - parents.searchsorted(parents)
    first_children = nodes["branch_count"].cumsum() - nodes["branch_count"] + 1
    children = nodes.take(first_children[parents] + branches)
    level_count = training.encoding.level_counts.max()
    keys = np.empty(children["row_count"].clip(max=1 if multiway else level_count).sum(), np.int64)
    end = _list_codes(children, columns[parents], categories, rows, level_count, keys)
    child, codes = np.divmod(np.sort(keys[:end]), level_count)
    starts = parents[child].searchsorted(np.arange(len(nodes) + 1))
    return Sparse(starts, codes.astype(np.int32), branches[child].astype(float))


@kernel
def _list_codes(
    children: Records, columns: Codes, categories: Codes, rows: Codes, levels: int, keys: Indices
) -> int:
    """Write `child * levels + code` for each category among each child's rows; return how many."""
    end, seen_in = 0, np.full(levels, -1)
    for child in range(len(children)):
        for row in rows[children[child]["first_row"] :][: children[child]["row_count"]]:
            code = categories[row, columns[child]]
            if code >= 0 and seen_in[code] != child:
                seen_in[code], keys[end] = child, child * levels + code
                end += 1
    return end
