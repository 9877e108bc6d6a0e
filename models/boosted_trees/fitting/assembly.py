"""Joins boosters into one linear start and one forest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.boosted_trees.fitting.booster import Booster
from models.boosted_trees.forest import StoredForest
from models.boosted_trees.linear import ColumnRanges, LinearStart
from models.core.arrays import Codes, Floats, Indices
from models.trees.scan import BINNED_NODE, BinnedNodes


class WeightedBooster(NamedTuple):
    """A booster's first `rounds`, times `weight`, added to the outputs from `first_output` on."""

    booster: Booster
    rounds: int
    weight: float
    first_output: int


def assemble(
    boosters: Sequence[WeightedBooster], edges: Floats, ranges: ColumnRanges, offsets: Floats
) -> tuple[LinearStart, StoredForest]:
    """The outputs are in the targets' own units, plus `offsets`."""
    slopes, intercepts, trees = np.zeros((len(edges), len(offsets))), offsets.copy(), []
    for booster, rounds, weight, first in boosters:
        target = booster.target
        own, scale = slice(first, first + target.score_count), weight * target.deviation
        slopes[:, own] += scale * booster.slopes
        intercepts[own] += scale * booster.intercepts + weight * target.mean
        nodes, sizes = booster.trees(rounds)
        nodes["value"] *= scale
        trees.append(
            (nodes, sizes, np.tile(np.arange(own.start, own.stop, dtype=np.int32), rounds))
        )
    nodes = np.concatenate([each[0] for each in trees], dtype=BINNED_NODE)
    sizes = np.concatenate([each[1] for each in trees])
    outputs = np.concatenate([each[2] for each in trees])
    # A tree that is only a root is a constant. One tree stays, since a forest cannot be empty.
    roots, stays = sizes.cumsum() - sizes, sizes > 1
    stays[0] |= not stays.any()
    intercepts += np.bincount(outputs[~stays], nodes["value"][roots[~stays]], len(offsets))
    forest = _forest(nodes, roots[stays], sizes[stays], outputs[stays], edges)
    return LinearStart(ranges, slopes, intercepts), forest


def _forest(
    nodes: BinnedNodes, roots: Indices, sizes: Indices, outputs: Codes, edges: Floats
) -> StoredForest:
    """Those trees, with their nodes in breadth-first order and their bins as thresholds."""
    is_split, first_children = nodes["column"] >= 0, nodes["first_child"].astype(np.int64)
    levels = [(roots, np.arange(len(roots)))]
    while len(levels[-1][0]):
        parents, trees = (each[is_split[levels[-1][0]]] for each in levels[-1])
        children = (roots[trees] + first_children[parents])[:, None] + [0, 1]
        levels.append((children.ravel(), trees.repeat(2)))
    places, trees = map(np.concatenate, zip(*levels, strict=True))
    nodes = nodes.take(places[trees.argsort(kind="stable")])
    columns = nodes["column"].copy()
    is_split = columns >= 0
    return StoredForest(
        tree_roots=sizes.cumsum() - sizes,
        tree_outputs=outputs,
        node_columns=columns,
        node_thresholds=np.where(is_split, edges[columns, nodes["bin"].astype(np.int64) - 1], 0),
        node_missing_branches=np.where(is_split, nodes["missing_branch"].astype(np.int32), -1),
        node_row_counts=nodes["weight"].copy(),
        leaf_values=nodes["value"][~is_split],
    )
