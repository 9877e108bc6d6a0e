"""Trees as a model file's arrays. The file may be anyone's, and kernels check no bounds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Indices
from models.core.data.dates import FIRST_SECOND, LAST_SECOND
from models.core.data.encoding import Encoding
from models.core.data.sparse import row_of_each_value
from models.core.fitted_state import FittedState, sparse_arrays
from models.core.problems import damaged_model
from models.trees.nodes import ANY_NUMBER, Forest, TreeNodes


def node_arrays(nodes: TreeNodes) -> dict[str, NDArray[Any]]:
    """The splits alone, for a model that works out its values and weights from other arrays."""
    plain = {name: getattr(nodes, name) for name in ("columns", "branch_counts", "thresholds")}
    return plain | {"gap_branches": nodes.missing_branches} | sparse_arrays("routes", nodes.routes)


def forest_arrays(forest: Forest) -> dict[str, NDArray[Any]]:
    arrays = node_arrays(forest.nodes) | sparse_arrays("values", forest.values)
    return arrays | {"roots": forest.nodes.roots, "weights": forest.weights}


def load_forest(fitted: FittedState, encoding: Encoding, outputs: int, multiway: bool) -> Forest:
    """What `forest_arrays` stored, once it is known to be safe to walk."""
    nodes = load_nodes(fitted, encoding, fitted.array("roots", np.int64, (None,), 0), multiway)
    weights = fitted.array("weights", np.float64, (len(nodes),), np.finfo(float).tiny)
    if not np.allclose(nodes.sum_of_children(weights), weights * (nodes.columns >= 0), atol=0):
        raise damaged_model("its nodes' weights do not add up")
    return Forest(nodes, fitted.sparse("values", len(nodes), outputs), weights)


def load_nodes(
    fitted: FittedState, encoding: Encoding, roots: Indices, multiway: bool
) -> TreeNodes:
    """What `node_arrays` stored, once it is known that no walk can leave the arrays."""
    first_category = len(encoding.number_features)
    first_word = first_category + len(encoding.category_features)
    last_column = first_word + encoding.word_starts[-1] - 1
    columns = fitted.array("columns", np.int32, (None,), -1, last_column)
    size = len(columns)
    branch_counts = fitted.array("branch_counts", np.int32, (size,), 0, size)
    thresholds = fitted.array("thresholds", np.float64, (size,))
    missing_branches = fitted.array("gap_branches", np.int32, (size,), -1)
    routes = fitted.sparse("routes", size, encoding.level_counts.max(initial=0))
    nodes = TreeNodes(roots, columns, branch_counts, thresholds, missing_branches, routes, multiway)
    tests_category = (columns >= first_category) & (columns < first_word)
    expected_counts = np.where(tests_category & multiway, np.maximum(branch_counts, 2), 2)
    if not (
        roots[:1].tolist() == [0]
        and np.all(np.diff(roots, append=size) > 0)
        and np.array_equal(np.add.reduceat(branch_counts, roots) + 1, np.diff(roots, append=size))
        and np.all(nodes.first_children > np.arange(size))
        and np.array_equal(branch_counts, expected_counts * (columns >= 0))
        and np.all(missing_branches < branch_counts)
    ):
        raise damaged_model("its nodes do not form a tree")
    routed = row_of_each_value(routes)
    if not (
        np.all(tests_category[routed])
        and np.all(routes.columns < encoding.level_counts[columns[routed] - first_category])
        and np.all((routes.values >= 0) & (routes.values < branch_counts[routed]))
    ):
        raise damaged_model("its branches name categories that it does not have")
    dates = [place for place, f in enumerate(encoding.number_features) if f.type == "date"]
    seconds = thresholds[np.isin(columns, dates) & (thresholds != ANY_NUMBER)]
    if np.any((seconds < FIRST_SECOND) | (seconds > LAST_SECOND)):
        raise damaged_model("it splits on a date outside the calendar")
    return nodes
