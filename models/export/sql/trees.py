"""Trees in SQL: a forest as a sum of CASEs, and a tree that may blend as a recursive query."""

from collections.abc import Sequence

import numpy as np

from models.export.expressions import ForestSum, Walk
from models.export.sql.dialects import Dialect
from models.export.sql.nesting import case, search

_NODE = "abs(visit)"


def forest_sum(forest: ForestSum, columns: Sequence[str], dialect: Dialect) -> str:
    trees = [_tree(forest, root, columns, dialect) for root in forest.roots]
    return dialect.sum_of_trees(trees)


def _tree(forest: ForestSum, root: int, columns: Sequence[str], dialect: Dialect) -> str:
    """Each split's longer branch continues its CASE, so nesting grows as the log of the leaves."""
    nodes, reached = forest.nodes, [root]
    for node in reached:
        reached += nodes.children(node)
    below: dict[int, tuple[list[tuple[str, str]], str, int]] = {}
    """By node: its cases, the result if none holds, and its number of leaves."""
    for node in reversed(reached):
        if not (children := [below.pop(child) for child in nodes.children(node)]):
            below[node] = [], dialect.number(forest.values[node]), 1
            continue
        sizes, takes_missing = [child[2] for child in children], nodes.missing_branches[node]
        nested = int(1 - takes_missing if sizes[0] == sizes[1] else sizes[1] < sizes[0])
        column = columns[nodes.columns[node]]
        test = f"{column} {'>' if nested else '<='} {dialect.number(nodes.thresholds[node])}"
        if nested == takes_missing:
            test += f" OR {column} IS NULL"
        cases, otherwise, _ = children[1 - nested]
        below[node] = [(test, case(*children[nested][:2])), *cases], otherwise, sum(sizes)
    return case(*below[root][:2])


def walk_steps(walk: Walk, columns: Sequence[str], source: str, dialect: Dialect) -> list[str]:
    """Steps that end in `reached`, which has a `node` and its `share` in each row.

    A `visit` is a node, negated if its parent blends, and `above` is its parent's share. Move 0
    goes down to one child. In a blend, moves 1 and 2 spread from the first child to its siblings
    as in a binary heap, so that a split with thousands of branches takes few rounds.
    """
    nodes, number = walk.nodes, dialect.number
    splits = np.flatnonzero(nodes.columns >= 0).tolist()
    child = search(
        _NODE, [*map(str, splits)], [_child(walk, node, columns, dialect) for node in splits]
    )
    places = np.arange(len(nodes)) - nodes.first_children[nodes.parents]
    heap_room = nodes.branch_counts[nodes.parents] - 2 * places
    own_share, branch_count, place, room = (
        dialect.element(by_node.astype(float).tolist(), _NODE)
        for by_node in (walk.shares, nodes.branch_counts, places, heap_room)
    )
    share = f"above * CASE WHEN visit < 0 THEN {own_share} ELSE 1 END"
    kept = ", ".join(columns)
    reached = f"SELECT {_NODE} AS node, {share} AS share FROM walk"
    return [
        "moves(move) AS (VALUES (0), (1), (2))",
        f"walk({kept}, visit, above) AS (\n"
        f"  SELECT {kept}, {number(0)}, {number(1)} FROM {source}\n"
        f"  UNION ALL SELECT {kept},\n"
        f"    CASE WHEN move = 0 THEN {child} ELSE visit - {place} - move END,\n"
        f"    CASE WHEN move = 0 THEN {share} ELSE above END\n"
        "  FROM walk CROSS JOIN moves\n"
        f"  WHERE CASE WHEN move = 0 THEN {branch_count} > 0 ELSE visit < 0 AND move < {room} END)",
        dialect.step.format(name="reached", select=reached),
    ]


def _child(walk: Walk, node: int, columns: Sequence[str], dialect: Dialect) -> str:
    """The visit that follows one to this split."""
    nodes = walk.nodes
    column, first = columns[nodes.columns[node]], nodes.first_children[node]

    def visit(branch: int) -> str:
        return str(first + branch if branch >= 0 else -first)

    cases = [(f"{column} IS NULL", visit(nodes.missing_branches[node]))]
    if nodes.columns[node] < nodes.first_category:
        cases.append((f"{column} <= {dialect.number(nodes.thresholds[node])}", visit(0)))
        return case(cases, visit(1))
    starts, codes, branches = nodes.routes
    routed: dict[int, list[str]] = {}
    for route in range(starts[node], starts[node + 1]):
        routed.setdefault(int(branches[route]), []).append(str(codes[route]))
    cases += [(f"{column} IN ({', '.join(own)})", visit(at)) for at, own in routed.items()]
    return case(cases, visit(-1 if nodes.multiway else 1))
