"""Exact Shapley values of a sum of trees (path-dependent TreeSHAP), by Gauss-Legendre quadrature.

A coalition's worth is the trees' mean output when a row follows the splits on the coalition's
columns, and takes both branches of the others in proportion to their training weights.

For one leaf, let a player's `lift` be the factor by which knowing it changes the chance of reaching
that leaf. Its Shapley value is the leaf's value * chance * (lift - 1) * the integral over t in 0..1
of the product of the other players' 1 + (lift - 1) * t. That is a polynomial, so a few points
integrate it exactly, and leaves share the factors of their common path.
"""

from functools import cache

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import inlined_kernel, kernel
from models.core.compute.threads import map_chunks
from models.trees.bins import Bytes, binned
from models.trees.scan import BinnedForest, BinnedNodes

_CHUNK_ROWS = 256
_LANES = 32
"""How many rows go through a tree together."""


def expected_sums(forest: BinnedForest, output_count: int) -> Floats:
    """The worth of the empty coalition, for each output."""
    nodes, roots = forest.nodes, forest.starts[:-1]
    means = np.add.reduceat(nodes["value"] * nodes["weight"], roots) / nodes["weight"][roots]
    return np.asarray(np.bincount(forest.outputs, means, output_count), float)


def shapley_values(
    forest: BinnedForest, numbers: Floats, players: Indices, player_count: int, mix: Floats
) -> Floats:
    """(rows, players), for each row's sum of the outputs weighted by `mix` (rows, outputs).

    `players` gives each column's player. Columns that share one are known or unknown together.
    """
    # A path has no more players than splits, and n points are exact up to the degree 2n - 1.
    most_splits = int(np.diff(forest.starts).max()) // 2
    rules = _quadrature_rules((min(most_splits, player_count) + 1) // 2)

    def of_chunk(start: int, end: int) -> Floats:
        bins = binned(numbers[start:end], forest.edges)
        values = np.zeros((player_count, end - start))
        weights = mix[start:end].T.copy()
        _add_values(
            forest.nodes, forest.starts, forest.outputs, players, rules, bins, weights, values
        )
        return values.T

    return np.concatenate(map_chunks(of_chunk, len(numbers), _CHUNK_ROWS))


@cache
def _quadrature_rules(most_points: int) -> Floats:
    """[n, 0, :n] holds the points in 0..1 of the n-point rule, and [n, 1, :n] the weights."""
    rules = np.zeros((most_points + 1, 2, most_points))
    for count in range(1, most_points + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count, 0, :count], rules[count, 1, :count] = (points + 1) / 2, weights / 2
    return rules


@kernel
def _add_values(
    nodes: BinnedNodes,
    starts: Indices,
    outputs: Codes,
    players: Indices,
    rules: Floats,
    bins: Bytes,
    mix: Floats,
    values: Floats,
) -> None:
    size = 0
    for number in range(len(outputs)):
        size = max(size, starts[number + 1] - starts[number])
    paths, lifts = np.empty((size, 4), np.int64), np.empty(size + 1)
    follows, products = np.empty((size + 1, _LANES)), np.empty((size, _LANES))
    for number in range(len(outputs)):
        tree, weights = nodes[starts[number] : starts[number + 1]], mix[outputs[number]]
        count = -1
        for first in range(0, len(weights), _LANES):
            lanes, has_weight = weights[first : first + _LANES], False
            for weight in lanes:
                has_weight |= weight != 0
            if not has_weight:
                continue
            if count < 0:
                count = (_trace_paths(tree, players, paths, lifts) + 1) // 2
            _follow(tree, paths, bins, first, len(lanes), follows)
            for point in range(count):
                for lane in range(len(lanes)):
                    products[0, lane] = lanes[lane] * rules[count, 1, point]
                t = rules[count, 0, point]
                _add_point(tree, paths, lifts, follows, t, first, len(lanes), products, values)


@inlined_kernel
def _trace_paths(tree: BinnedNodes, players: Indices, paths: Indices, lifts: Floats) -> int:
    """Describes the branch into each node, and returns the most players on any path.

    `paths` gets the parent, the player, the last branch above of the same player (or -1), and the
    number of players so far. `lifts` gets the player's lift if the row takes all those branches.
    """
    paths[0, 3], lifts[-1], most = 0, 1.0, 0
    for parent in range(len(tree)):
        if tree[parent]["column"] < 0:
            continue
        player, earlier = players[tree[parent]["column"]], parent
        while earlier and paths[earlier, 1] != player:
            earlier = paths[earlier, 0]
        earlier = earlier if earlier else -1
        count = paths[parent, 3] + (earlier < 0)
        most = max(most, count)
        for child in range(tree[parent]["first_child"], tree[parent]["first_child"] + 2):
            paths[child, 0], paths[child, 1] = parent, player
            paths[child, 2], paths[child, 3] = earlier, count
            lifts[child] = lifts[earlier] * tree[parent]["weight"] / tree[child]["weight"]
    return most


@inlined_kernel
def _follow(
    tree: BinnedNodes, paths: Indices, bins: Bytes, first: int, width: int, follows: Floats
) -> None:
    """1 where a row takes the branch into a node and all of that player's branches above it."""
    follows[-1, :] = 1.0
    for child in range(1, len(tree)):
        parent = tree[paths[child, 0]]
        shift, cells = parent["missing_branch"], bins[parent["column"], first:]
        limit, is_second = np.uint8(parent["bin"] - shift), child > parent["first_child"]
        before, after = follows[paths[child, 2]], follows[child]
        for lane in range(width):
            after[lane] = before[lane] * ((np.uint8(cells[lane] - shift) > limit) == is_second)


@inlined_kernel
def _add_point(
    tree: BinnedNodes,
    paths: Indices,
    lifts: Floats,
    follows: Floats,
    t: float,
    first: int,
    width: int,
    products: Floats,
    values: Floats,
) -> None:
    """Multiplies the factors at `t` on the way down, and sums over the leaves on the way up.

    A branch replaces its player's earlier factor, and the earlier branch's term in its value.
    """
    for child in range(1, len(tree)):
        parent, earlier = paths[child, 0], paths[child, 2]
        chance = tree[child]["weight"] / tree[parent]["weight"]
        scale = chance / (1 + (lifts[earlier] - 1) * t)
        taken, left = scale * (1 + (lifts[child] - 1) * t), scale * (1 - t)
        before, after = follows[earlier], follows[child]
        above, here = products[parent], products[child]
        for lane in range(width):
            factor = chance + before[lane] * (left - chance) + after[lane] * (taken - left)
            here[lane] = above[lane] * factor
    for at in range(len(tree)):
        here, value = products[at], tree[at]["value"] * (tree[at]["column"] < 0)
        for lane in range(width):
            here[lane] *= value
    for child in range(len(tree) - 1, 0, -1):
        parent, earlier = paths[child, 0], paths[child, 2]
        left = -1 / (1 - t)
        was = (lifts[earlier] - 1) / (1 + (lifts[earlier] - 1) * t) - left
        now = (lifts[child] - 1) / (1 + (lifts[child] - 1) * t) - left
        before, after = follows[earlier], follows[child]
        above, here = products[parent], products[child]
        totals = values[paths[child, 1], first:]
        for lane in range(width):
            totals[lane] += here[lane] * (after[lane] * now - before[lane] * was)
        for lane in range(width):
            above[lane] += here[lane]
