"""Trees in SQL: a forest as a sum of CASEs, and a tree that may blend as a recursive query."""

from collections.abc import Sequence

import numpy as np

from models.export.expressions import ForestSum, Walk
from models.export.sql.dialects import Dialect
from models.export.sql.nesting import case, search

_BLEND = -1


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
    """Steps that end in `reached`, which has a `node` and its `share` in each row."""
    nodes, number = walk.nodes, dialect.number
    splits = np.flatnonzero(nodes.columns >= 0).tolist()
    branch = search(
        "node", [*map(str, splits)], [_branch(walk, n, columns, dialect) for n in splits]
    )
    first_child, branch_count, own_share = (
        dialect.element(by_node.astype(float).tolist(), "node")
        for by_node in (nodes.first_children, nodes.branch_counts, walk.shares)
    )
    share = f"above * {case([('blended', own_share)], '1')}"
    kept = "".join(f"{name}, " for name in columns)
    branches = ", ".join(f"({at})" for at in range(nodes.branch_counts.max()))
    return [
        f"branches(branch) AS (VALUES {branches})",
        f"walk({kept}node, above, blended) AS (\n"
        f"  SELECT {kept}{number(0)}, {number(1)}, 1 = 0 FROM {source}\n"
        "  UNION ALL\n"
        f"  SELECT {kept}{first_child} + branch,\n    {share},\n    {branch} = {_BLEND}\n"
        f"  FROM walk CROSS JOIN branches\n  WHERE branch < {branch_count}\n"
        f"    AND {branch} IN (branch, {_BLEND}))",
        dialect.step.format(name="reached", select=f"SELECT node, {share} AS share FROM walk"),
    ]


def _branch(walk: Walk, node: int, columns: Sequence[str], dialect: Dialect) -> str:
    nodes = walk.nodes
    column = columns[nodes.columns[node]]
    cases = [(f"{column} IS NULL", str(nodes.missing_branches[node]))]
    if nodes.columns[node] < walk.first_category:
        return case([*cases, (f"{column} <= {dialect.number(nodes.thresholds[node])}", "0")], "1")
    starts, codes, branches = nodes.routes
    routed: dict[int, list[str]] = {}
    for route in range(starts[node], starts[node + 1]):
        routed.setdefault(int(branches[route]), []).append(str(codes[route]))
    cases += [(f"{column} IN ({', '.join(own)})", str(at)) for at, own in routed.items()]
    return case(cases, str(_BLEND if nodes.multiway else 1))
