"""Trees as a model file's arrays. The file may be anyone's, and kernels check no bounds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.data.dates import FIRST_SECOND, LAST_SECOND
from models.core.data.encoding import Encoding
from models.core.data.sparse import row_of_each_value
from models.core.fitted_state import FittedState, sparse_arrays
from models.core.problems import damaged_model
from models.trees.nodes import ANY_NUMBER, TreeNodes

_MISSING_BRANCHES = "gap_branches"
"""The array's name since model file format 1."""


def node_arrays(nodes: TreeNodes) -> dict[str, NDArray[Any]]:
    """The splits of a single tree."""
    return {
        "columns": nodes.columns,
        "branch_counts": nodes.branch_counts,
        "thresholds": nodes.thresholds,
        _MISSING_BRANCHES: nodes.missing_branches,
        **sparse_arrays("routes", nodes.routes),
    }


def load_nodes(fitted: FittedState, encoding: Encoding, multiway: bool) -> TreeNodes:
    """What `node_arrays` stored, once it is known that no walk can leave the arrays."""
    first_category = len(encoding.number_features)
    first_word = first_category + len(encoding.category_features)
    last_column = first_word + encoding.word_starts[-1] - 1
    columns = fitted.array("columns", np.int32, (None,), -1, last_column)
    size = len(columns)
    nodes = TreeNodes(
        roots=np.array([0]),
        columns=columns,
        branch_counts=fitted.array("branch_counts", np.int32, (size,), 0, size),
        thresholds=fitted.array("thresholds", np.float64, (size,)),
        missing_branches=fitted.array(_MISSING_BRANCHES, np.int32, (size,), -1),
        routes=fitted.sparse("routes", size, encoding.level_counts.max(initial=0)),
        first_category=first_category,
        multiway=multiway,
    )
    check_shape(nodes)
    routes, branch_counts = nodes.routes, nodes.branch_counts
    tests_category = (columns >= first_category) & (columns < first_word)
    expected_counts = np.where(tests_category & multiway, np.maximum(branch_counts, 2), 2)
    if not np.array_equal(branch_counts, expected_counts * (columns >= 0)):
        raise damaged_model("its splits have the wrong numbers of branches")
    routed = row_of_each_value(routes)
    if not (
        np.all(tests_category[routed])
        and np.all(routes.columns < encoding.level_counts[columns[routed] - first_category])
        and np.all((routes.values >= 0) & (routes.values < branch_counts[routed]))
    ):
        raise damaged_model("its branches name categories that it does not have")
    dates = [place for place, f in enumerate(encoding.number_features) if f.type == "date"]
    seconds = nodes.thresholds[np.isin(columns, dates) & (nodes.thresholds != ANY_NUMBER)]
    if np.any((seconds < FIRST_SECOND) | (seconds > LAST_SECOND)):
        raise damaged_model("it splits on a date outside the calendar")
    return nodes


def check_shape(nodes: TreeNodes) -> None:
    """Raises `damaged_model` unless each node's branches lead to later nodes of its own tree."""
    sizes = np.diff(nodes.roots, append=len(nodes))
    if not (
        nodes.roots[:1].tolist() == [0]
        and np.all(sizes > 0)
        and np.array_equal(np.add.reduceat(nodes.branch_counts, nodes.roots) + 1, sizes)
        and np.all(nodes.first_children > np.arange(len(nodes)))
        and np.all(nodes.missing_branches < nodes.branch_counts)
    ):
        raise damaged_model("its nodes do not form a tree")


def check_row_counts(nodes: TreeNodes, row_counts: Floats) -> None:
    """Raises `damaged_model` unless each split's rows are those of its children."""
    if not np.array_equal(nodes.sum_of_children(row_counts), row_counts * (nodes.columns >= 0)):
        raise damaged_model("its row counts do not add up")
