"""Trees in ONNX: a forest as a `TreeEnsemble`, and a tree that may blend a level at a time."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats
from models.core.data.sparse import row_of_each_value
from models.export.expressions import ForestSum, Walk
from models.export.onnx.graph import Graph

_BLEND = -1
_SECOND_AXIS = np.array([1])


class Visits(NamedTuple):
    """The names of three vectors, with an element for each node that each row reaches."""

    rows: str
    nodes: str
    shares: str


def forest_sum(graph: Graph, forest: ForestSum, columns: str) -> str:
    """`columns` is (rows, columns)."""
    nodes = forest.nodes
    is_own = np.isin(nodes.roots, forest.roots).repeat(np.diff(nodes.roots, append=len(nodes)))
    is_leaf = nodes.columns < 0
    splits, leaves = np.flatnonzero(is_own & ~is_leaf), np.flatnonzero(is_own & is_leaf)
    places = np.empty(len(nodes), np.int64)
    places[splits], places[leaves] = np.arange(len(splits)), np.arange(len(leaves))
    lower = nodes.first_children[splits]
    return graph.add(
        "TreeEnsemble",
        columns,
        n_targets=1,
        tree_roots=places[forest.roots].tolist(),
        nodes_featureids=nodes.columns[splits].tolist(),
        nodes_modes=np.zeros(len(splits), np.uint8),  # True at or below the threshold.
        nodes_splits=nodes.thresholds[splits],
        nodes_missing_value_tracks_true=(1 - nodes.missing_branches[splits]).tolist(),
        nodes_truenodeids=places[lower].tolist(),
        nodes_trueleafs=is_leaf[lower].astype(int).tolist(),
        nodes_falsenodeids=places[lower + 1].tolist(),
        nodes_falseleafs=is_leaf[lower + 1].astype(int).tolist(),
        leaf_targetids=[0] * len(leaves),
        leaf_weights=forest.values[leaves],
    )


def walked(graph: Graph, walk: Walk, columns: str, zeros: str) -> Visits:
    """`columns` is (rows, columns), and `zeros` is (rows, 1)."""
    zeros = graph.add("Squeeze", zeros, _SECOND_AXIS)
    rows = graph.add("Range", 0, graph.add("Size", zeros), 1)
    levels = [Visits(rows, graph.integers(zeros), graph.add("Add", zeros, 1.0))]
    cells, level = graph.add("Reshape", columns, np.array([-1])), range(1)
    while below := range(level.stop, walk.nodes.children(level[-1]).stop):
        branches = _branches(graph, walk, level, levels[-1], cells)
        levels.append(_children(graph, walk, level, levels[-1], branches))
        level = below
    return Visits(*(graph.add("Concat", *names, axis=0) for names in zip(*levels, strict=True)))


def walk_sum(graph: Graph, visits: Visits, values: Floats, zeros: str) -> str:
    terms = graph.add("Mul", visits.shares, graph.add("Gather", values, visits.nodes))
    return _by_row(graph, visits, terms, "add", zeros)


def walk_end(graph: Graph, visits: Visits, zeros: str) -> str:
    is_whole = graph.add("Equal", visits.shares, 1.0)
    nodes = graph.add("Where", is_whole, graph.doubles(visits.nodes), 0.0)
    return _by_row(graph, visits, nodes, "max", zeros)


def _by_row(graph: Graph, visits: Visits, terms: str, reduction: str, zeros: str) -> str:
    rows, terms = (graph.add("Unsqueeze", name, _SECOND_AXIS) for name in (visits.rows, terms))
    return graph.add("ScatterElements", zeros, rows, terms, axis=0, reduction=reduction)


def _branches(graph: Graph, walk: Walk, level: range, visits: Visits, cells: str) -> str:
    """The branch that each visit to this level takes, or `_BLEND`."""
    nodes, add = walk.nodes, graph.add
    column = add("Gather", nodes.columns.clip(min=0).astype(np.int64), visits.nodes)
    value = add("Gather", cells, add("Add", add("Mul", visits.rows, len(walk.operands)), column))
    branch = graph.integers(add("Greater", value, add("Gather", nodes.thresholds, visits.nodes)))
    if nodes.columns[level].max() >= nodes.first_category:
        starts, codes, branches = nodes.routes
        routes = slice(starts[level.start], starts[level.stop])
        keys = codes[routes] * np.int64(len(nodes)) + row_of_each_value(nodes.routes)[routes]
        routed = add(
            "LabelEncoder",
            add("Add", add("Mul", graph.integers(value), len(nodes)), visits.nodes),
            keys_int64s=[-1, *keys.tolist()],  # The operator needs a key.
            values_int64s=[_BLEND, *branches[routes].astype(int).tolist()],
            default_int64=_BLEND if nodes.multiway else 1,
        )
        branch = add("Where", add("Less", column, nodes.first_category), branch, routed)
    if_missing = add("Gather", nodes.missing_branches.astype(np.int64), visits.nodes)
    return add("Where", add("IsNaN", value), if_missing, branch)


def _children(graph: Graph, walk: Walk, level: range, visits: Visits, branches: str) -> Visits:
    nodes, add = walk.nodes, graph.add
    counts = add("Gather", nodes.branch_counts.astype(np.int64), visits.nodes)
    is_blend = add("Equal", branches, _BLEND)
    # These are (branches, visits).
    each = np.arange(nodes.branch_counts[level].max())[:, None]
    is_taken = add(
        "And", add("Less", each, counts), add("Or", add("Equal", each, branches), is_blend)
    )
    taken = add("NonZero", is_taken)
    branch, visit = add("Gather", taken, 0), add("Gather", taken, 1)
    rows, parents, shares = (add("Gather", name, visit) for name in visits)
    children = add("Add", add("Gather", nodes.first_children, parents), branch)
    own = add("Where", add("Gather", is_blend, visit), add("Gather", walk.shares, children), 1.0)
    return Visits(rows, children, add("Mul", shares, own))
