"""Reads a tree back from a model's arrays, which may have come from anyone."""

import numpy as np

from models.core.data.dates import FIRST_SECOND, LAST_SECOND
from models.core.data.encoding import Encoding
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.decision_tree.params import TreeParams
from models.decision_tree.partition import ANY_NUMBER
from models.decision_tree.tree import Tree

_MAX_ROWS = 2.0**40


def checked_tree(fitted: FittedState, encoding: Encoding, class_count: int) -> Tree:
    """The stored tree, once it is known that no walk can leave its arrays."""
    params = TreeParams.model_validate(fitted.params)
    if "auto" in params.model_dump().values():
        raise damaged_model("it does not say how it was grown")
    first_category = len(encoding.number_features)
    first_word = first_category + len(encoding.category_features)
    columns = fitted.array(
        "columns", np.int32, (None,), -1, first_word + encoding.word_starts[-1] - 1
    )
    size = len(columns)
    tree = Tree(
        columns,
        fitted.array("branch_counts", np.int32, (size,), 0, size),
        fitted.array("thresholds", np.float64, (size,)),
        fitted.array("gap_branches", np.int32, (size,), -1),
        fitted.sparse("routes", size, encoding.level_counts.max(initial=0)),
        fitted.sparse("counts", size, class_count),
        fitted.array("class_weights", np.float64, (class_count,), 1 / _MAX_ROWS, _MAX_ROWS),
        params,
    )
    asks_category = (columns >= first_category) & (columns < first_word)
    branch_counts = np.where(asks_category & tree.multiway, np.maximum(tree.branch_counts, 2), 2)
    if (
        tree.child_starts[-1] != size
        or np.any(tree.child_starts[:-1] <= np.arange(size))
        or np.any(tree.branch_counts != branch_counts * (columns >= 0))
        or np.any(tree.gap_branches >= tree.branch_counts)
    ):
        raise damaged_model("its nodes do not form a tree")
    routed = np.arange(size).repeat(np.diff(tree.routes.starts))
    if not (
        np.all(asks_category[routed])
        and np.all(tree.routes.columns < encoding.level_counts[columns[routed] - first_category])
        and np.all((tree.routes.values >= 0) & (tree.routes.values < tree.branch_counts[routed]))
    ):
        raise damaged_model("its branches name categories that it does not have")
    dates = [place for place, f in enumerate(encoding.number_features) if f.type == "date"]
    moments = tree.thresholds[np.isin(columns, dates) & (tree.thresholds != ANY_NUMBER)]
    if np.any((moments < FIRST_SECOND) | (moments > LAST_SECOND)):
        raise damaged_model("it splits on a date outside the calendar")
    counts = tree.counts.values
    if not (
        np.all(np.diff(tree.counts.starts) > 0)
        and np.all((counts >= 1) & (counts <= _MAX_ROWS))
        and np.array_equal(
            np.bincount(tree.parents[1:], tree.rows[1:], size), tree.rows * (columns >= 0)
        )
    ):
        raise damaged_model("its row counts do not add up")
    return tree
