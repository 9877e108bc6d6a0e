"""Candidates from a k-d tree, for rows that spread in few dimensions.

Five levels of median splits make one node of 32 children, so that a few SIMD instructions per
axis measure them all. The children are bounding boxes, or at the lowest level the rows.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Floats32, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.core.data.sparse import Sparse
from models.knn.index import simd
from models.knn.index.candidates import LIMIT, CandidateLists, finish, push, reset
from models.knn.index.coordinates import IndexAxes, write_coordinates
from models.knn.index.postings import postings_of, text_products
from models.knn.index.simd import SIMD_WIDTH, box_distances
from models.knn.space.feature_space import FeatureSpace

_LOWS, _HIGHS, _CHILDREN = range(3)
_CHUNK_NODES = 2048
_FEWEST_PAIRS, _MOST_PAIRS = 16, 128
_HASH_FACTOR = 0x9E3779B1
_ROWS_PER_THREAD = 1 << 15
_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1


class KdNodes(NamedTuple):
    """Node i's children are numbered from i × SIMD_WIDTH on the level below; level 0 holds rows."""

    corners: Floats32
    """(blocks, axes, SIMD_WIDTH)"""
    levels: Indices
    """(levels, 3): the first block of low corners, that of high corners, and the child count."""
    rows: Codes
    postings: Sparse


