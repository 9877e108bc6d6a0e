"""Chooses the index that suits the rows. The choice changes a search's time, never its result."""

import numpy as np

from models.core.arrays import Codes
from models.core.data.encoding import Rows
from models.knn.index.brute_force import BruteForce
from models.knn.index.candidates import NeighbourIndex, empty_lists, usual_capacity
from models.knn.index.coordinates import axes_for, coordinates_of
from models.knn.index.dot_products import DotProductIndex
from models.knn.index.hamming import HammingIndex, as_bitsets
from models.knn.index.kd_tree import KdTree
from models.knn.space.distance import COSINE, MANHATTAN
from models.knn.space.feature_space import FeatureSpace

_FEW_NUMBERS = 10
"""Up to here a tree wins. From `_MANY_NUMBERS` on it is not worth a trial."""
_MANY_NUMBERS = 64

_FEW_CELLS = 1 << 16
_TRIAL_QUERIES = 16
_TREE_COST = 6
"""The cost of measuring a row in the tree, in units of bounding one by a dot product."""


def build_index(space: FeatureSpace, points: Rows, rows: Codes, k: int) -> NeighbourIndex:
    """An index over `rows`, which are positions in `points`, for finding about `k` neighbours."""
    metric = space.metric

    def general() -> NeighbourIndex:
        return _float32_index(space, points, rows, k) or BruteForce(space, points, rows)

    unweighted_numbers = np.all(metric.factors == 1) and space.numbers_only
    if unweighted_numbers and metric.kind != COSINE and len(metric.factors) > _FEW_NUMBERS:
        bitsets = as_bitsets(points.numbers)
        if bitsets is not None:
            return HammingIndex(bitsets, rows, general)
    return general()


def _float32_index(
    space: FeatureSpace, points: Rows, rows: Codes, k: int
) -> KdTree | DotProductIndex | None:
    """None where float32 coordinates cannot stand for the rows."""
    metric = space.metric
    if metric.kind == COSINE and not space.numbers_only:
        return None
    axes = axes_for(metric, points)
    if not len(axes.caps):
        return None
    coords, atols = coordinates_of(axes, points, rows)
    if np.isinf(atols).any():
        return None
    del atols
    only_tree = metric.kind == MANHATTAN or metric.text_weight or len(axes.numbers) <= _FEW_NUMBERS
    if only_tree or len(axes.numbers) < _MANY_NUMBERS:
        tree = KdTree(space, axes, coords, points, rows)
        if only_tree or coords.size < _FEW_CELLS or _prunes_well(tree, points, rows, k):
            return tree
        del tree  # Its memory is better spent on the products.
    return DotProductIndex(axes, coords, rows)


def _prunes_well(tree: KdTree, points: Rows, rows: Codes, k: int) -> bool:
    """Whether a few trial queries cost less in the tree than they would by dot products."""
    trial = points.take(rows[:: 1 + len(rows) // _TRIAL_QUERIES].astype(np.int64))
    # Each of these queries finds itself, so it needs one neighbour more.
    measured = tree.propose(trial, empty_lists(trial.size, k + 1, usual_capacity(k)))
    return measured * _TREE_COST < trial.size * len(rows)
