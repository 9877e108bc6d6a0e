"""Takes rows down the trees of a forest, and sums the values of the leaves that they reach.

Where a node has no branch for a row, the row goes down every branch in proportion to its training
weight, and the leaves' values are blended (C4.5's rule for missing values).
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Rows
from models.trees.descent import Lanes, StepRecords, descend, steps_of, stopping_at
from models.trees.nodes import Forest

_BLEND = -1
_LANES = 256
"""How many paths, each of one row through one tree, are followed at once."""
_PATHS_PER_CHUNK = 8192
_LINKS = ("column", "missing_branch", "first_child", "parent", "first_route", "first_value")
_NODE = np.dtype([("threshold", "f8"), *((name, "i4") for name in _LINKS)])

_Splits = tuple[StepRecords, NDArray[Any], Codes, int]
"""The steps; `_NODE` records; routes as (category, branch) pairs; the branch of a category with no
route."""
_Leaves = tuple[Codes, Floats, Floats, Floats]
"""The columns and the values of `Forest.values`; `Forest.weights`; the pseudo-counts."""
_Cells = tuple[Floats, Codes, Indices, Codes]
"""Of `Rows`: the numbers, the categories, and the starts and columns of the words."""


class ForestWalker:
    """A forest packed for prediction. A leaf's output is its values.

    With `pseudo_counts` (outputs,), the values are counts and the output is their smoothed shares:
    (values + pseudo_counts) / (the leaf's weight + the sum of pseudo_counts).
    """

    def __init__(self, forest: Forest, output_count: int, pseudo_counts: Floats | None = None):
        nodes, values, weights = forest
        packed = np.full(len(nodes) + 1, -1, _NODE)  # The extra one ends the last node's ranges.
        packed["first_route"], packed["first_value"] = nodes.routes.starts, values.starts
        real = packed[:-1]
        real["threshold"], real["missing_branch"] = nodes.thresholds, nodes.missing_branches
        real["first_child"], real["parent"] = nodes.first_children, nodes.parents
        real["column"] = nodes.columns
        self.columns: Codes = real["column"]
        """What each node tests; -1 in a leaf."""
        self._nodes, self._steps = nodes, steps_of(nodes)
        self.nbytes = packed.nbytes + self._steps.nbytes + values.values.nbytes
        routes = np.column_stack((nodes.routes.columns, nodes.routes.values.astype(np.int32)))
        self._splits = self._steps, packed, routes, _BLEND if nodes.multiway else 1
        pseudo_counts = np.empty(0) if pseudo_counts is None else pseudo_counts
        self._leaves = values.columns, values.values, weights, pseudo_counts
        self._roots, self._output_count = nodes.roots, output_count

    def stop_at(self, leaves: Mask) -> None:
        """From now on these nodes are leaves, in place of any from an earlier call.

        This tries a pruning without packing again.
        """
        self.columns[:] = np.where(leaves, -1, self._nodes.columns)
        self._splits = stopping_at(self._steps, leaves), *self._splits[1:]

    def walk(self, rows: Rows, top: int | None = None) -> tuple[Floats, Codes]:
        """The summed outputs (rows, outputs) of all the trees, or of the subtree at node `top`.

        Also where each row's path ends in the last tree: at a leaf, or where blending begins.
        """
        roots = self._roots if top is None else np.array([top])
        numbers, categories, (word_starts, words, _) = rows
        size, cells = len(numbers), (numbers, categories, word_starts, words)
        results = np.zeros((size, self._output_count)), np.empty(size, np.int32)
        # For one row, going through `map_chunks` would cost as much as the walk.
        if size <= _LANES:
            self._walk_chunk(roots, cells, results, 0, size)
        else:
            chunk_size = max(_LANES, _PATHS_PER_CHUNK // len(roots))
            map_chunks(partial(self._walk_chunk, roots, cells, results), size, chunk_size)
        return results

    def _walk_chunk(
        self, roots: Indices, cells: _Cells, results: tuple[Floats, Codes], start: int, end: int
    ) -> None:
        lanes = np.empty((4, _LANES), np.uint32)
        _walk(self._splits, self._leaves, roots, cells, (start, end), lanes, results)


@borrowing_kernel
def _walk(
    splits: _Splits,
    leaves: _Leaves,
    roots: Indices,
    cells: _Cells,
    span: tuple[int, int],
    lanes: Lanes,
    results: tuple[Floats, Codes],
) -> None:
    """The paths go together as far as `descend` takes them, and each finishes on its own."""
    (steps, nodes, _, _), (sums, stops) = splits, results
    rows, reached, pseudo_counts = lanes[0], lanes[1], leaves[3]
    pseudo_weight = 0.0
    for pseudo_count in pseudo_counts:
        pseudo_weight += pseudo_count
    for first in range(span[0], span[1], _LANES):
        size = min(_LANES, span[1] - first)
        for tree in range(0, len(roots), _LANES // size):
            count = 0
            for root in roots[tree : tree + _LANES // size]:
                for row in range(first, first + size):
                    rows[count], reached[count] = row, root
                    count += 1
            descend(steps, cells[0], cells[1], lanes, count)
            for lane in range(count):
                row, at = rows[lane], reached[lane]
                if nodes[at]["column"] < 0:
                    stops[row] = at
                    pseudo_share = _add_leaf(nodes, leaves, pseudo_weight, at, 1.0, sums[row])
                else:
                    stops[row], pseudo_share = _add_subtree(
                        splits, leaves, pseudo_weight, at, cells, row, sums[row]
                    )
                for output in range(len(pseudo_counts) if pseudo_weight else 0):
                    sums[row, output] += pseudo_share * pseudo_counts[output]


@inlined_kernel
def _find(ascending: Codes, start: int, end: int, wanted: int) -> int:
    """A binary search for the position of `wanted`; -1 if it is absent."""
    while end - start > 1:
        middle = (start + end) >> 1
        start, end = (middle, end) if ascending[middle] <= wanted else (start, middle)
    return start if start < end and ascending[start] == wanted else -1


@inlined_kernel
def _branch(splits: _Splits, at: int, cells: _Cells, row: int) -> int:
    """The branch that the row takes at node `at`, or `_BLEND`."""
    _, nodes, routes, unrouted_branch = splits
    numbers, categories, word_starts, words = cells
    node = nodes[at]
    category = node["column"] - numbers.shape[1]
    if category < 0:
        value = numbers[row, np.uint32(node["column"])]
        return int(node["missing_branch"] if value != value else value > node["threshold"])
    if category >= categories.shape[1]:
        word = category - categories.shape[1]
        return int(_find(words, word_starts[row], word_starts[row + 1], word) >= 0)
    code = categories[row, category]
    if code < 0:
        return int(node["missing_branch"])
    route = _find(routes[:, 0], node["first_route"], nodes[at + 1]["first_route"], code)
    return int(unrouted_branch if route < 0 else routes[route, 1])


@inlined_kernel
def _add_leaf(
    nodes: NDArray[Any], leaves: _Leaves, pseudo_weight: float, at: int, share: float, sums: Floats
) -> float:
    """Adds that share of the leaf's values to `sums`; returns its share of the pseudo-counts."""
    outputs, values, weights, pseudo_counts = leaves
    divisor = weights[at] + pseudo_weight if len(pseudo_counts) else 1.0
    for place in range(
        np.uint32(nodes[at]["first_value"]), np.uint32(nodes[at + 1]["first_value"])
    ):
        sums[np.uint32(outputs[place])] += share * values[place] / divisor
    return float(share / divisor)


@inlined_kernel
def _add_subtree(
    splits: _Splits,
    leaves: _Leaves,
    pseudo_weight: float,
    top: int,
    cells: _Cells,
    row: int,
    sums: Floats,
) -> tuple[int, float]:
    """Adds to `sums` the leaf that the row reaches from node `top`, or its blend of leaves.

    Returns that leaf or the node where blending begins, and the share of the pseudo-counts.
    """
    nodes, weights = splits[1], leaves[2]
    at, first_blend, share, pseudo_share = int(top), -1, 1.0, 0.0
    while True:
        while nodes[at]["column"] >= 0:
            branch = _branch(splits, at, cells, row)
            child = nodes[at]["first_child"] + max(branch, 0)
            if branch == _BLEND:
                first_blend = at if first_blend < 0 else first_blend
                share *= weights[child] / weights[at]
            at = child
        pseudo_share += _add_leaf(nodes, leaves, pseudo_weight, at, share, sums)
        # Climbing back to the next branch of a blend, by testing each node again, needs no stack.
        while 0 <= first_blend < at:
            parent = nodes[at]["parent"]
            if _branch(splits, parent, cells, row) == _BLEND:
                share *= weights[parent] / weights[at]
                if nodes[at + 1]["parent"] == parent:
                    at += 1
                    share *= weights[at] / weights[parent]
                    break
            at = parent
        if first_blend < 0 or at == first_blend:
            return at, pseudo_share
