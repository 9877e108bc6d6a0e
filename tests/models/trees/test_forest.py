"""Random forests of every kind of split: walked beside a plain reference."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from models.core.data.encoding import Rows
from models.core.data.sparse import Sparse, empty_sparse
from models.core.problems import Problem
from models.trees.nodes import Forest, TreeNodes
from models.trees.storage import check_shape
from models.trees.walk import ForestWalker
from tests.models.decision_tree.trees import MIXED_TYPES, mixed_table
from tests.models.tables import training_of

OUTPUTS = 3
TRAINING = training_of(*mixed_table(0, 300), MIXED_TYPES)
ENCODING, ROWS = TRAINING.encoding, TRAINING.rows
CATEGORY = len(ENCODING.number_features)


def random_tree(random, output, weight=100.0, depth=0):
    """Nested dicts. Each node has a value for one output, as in boosting for many classes."""
    node = {"output": output, "value": random.normal(), "weight": weight, "children": []}
    if depth == 3 or random.random() < 0.2:
        return node | {"column": -1, "threshold": 0.0, "missing": -1, "listed": []}
    column, share = (
        random.integers(CATEGORY + 1 + ENCODING.word_starts[-1]),
        random.uniform(0.1, 0.9),
    )
    listed = np.flatnonzero(random.random(ENCODING.level_counts[0]) < 0.5).tolist()
    return node | {
        "column": column,
        "threshold": random.integers(-2, 6) / 2,
        "missing": random.integers(-1, 2),
        "listed": listed if column == CATEGORY else [],
        "children": [
            random_tree(random, output, weight * s, depth + 1) for s in (share, 1 - share)
        ],
    }


def forest_of(trees):
    nodes, roots = [], []
    for tree in trees:
        roots.append(len(nodes))
        queue = deque([tree])
        while queue:
            nodes.append(queue.popleft())
            queue += nodes[-1]["children"]

    def field(name, dtype=float):
        return np.array([node[name] for node in nodes], dtype)

    codes = np.array([code for node in nodes for code in node["listed"]], np.int32)
    starts = np.cumsum([0, *(len(node["listed"]) for node in nodes)])
    splits = TreeNodes(
        np.array(roots),
        field("column", np.int32),
        np.array([len(node["children"]) for node in nodes], np.int32),
        field("threshold"),
        field("missing", np.int32),
        Sparse(starts, codes, np.zeros(len(codes))),
        first_category=CATEGORY,
    )
    values = Sparse(np.arange(len(nodes) + 1), field("output", np.int32), field("value"))
    return Forest(splits, values, field("weight"))


def reference(node, cells, words):
    if not node["children"]:
        return node["value"]
    column = node["column"]
    if column > CATEGORY:
        branch = column - CATEGORY - 1 in words
    elif column == CATEGORY:
        branch = node["missing"] if cells[column] < 0 else cells[column] not in node["listed"]
    else:
        branch = node["missing"] if np.isnan(cells[column]) else cells[column] > node["threshold"]
    if branch >= 0:
        return reference(node["children"][int(branch)], cells, words)
    return sum(c["weight"] * reference(c, cells, words) for c in node["children"]) / node["weight"]


def expected_sums(trees, row):
    one, sums = ROWS.between(row, row + 1), [0.0] * OUTPUTS
    cells, words = [*one.numbers[0], *one.categories[0]], set(one.words.columns)
    for tree in trees:
        sums[tree["output"]] += reference(tree, cells, words)
    return sums


def random_trees(count):
    random = np.random.default_rng(count)
    return [random_tree(random, tree % OUTPUTS) for tree in range(count)]


def test_three_thousand_trees_are_summed():
    trees = random_trees(3000)
    walker = ForestWalker(forest_of(trees), OUTPUTS)
    sums, _ = walker.walk(ROWS)
    for row in range(0, ROWS.size, 7):
        np.testing.assert_allclose(sums[row], expected_sums(trees, row), atol=1e-9)
        np.testing.assert_array_equal(walker.walk(ROWS.between(row, row + 1))[0][0], sums[row])


def test_pruning_a_forest_leaves_each_tree_its_own_nodes():
    trees = random_trees(40)
    nodes = forest_of(trees).nodes
    stumps = nodes.pruned((nodes.parents >= 0) | (nodes.columns < 0))
    for tree in trees:
        for child in tree["children"]:
            child.update(column=-1, threshold=0.0, missing=-1, listed=[], children=[])
    expected = forest_of(trees).nodes
    for name in ("roots", "columns", "branch_counts", "thresholds", "missing_branches", "routes"):
        np.testing.assert_equal(getattr(stumps, name), getattr(expected, name))


@pytest.mark.parametrize(
    "change",
    [
        lambda roots: roots[:0],
        lambda roots: roots[1:],
        lambda roots: roots[:-1],
        lambda roots: roots[::-1],
        lambda roots: roots.repeat(2),
        lambda roots: roots + (roots > 0),
        lambda roots: np.append(roots, 10**6),
    ],
)
def test_wrong_roots_are_refused(change):
    nodes = forest_of(random_trees(10)).nodes
    check_shape(nodes)
    with pytest.raises(Problem, match="do not form a tree"):
        check_shape(replace(nodes, roots=change(nodes.roots)))


def test_a_walker_that_stops_at_some_nodes_answers_as_the_pruned_trees_do():
    trees = random_trees(40)
    forest = forest_of(trees)
    walker, is_root = ForestWalker(forest, OUTPUTS), forest.nodes.parents < 0
    walker.stop_at(np.ones_like(is_root))
    walker.stop_at(~is_root | (forest.nodes.columns < 0))
    for tree in trees:
        for child in tree["children"]:
            child["children"] = []
    expected = [expected_sums(trees, row) for row in range(ROWS.size)]
    np.testing.assert_allclose(walker.walk(ROWS)[0], expected, atol=1e-9)


def test_a_split_routes_any_number_of_categories():
    codes = np.arange(-1, 200, dtype=np.int32)
    leaves = [
        {"column": -1, "threshold": 0.0, "missing": -1, "listed": [], "children": [], "value": v}
        | {"output": 0, "weight": 1.0}
        for v in (0.0, 1.0)
    ]
    split = {"column": CATEGORY, "listed": range(0, 200, 3), "children": leaves, "weight": 2.0}
    rows = Rows(np.full((len(codes), CATEGORY), np.nan), codes[:, None], empty_sparse(len(codes)))
    for missing_branch, if_missing in ((0, 0), (1, 1), (-1, 0.5)):
        forest = forest_of([leaves[0] | split | {"missing": missing_branch}])
        sums = ForestWalker(forest, 1).walk(rows)[0][:, 0]
        assert sums.tolist() == [if_missing, *(codes[1:] % 3 > 0)]
