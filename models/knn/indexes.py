"""Which index suits the rows. The choice changes only how long a search takes."""

import numpy as np

from models.core.arrays import Codes
from models.core.data.encoding import Rows
from models.knn.coordinates import axes_for, places_of
from models.knn.distance import COSINE, MANHATTAN
from models.knn.products import Products
from models.knn.shortlists import empty_shortlists, usual_capacity
from models.knn.space import Space
from models.knn.tree import Tree

FEW_NUMBERS = 10
"""Up to here a tree wins. From `_MANY_NUMBERS` on it is not worth a trial."""
_MANY_NUMBERS = 64

_FEW_CELLS = 1 << 16
_TRIAL_QUERIES = 16
_TREE_COST = 6
"""Of measuring a row in the tree, against bounding it by a product."""


def index_for(space: Space, points: Rows, rows: Codes, k: int) -> Tree | Products | None:
    """None where float32 coordinates cannot stand for the rows."""
    ruler = space.ruler
    if ruler.metric == COSINE and (ruler.text_weight or ruler.mismatches.any()):
        return None
    axes = axes_for(ruler, points)
    if not len(axes.caps):
        return None
    places, slacks = places_of(ruler, axes, points, rows)
    if np.isinf(slacks).any():
        return None
    del slacks
    only_tree = ruler.metric == MANHATTAN or ruler.text_weight or len(axes.numbers) <= FEW_NUMBERS
    if only_tree or len(axes.numbers) < _MANY_NUMBERS:
        tree = Tree(ruler, axes, places, rows, points.words, space.encoding.word_starts[-1])
        if only_tree or places.size < _FEW_CELLS or _prunes_well(tree, points, rows, k):
            return tree
        del tree  # Its memory is better spent on the products.
    return Products(ruler, axes, places, rows)


def _prunes_well(tree: Tree, points: Rows, rows: Codes, k: int) -> bool:
    trial = points.take(rows[:: 1 + len(rows) // _TRIAL_QUERIES].astype(np.int64))
    # Each of these queries finds itself, so it needs one neighbour more.
    measured = tree.propose(trial, empty_shortlists(trial.size, k + 1, usual_capacity(k)))
    return measured * _TREE_COST < trial.size * len(rows)
