"""Growth and prediction, against naive references and scikit-learn."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from models.core.problems import Problem
from models.decision_tree.growth import grower
from tests.models.decision_tree.trees import (
    MIXED_TYPES,
    fit,
    leaves_of,
    meets,
    mixed_table,
    nodes_of,
    probabilities,
)
from tests.models.tables import labels_for


def impurity(criterion, labels, weights):
    shares = np.bincount(labels, weights[labels]) / weights[labels].sum()
    shares = shares[shares > 0]
    return 1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)


def gain_and_score(criterion, branches, labels, weights):
    parts = [labels[branches == branch] for branch in np.unique(branches)]
    shares = np.array([weights[part].sum() for part in parts]) / weights[labels].sum()
    impurities = [impurity(criterion, part, weights) for part in parts]
    if criterion == "entropy_sum":
        return -sum(impurities), -sum(impurities)
    gain = impurity(criterion, labels, weights) - shares @ impurities
    return gain, gain / -(shares @ np.log2(shares)) if criterion == "gain_ratio" else gain


def all_splits(name, cells, splits, criterion):
    """For each column of a feature, every way to divide its cells among branches."""
    if name == "note":
        words = [(cell or "").split() for cell in cells]
        return [[np.array([word in row for row in words])] for word in set().union(*words)]
    if name == "colour":
        codes = np.unique([cell or "" for cell in cells], return_inverse=True)[1]
        if splits == "multiway":
            return [[codes]]
        sizes = [1] if criterion == "entropy_sum" else range(1, codes.max() + 1)
        return [[np.isin(codes, s) for n in sizes for s in combinations(range(codes.max() + 1), n)]]
    values = np.array(cells, float)
    return [
        [(values <= cut) | (np.isnan(values) & left) for cut in values for left in (False, True)]
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("splits", "criterion", "class_count"),
    [
        ("binary", "information_gain", 2),
        ("binary", "gini", 2),
        ("binary", "entropy_sum", 3),
        ("multiway", "information_gain", 4),
        ("multiway", "gini", 3),
    ],
)
def test_every_node_takes_the_best_split_there_is(splits, criterion, class_count, seed):
    columns, labels = mixed_table(seed, 50, class_count)
    balanced = seed % 2
    weights = len(labels) / class_count / np.bincount(labels) if balanced else np.ones(class_count)
    params = {
        "splits": splits,
        "criterion": criterion,
        "class_weights": ("none", "balanced")[balanced],
    }
    nodes = nodes_of(fit(columns, labels, MIXED_TYPES, pruning="none", **params))
    members = {0: np.arange(len(labels))}
    for node in nodes:
        rows = members[node["id"]]
        assert node["counts"] == {str(c): n for c, n in enumerate(np.bincount(labels[rows])) if n}
        assert node["impurity"] == pytest.approx(impurity(criterion, labels[rows], weights))
        scores = [
            gain_and_score(criterion, branches, labels[rows], weights)[1]
            for name, cells in columns.items()
            for column in all_splits(name, [cells[row] for row in rows], splits, criterion)
            for branches in column
            if len(node["counts"]) > 1 and len(set(branches)) > 1
        ]
        assert bool(scores) == bool(node["branches"])
        if scores:
            cells = columns[node["feature"]]
            taken = np.array([[meets(b, cells[row]) for b in node["branches"]] for row in rows])
            assert np.all(taken.sum(1) == 1)
            members |= {b["node"]: rows[taken[:, i]] for i, b in enumerate(node["branches"])}
            chosen = gain_and_score(criterion, taken.argmax(1), labels[rows], weights)[1]
            assert chosen == pytest.approx(max(scores), abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_gain_ratio_picks_among_the_columns_of_at_least_average_gain(seed):
    columns, labels = mixed_table(seed, class_count=3)
    del columns["note"], columns["sparse"]
    best = {
        name: max(
            gain_and_score("gain_ratio", branches, labels, np.ones(3))
            for branches in all_splits(name, cells, "multiway", "gain_ratio")[0]
            if len(set(branches)) > 1
        )
        for name, cells in columns.items()
    }
    average = np.mean([gain for gain, _ in best.values()])
    params = {"splits": "multiway", "criterion": "gain_ratio", "pruning": "none"}
    structure = fit(columns, labels, **params).structure()
    for shown in structure["root_gains"]:
        assert (shown["gain"], shown["score"]) == pytest.approx(best[shown["feature"]])
    eligible = [name for name in best if best[name][0] >= average]
    assert structure["nodes"][0]["feature"] == max(eligible, key=lambda name: best[name][1])


@pytest.mark.parametrize("splits", ["binary", "multiway"])
@pytest.mark.parametrize("seed", range(4))
def test_predictions_follow_the_structure_and_blend_where_it_has_no_branch(splits, seed):
    columns, labels = mixed_table(seed, 150, 3, missing_share=0.03)
    model = fit(columns, labels, MIXED_TYPES, splits=splits, pruning="none")
    nodes = nodes_of(model)
    asked, _ = mixed_table(seed + 100, 80, 3, missing_share=0.4)

    def answer(node, row):
        if not node["branches"]:
            return np.array([node["counts"].get(str(c), 0) for c in range(3)]) / node["rows"]
        met = [b for b in node["branches"] if meets(b, asked[node["feature"]][row])]
        children = [nodes[branch["node"]] for branch in met or node["branches"]]
        return np.average([answer(c, row) for c in children], 0, [c["rows"] for c in children])

    expected = [answer(nodes[0], row) for row in range(80)]
    np.testing.assert_allclose(probabilities(model, asked), expected, atol=1e-12)


@pytest.mark.parametrize(("ours", "theirs"), [("gini", "gini"), ("information_gain", "entropy")])
@pytest.mark.parametrize("class_weights", ["none", "balanced"])
def test_it_agrees_with_scikit_learn(ours, theirs, class_weights):
    random = np.random.default_rng(1)
    cells = random.normal(size=(4000, 6)).astype(np.float32)
    labels = np.digitize(cells[:, :3].sum(1) + random.normal(size=4000), [-1, 2])
    limits = {"max_depth": 4, "min_rows_leaf": 40, "class_weights": class_weights}
    model = fit(cells, labels, criterion=ours, pruning="none", **limits)
    class_weight = "balanced" if class_weights == "balanced" else None
    peer = DecisionTreeClassifier(
        criterion=theirs, max_depth=4, min_samples_leaf=40, class_weight=class_weight
    )
    peer.fit(cells, labels)
    np.testing.assert_allclose(probabilities(model, cells), peer.predict_proba(cells), atol=1e-9)
    np.testing.assert_allclose(model.importance(), peer.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("splits", ["binary", "multiway"])
def test_no_leaf_is_smaller_than_asked(splits):
    model = fit(
        *mixed_table(0, 400, 6), MIXED_TYPES, splits=splits, pruning="none", min_rows_leaf=7
    )
    assert min(leaf["rows"] for leaf in leaves_of(model)) == 7


def test_threads_and_rounds_leave_no_trace(monkeypatch):
    columns, labels = mixed_table(0, 3000, 6)
    params = {"confidence": 0.5, "splits": "binary"}
    monkeypatch.setenv("TELLWHY_THREADS", "1")
    alone = fit(columns, labels, MIXED_TYPES, **params)
    monkeypatch.setenv("TELLWHY_THREADS", "3")
    monkeypatch.setattr(grower, "_MIN_ENTRIES_PER_THREAD", 10)
    monkeypatch.setattr(grower, "_MIN_ENTRIES_PER_ROUND", 10)
    np.testing.assert_equal(
        fit(columns, labels, MIXED_TYPES, **params).fitted.arrays, alone.fitted.arrays
    )


def test_a_node_with_more_branches_than_a_round_has_room_for():
    columns = {"code": [f"k{row // 2}" for row in range(40_000)], "x": [0, 1] * 20_000}
    labels = np.random.default_rng(0).integers(0, 3, 40_000)
    model = fit(columns, labels, splits="multiway", pruning="none")
    assert len(model.tree.nodes.children(0)) == 20_000
    assert labels_for(model, columns) == labels.tolist()


def test_more_classes_than_labels_can_name_are_refused():
    with pytest.raises(Problem, match="up to 65,536 classes"):
        fit(np.zeros((65_537, 1)), np.arange(65_537), pruning="none")
