"""Candidates from a k-d tree, for rows that spread in few dimensions.

Five levels of median splits make one node, so that a few vector instructions per axis measure
all its children: boxes, or at the lowest level the rows themselves.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.core.data.sparse import Sparse
from models.knn.coordinates import Axes, locate, places_of
from models.knn.distance import Ruler
from models.knn.lanes import LANES, box_distances, lanes_within, largest, lowest_bit, smallest
from models.knn.median_splits import kd_order
from models.knn.postings import postings_of, share_words
from models.knn.shortlists import LIMIT, Shortlists, begin, finish, offer

_LOWS, _HIGHS, _CHILDREN = range(3)
_CHUNK_NODES = 2048
_QUERIES_TOGETHER = 256


class Nodes(NamedTuple):
    """Node i's children are numbered from i × LANES on the level below; level 0 holds rows."""

    corners: Floats32
    """(blocks, axes, LANES)"""
    levels: Indices
    """For each level: its first block of low corners, of high corners, and its children in all."""
    rows: Codes
    postings: Sparse


class Tree:
    def __init__(
        self,
        ruler: Ruler,
        axes: Axes,
        places: Floats32,
        rows: Codes,
        words: Sparse,
        word_count: int,
    ) -> None:
        order, levels = kd_order(places, axes.caps, LANES), _levels(len(rows))
        corners = np.empty((levels[-1, _HIGHS] + 1, len(axes.caps), LANES), np.float32)
        for level, children in enumerate(levels[:, _CHILDREN].tolist()):
            fill = partial(_fill_nodes, places, order, corners, levels, level)
            map_chunks(fill, -(-children // LANES), _CHUNK_NODES)
        rows = rows.take(order)
        self._ruler, self._axes = ruler, axes
        self._nodes = Nodes(corners, levels, rows, postings_of(words, rows, word_count))
        self._text_rows = len(rows) + LANES if ruler.text_weight else 0

    def cache_friendly_order(self, queries: Rows) -> Indices:
        """Queries that lie close together visit the same nodes."""
        everyone = np.arange(queries.size, dtype=np.int32)
        places = places_of(self._ruler, self._axes, queries, everyone)[0]
        return kd_order(places, self._axes.caps, _QUERIES_TOGETHER).astype(np.int64)

    def propose(self, queries: Rows, lists: Shortlists) -> int:
        """Returns how many rows and boxes were measured."""
        gaps = np.empty((len(self._nodes.levels), LANES), np.float32)
        place = np.empty(len(self._axes.caps), np.float32)
        shared = np.empty(self._text_rows)
        return _walk(self._ruler, self._axes, self._nodes, queries, place, gaps, shared, lists)


def _levels(row_count: int) -> Indices:
    levels, children = [(0, 0, row_count)], -(-row_count // LANES)
    first = children
    while children > 1:
        nodes = -(-children // LANES)
        levels.append((first, first + nodes, children))
        first, children = first + 2 * nodes, nodes
    return np.array(levels)


@borrowing_kernel
def _fill_nodes(
    places: Floats32,
    order: Codes,
    corners: Floats32,
    levels: Indices,
    level: int,
    start: int,
    end: int,
) -> None:
    """The last node of a level is filled up with repeats, which leave its box as it is."""
    for node in range(start, end):
        lows, highs = corners[levels[level, _LOWS] + node], corners[levels[level, _HIGHS] + node]
        for lane in range(LANES):
            child = min(node * LANES + lane, levels[level, _CHILDREN] - 1)
            if level == 0:
                for axis, value in enumerate(places[order[child]]):
                    lows[axis, lane] = value
                continue
            for axis in range(places.shape[1]):
                lows[axis, lane] = smallest(corners[levels[level - 1, _LOWS] + child, axis])
                highs[axis, lane] = largest(corners[levels[level - 1, _HIGHS] + child, axis])


@inlined_kernel
def _add_texts(text_weight: float, shared: Floats, gaps: Floats32) -> None:
    for lane in range(len(gaps)):
        gaps[lane] += max(text_weight - shared[lane], 0.0)


@borrowing_kernel
def _walk(
    ruler: Ruler,
    axes: Axes,
    nodes: Nodes,
    queries: Rows,
    place: Floats32,
    gaps: Floats32,
    shared: Floats,
    lists: Shortlists,
) -> int:
    """Depth first, nearest child first. `gaps` holds the children not yet visited on each level.

    Texts only add to a distance, so boxes bound it without them.
    """
    measured, top = 0, len(nodes.levels) - 1
    for query in range(len(lists.counts)):
        slack = locate(ruler, axes, queries.numbers[query], queries.categories[query], place)
        begin(lists, query, slack)
        if ruler.text_weight:
            share_words(nodes.postings, queries.words, query, shared)
        level, node, arrived = top, 0, True
        while level <= top:
            if arrived:
                lows = nodes.corners[nodes.levels[level, _LOWS] + node]
                highs = nodes.corners[nodes.levels[level, _HIGHS] + node]
                squared = axes.precision.squared
                box_distances(lows, highs, place, axes.caps, len(place), squared, gaps[level])
                if ruler.text_weight and level == 0:
                    _add_texts(ruler.text_weight, shared[node * LANES :], gaps[level])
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