class KdTree:
    def __init__(
        self, space: FeatureSpace, axes: IndexAxes, coords: Floats32, points: Rows, rows: Codes
    ) -> None:
        order, levels = _kd_order(coords, axes.caps), _levels(len(rows))
        corners = np.empty((levels[-1, _HIGHS] + 1, len(axes.caps), SIMD_WIDTH), np.float32)
        self._axes, rows = axes, rows.take(order)
        self._nodes = KdNodes(corners, levels, rows, postings_of(space, points, rows))
        for level, children in enumerate(levels[:, _CHILDREN].tolist()):
            fill = partial(_fill_nodes, coords, order, self._nodes, level)
            map_chunks(fill, -(-children // SIMD_WIDTH), _CHUNK_NODES)
        self._text_rows = len(rows) + SIMD_WIDTH if space.metric.text_weight else 0

    def propose(self, queries: Rows, lists: CandidateLists) -> int:
        """Returns how many rows and boxes were measured."""
        pending = np.empty((len(self._nodes.levels), SIMD_WIDTH), np.float32)
        coords = np.empty(len(self._axes.caps), np.float32)
        shared = np.empty(self._text_rows)
        return _walk(self._axes, self._nodes, queries, coords, pending, shared, lists)


def _levels(row_count: int) -> Indices:
    levels, children = [(0, 0, row_count)], -(-row_count // SIMD_WIDTH)
    first = children
    while children > 1:
        nodes = -(-children // SIMD_WIDTH)
        levels.append((first, first + nodes, children))
        first, children = first + 2 * nodes, nodes
    return np.array(levels)


@borrowing_kernel
def _fill_nodes(
    coords: Floats32, order: Codes, nodes: KdNodes, level: int, start: int, end: int
) -> None:
    """Writes the boxes of a level's nodes. The last node is padded by repeating its last child."""
    corners, levels = nodes.corners, nodes.levels
    for node in range(start, end):
        lows, highs = corners[levels[level, _LOWS] + node], corners[levels[level, _HIGHS] + node]
        for lane in range(SIMD_WIDTH):
            child = min(node * SIMD_WIDTH + lane, levels[level, _CHILDREN] - 1)
            if level == 0:
                for axis, value in enumerate(coords[order[child]]):
                    lows[axis, lane] = value
                continue
            for axis in range(coords.shape[1]):
                lows[axis, lane] = simd.smallest(corners[levels[level - 1, _LOWS] + child, axis])
                highs[axis, lane] = simd.largest(corners[levels[level - 1, _HIGHS] + child, axis])


@inlined_kernel
def _add_texts(text_weight: float, shared: Floats, pending: Floats32) -> None:
    """Adds the text features' term to the distances of one leaf's rows."""
    for lane in range(len(pending)):
        pending[lane] += max(text_weight - shared[lane], 0.0)


@borrowing_kernel
def _walk(
    axes: IndexAxes,
    nodes: KdNodes,
    queries: Rows,
    coords: Floats32,
    pending: Floats32,
    shared: Floats,
    lists: CandidateLists,
) -> int:
    """Depth-first branch and bound, nearest child first. Returns how many children it measured.

    `pending` (levels, SIMD_WIDTH) holds the distances to children not yet visited. Texts only add
    to a distance, so a box that ignores them still gives a lower bound.
    """
    metric, measured, top = axes.metric, 0, len(nodes.levels) - 1
    for query in range(len(lists.counts)):
        atol = write_coordinates(axes, queries.numbers[query], queries.categories[query], coords)
        reset(lists, query, atol)
        if metric.text_weight:
            text_products(nodes.postings, queries.words, query, shared)
        level, node, arrived = top, 0, True
        while level <= top:
            if arrived:
                lows = nodes.corners[nodes.levels[level, _LOWS] + node]
                highs = nodes.corners[nodes.levels[level, _HIGHS] + node]
                squared = axes.tolerance.squared
                box_distances(lows, highs, coords, axes.caps, len(coords), squared, pending[level])
                if metric.text_weight and level == 0:
                    _add_texts(metric.text_weight, shared[node * SIMD_WIDTH :], pending[level])
                measured, arrived = measured + SIMD_WIDTH, False
            nearest = simd.smallest(pending[level])
            if nearest > lists.bounds[query, LIMIT] or nearest == np.inf:
                level, node = level + 1, node // SIMD_WIDTH
                continue
            lane = simd.lowest_bit(simd.mask_within(pending[level], 0, nearest))
            pending[level, lane] = np.inf
            child = node * SIMD_WIDTH + lane
            if child >= nodes.levels[level, _CHILDREN]:
                continue
            if level == 0:
                push(lists, query, nodes.rows[child], float(np.float64(nearest)), axes.tolerance)
            else:
                level, node, arrived = level - 1, child, True
        finish(lists, query)
    return measured


def _kd_order(coords: Floats32, caps: Floats32) -> Codes:
    """Row order after median splits: each aligned run of `SIMD_WIDTH` × 2ⁿ rows is one cell."""
    # A key's high half is a coordinate and its low half a row, so one partition moves both.
    keys = np.arange(len(coords))

    def split(start: int, end: int, size: int, final_size: int) -> None:
        part, spreads = keys[start:end], np.empty_like(caps)
        while size > final_size:
            _key_by_widest_axis(coords, coords.view(np.int32), caps, size, spreads, part)
            whole = len(part) - len(part) % size
            for cells in part[:whole].reshape(-1, size), part[None, whole:]:
                if cells.shape[1] > size // 2:
                    cells.partition(size // 2)
            size //= 2

    # The first few levels are split one at a time, to give every core whole subtrees.
    size = SIMD_WIDTH << (len(keys) // SIMD_WIDTH).bit_length()
    while size > SIMD_WIDTH:
        final_size = size // 2 if size > _ROWS_PER_THREAD else SIMD_WIDTH
        map_chunks(partial(split, size=size, final_size=final_size), len(keys), size)
        size = final_size
    return keys.astype(np.int32)  # The low half of each.


@inlined_kernel
def _widest_axis(coords: Floats32, caps: Floats32, cell: Indices, spreads: Floats32) -> int:
    """The axis along which a cell's rows spread most, estimated from a sample of pairs."""
    for axis in range(len(caps)):
        spreads[axis] = 0
    pairs = max(_FEWEST_PAIRS, min(len(cell) // 8, _MOST_PAIRS))
    for pair in range(pairs):
        first = coords[cell[pair * len(cell) // pairs] & _ROW_MASK]
        partner = ((pair + 1) * _HASH_FACTOR & _ROW_MASK) * len(cell) >> _ROW_BITS
        second = coords[cell[partner] & _ROW_MASK]
        for axis in range(len(caps)):
            spreads[axis] += min(abs(first[axis] - second[axis]), caps[axis]) ** 2
    widest = 0
    for axis in range(len(caps)):
        widest = axis if spreads[axis] > spreads[widest] else widest
    return widest


@borrowing_kernel
def _key_by_widest_axis(
    coords: Floats32, bits: Codes, caps: Floats32, size: int, spreads: Floats32, keys: Indices
) -> None:
    for start in range(0, len(keys), size):
        cell = keys[start : start + size]
        axis = _widest_axis(coords, caps, cell, spreads)
        for position in range(len(cell)):
            row = cell[position] & _ROW_MASK
            # A float's bits order as it does, once those of a negative one are inverted.
            value = bits[row, axis]
            cell[position] = (value ^ (value >> 31 & 0x7FFFFFFF)) << _ROW_BITS | row
