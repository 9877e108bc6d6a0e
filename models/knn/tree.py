"""Candidates from a k-d tree, for rows that spread in few dimensions.

Five levels of median splits make one node, so that a few vector instructions per axis measure
all its children: boxes, or at the lowest level the rows themselves.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Singles
from models.core.encoding import Rows
from models.core.kernel import borrowing_kernel
from models.knn.coordinates import Axes, locate
from models.knn.distance import Ruler
from models.knn.lanes import LANES, box_distances, lanes_within, lowest_bit, smallest
from models.knn.median_splits import kd_order
from models.knn.shortlists import LIMIT, Shortlists, begin, finish, offer

_LOWS, _HIGHS, _CHILDREN = range(3)


class Nodes(NamedTuple):
    """Node i's children are numbered from i × LANES on the level below; level 0 holds rows."""

    corners: Singles
    """(blocks, axes, LANES)"""
    levels: Indices
    """For each level: its first block of low corners, of high corners, and its children in all."""
    rows: Codes


class Tree:
    def __init__(self, ruler: Ruler, axes: Axes, places: Singles, rows: Codes) -> None:
        order = kd_order(places, axes.caps)
        self._ruler, self._axes = ruler, axes
        self._nodes = _nodes(places, order, rows[order])

    def propose(self, queries: Rows, lists: Shortlists) -> int:
        """Returns how many rows and boxes were measured."""
        gaps = np.empty((len(self._nodes.levels), LANES), np.float32)
        place = np.empty(len(self._axes.caps), np.float32)
        numbers, categories, _ = queries
        return _walk(self._ruler, self._axes, self._nodes, numbers, categories, place, gaps, lists)


def _in_lanes(places: Singles, order: Codes | Indices) -> Singles:
    """The last node is filled up with repeats, which leave its box as it is."""
    padded = np.append(order, np.full(-len(order) % LANES, order[-1]))
    return places.take(padded, axis=0).reshape(-1, LANES, places.shape[1]).transpose(0, 2, 1)


def _nodes(places: Singles, order: Codes, rows: Codes) -> Nodes:
    lows = highs = np.ascontiguousarray(_in_lanes(places, order))
    blocks, levels = [lows], [(0, 0, len(order))]
    while len(lows) > 1:
        first, children = sum(map(len, blocks)), np.arange(len(lows))
        lows, highs = _in_lanes(lows.min(2), children), _in_lanes(highs.max(2), children)
        blocks += [lows, highs]
        levels.append((first, first + len(lows), len(children)))
    return Nodes(np.ascontiguousarray(np.concatenate(blocks)), np.array(levels), rows)


@borrowing_kernel
def _walk(
    ruler: Ruler,
    axes: Axes,
    nodes: Nodes,
    numbers: Floats,
    categories: Codes,
    place: Singles,
    gaps: Singles,
    lists: Shortlists,
) -> int:
    """Depth first, nearest child first. `gaps` holds the children not yet visited on each level."""
    measured, top = 0, len(nodes.levels) - 1
    for query in range(len(numbers)):
        begin(lists, query, locate(ruler, axes, numbers[query], categories[query], place))
        level, node, arrived = top, 0, True
        while level <= top:
            if arrived:
                lows = nodes.corners[nodes.levels[level, _LOWS] + node]
                highs = nodes.corners[nodes.levels[level, _HIGHS] + node]
                squared = axes.precision.squared
                box_distances(lows, highs, place, axes.caps, len(place), squared, gaps[level])
                measured, arrived = measured + LANES, False
            gap = smallest(gaps[level])
            if gap > lists.bounds[query, LIMIT] or gap == np.inf:
                level, node = level + 1, node // LANES
                continue
            lane = lowest_bit(lanes_within(gaps[level], 0, gap))
            gaps[level, lane] = np.inf
            child = node * LANES + lane
            if child >= nodes.levels[level, _CHILDREN]:
                continue
            if level == 0:
                offer(lists, query, nodes.rows[child], float(np.float64(gap)), axes.precision)
            else:
                level, node, arrived = level - 1, child, True
        finish(lists, query)
    return measured
