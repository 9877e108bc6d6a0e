"""Trees that predict a number."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from models.core.calibration import IntervalCalibration
from models.core.contract import Training
from models.core.problems import Problem
from models.decision_tree import ALGORITHM
from tests.models.decision_tree.trees import MIXED_TYPES, explain, meets, mixed_table, nodes_of
from tests.models.tables import rows_for, table_of


def fit(columns, values, types=None, **params):
    training = Training.of(table_of(columns, types), np.array(values, float))
    return ALGORITHM.fit(training, ALGORITHM.params(**params))


def estimates(model, columns):
    return model.estimate(rows_for(model, columns)).scores


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"pruning": "none", "max_depth": 6}, {"max_depth": 6}),
        ({"leaf_cost": 9.0, "safeguards": False}, {"ccp_alpha": 9 / 3000}),
    ],
)
def test_it_agrees_with_scikit_learn(ours, theirs):
    random = np.random.default_rng(1)
    cells = random.normal(size=(3000, 6)).astype(np.float32)
    values = cells[:, 0] * cells[:, 1] + cells[:, 2] + random.normal(size=3000)
    model = fit(cells, values, min_rows_leaf=15, **ours)
    peer = DecisionTreeRegressor(min_samples_leaf=15, **theirs).fit(cells, values)
    assert len(nodes_of(model)) == peer.tree_.node_count
    np.testing.assert_allclose(estimates(model, cells)[:, 0], peer.predict(cells), atol=1e-9)
    np.testing.assert_allclose(model.importance(), peer.feature_importances_, atol=1e-9)


def squared_error(values, branches):
    return sum(np.var(values[branches == b]) * np.sum(branches == b) for b in set(branches))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("splits", ["binary", "multiway"])
@pytest.mark.parametrize("name", ["colour", "note", "smooth", "sparse"])
def test_the_root_takes_the_best_split_there_is(name, splits, seed):
    columns, labels = mixed_table(seed, 80, 3)
    cells, values = columns[name], labels + np.random.default_rng(seed).normal(size=80)
    if name == "note":
        words = ("oak", "elm", "ash", "fir")
        ways = [np.array([word in (cell or "") for cell in cells]) for word in words]
    elif name == "colour":
        codes = np.unique([cell or "" for cell in cells], return_inverse=True)[1]
        subsets = [s for n in range(1, 5) for s in combinations(set(codes), n)]
        ways = [codes] if splits == "multiway" else [np.isin(codes, s) for s in subsets]
    else:
        x = np.array(cells, float)
        ways = [(x <= cut) | (np.isnan(x) & left) for cut in x for left in (False, True)]
    model = fit({name: cells}, values, MIXED_TYPES, splits=splits, pruning="none")
    branches = nodes_of(model)[0]["branches"]
    taken = np.argmax([[meets(branch, cell) for branch in branches] for cell in cells], axis=1)
    least = min(squared_error(values, way) for way in ways)
    assert squared_error(values, taken) == pytest.approx(least)
    assert model.structure()["root_gains"][0]["gain"] == pytest.approx(values.var() - least / 80)


@pytest.mark.parametrize(("unit", "offset"), [(1e-60, 0), (1e90, 0), (1, 1e12)])
def test_the_targets_unit_and_origin_change_no_split(unit, offset):
    columns, labels = mixed_table(0, 200, 5)
    trees = [
        fit(columns, values, MIXED_TYPES, pruning="none").fitted.arrays
        for values in (labels, labels * unit + offset)
    ]
    np.testing.assert_array_equal(trees[0]["columns"], trees[1]["columns"])


def test_the_defaults_ignore_noise_and_widen_the_spread_where_it_is_large():
    random = np.random.default_rng(0)
    cells = random.normal(size=(3000, 5))
    high = cells[:, 0] > 0
    found = estimates(fit(cells, 10 * high + random.normal(0, 1 + 2 * high)), cells)
    assert np.mean((found[:, 0] - 10 * high) ** 2) < 0.1
    assert [found[~high, 1].mean(), found[high, 1].mean()] == pytest.approx([1, 3], rel=0.15)


def test_explanations_rules_and_structure_show_the_answer():
    model = fit({"size": [1, 1, 3, 3, 3, 3]}, [9, 11, 38, 42, 38, 42], pruning="none")
    model = model.with_calibration(IntervalCalibration(margin=2, margin_per_spread=0))
    known, missing = explain(model, {"size": [3, None]})
    assert known["rule"] == "IF size > 2 THEN 40"
    assert [tuple(step.values()) for step in known["path"]] == [("size", ">", 2, 3, 2, 4, 40)]
    assert missing["rule"] == "IF size is missing THEN 30"
    assert [(b["share"], b["prediction"]) for b in missing["blend"]] == [(1 / 3, 10), (2 / 3, 40)]
    leaf = nodes_of(model)[2]
    assert [leaf[key] for key in ("prediction", "low", "high", "impurity")] == [40, 38, 42, 4]
    assert model.drawn_tree(1)[2].number == (40, 38, 42)
    rule = ALGORITHM.exports["rules"](model).splitlines()[1]
    assert rule == "IF size > 2 THEN 40  [rows: 4]  interval 38 to 42"


@pytest.mark.parametrize(
    "params",
    [{"criterion": "gini"}, {"pruning": "mdl"}, {"confidence": 0.1}, {"class_weights": "balanced"}],
)
def test_parameters_for_classes_are_refused(params):
    with pytest.raises(Problem, match="is for classes"):
        fit({"x": [0, 1]}, [0, 1], **params)
