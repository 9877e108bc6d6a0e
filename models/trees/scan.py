"""Sums small trees over binned rows, by testing a whole block of rows at each split.

That is more tests than a walk makes, but they need no branch and run many to an instruction.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import map_chunks
from models.core.problems import damaged_model
from models.trees.bins import MAX_EDGES, Bytes, binned, edge_table
from models.trees.nodes import ANY_NUMBER, Forest

BINNED_NODE = np.dtype(
    [
        ("value", "f8"),
        ("weight", "f8"),
        ("column", "i4"),  # -1 in a leaf.
        ("first_child", "u2"),  # Counted from the tree's root, and after the node itself.
        ("bin", "u1"),  # A higher bin takes branch 1.
        ("missing_branch", "u1"),
    ]
)
BinnedNodes = NDArray[Any]

MAX_LEAVES = 1024
BLOCK_ROWS = 1024


class BinnedForest(NamedTuple):
    """Binary trees on numbers, each of which adds to one output."""

    nodes: BinnedNodes
    starts: Indices
    """Each tree's first node, then the number of nodes."""
    outputs: Codes
    edges: Floats
    """The `edge_table` that the nodes' bins refer to."""

    @classmethod
    def of(cls, forest: Forest) -> Self:
        """From trees of that form, in which only the leaves have values.

        Raises `damaged_model` if a tree blends, or there are too many leaves or thresholds.
        """
        trees, values, weights = forest
        starts = np.append(trees.roots, len(trees))
        sizes, is_leaf = np.diff(starts), trees.columns < 0
        outputs = values.columns[values.starts[trees.roots]]
        nodes = np.zeros(len(trees), BINNED_NODE)
        splits = np.flatnonzero(~is_leaf)
        splits = splits[trees.columns[splits].argsort()]
        edges = []
        column_starts = trees.columns[splits].searchsorted(range(1, trees.first_category))
        for same in np.split(splits, column_starts):
            distinct, places = np.unique(trees.thresholds[same], return_inverse=True)
            edges.append(distinct[distinct < ANY_NUMBER])
            nodes["bin"][same] = places + 1
        if (
            sizes.max() > 2 * MAX_LEAVES
            or max(map(len, edges)) > MAX_EDGES
            or np.any(trees.missing_branches[splits] < 0)
        ):
            raise damaged_model("its trees are not those of a boosted model")
        nodes["value"][is_leaf], nodes["weight"] = values.values, weights
        nodes["column"], nodes["missing_branch"] = trees.columns, trees.missing_branches
        nodes["first_child"] = trees.first_children - trees.roots.repeat(sizes)
        return cls(nodes, starts, outputs, edge_table(edges))

    def sums(self, numbers: Floats, output_count: int) -> Floats:
        """From (rows, columns) to (rows, outputs)."""

        def of_block(start: int, end: int) -> Floats:
            bins = binned(numbers[start:end], self.edges)
            sums, reached = np.zeros((output_count, end - start)), np.empty(BLOCK_ROWS, np.uint16)
            add_trees(self.nodes, self.starts, self.outputs, bins, reached, sums)
            return sums.T

        return np.concatenate(map_chunks(of_block, len(numbers), BLOCK_ROWS))


@borrowing_kernel
def add_trees(
    nodes: BinnedNodes,
    starts: Indices,
    outputs: Codes,
    bins: Bytes,
    workspace: NDArray[np.uint16],
    sums: Floats,
) -> None:
    """Adds each row's leaves to `sums` (outputs, rows). `workspace` holds `BLOCK_ROWS` values."""
    for first in range(0, bins.shape[1], BLOCK_ROWS):
        reached = workspace[: min(BLOCK_ROWS, bins.shape[1] - first)]
        for number in range(len(outputs)):
            tree = nodes[starts[number] : starts[number + 1]]
            reached[:] = 0
            for at in range(len(tree)):
                node = tree[at]
                if node["column"] < 0:
                    continue
                # Taking 1 from a byte turns the missing values' bin from the lowest to the highest.
                shift, cells = node["missing_branch"], bins[node["column"], first:]
                limit = np.uint8(node["bin"] - shift)
                here, child = np.uint16(at), node["first_child"]
                for row in range(len(reached)):
                    below = np.uint16(child + (np.uint8(cells[row] - shift) > limit))
                    reached[row] = below if reached[row] == here else reached[row]
            totals = sums[outputs[number], first:]
            for row in range(len(reached)):
                totals[row] += tree[reached[row]]["value"]
