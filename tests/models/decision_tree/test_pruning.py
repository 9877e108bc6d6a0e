"""Pruning, and what the defaults make of awkward tables."""

from dataclasses import replace

import numpy as np
import pytest

from models.core.contract import FitContext
from models.core.splits import SplitKey
from models.decision_tree import ALGORITHM
from tests.models.decision_tree.trees import (
    MIXED_TYPES,
    fit,
    leaves_of,
    mixed_table,
    nodes_of,
    probabilities,
)
from tests.models.tables import labels_for, training_of


def errors(node):
    return node["rows"] - max(node["counts"].values())


@pytest.mark.parametrize("leaf_cost", [0, 0.5, 1, 2.5, 100])
def test_cost_complexity_keeps_the_smallest_of_the_cheapest_subtrees(leaf_cost):
    table = (*mixed_table(0, 300, 3), MIXED_TYPES)
    full = nodes_of(fit(*table, pruning="none"))

    def cheapest(node):
        as_leaf = (errors(node) + leaf_cost, 1)
        below = [cheapest(full[branch["node"]]) for branch in node["branches"]]
        return min(as_leaf, tuple(np.sum(below, axis=0))) if below else as_leaf

    leaves = leaves_of(fit(*table, leaf_cost=leaf_cost, safeguards=False))
    assert (sum(errors(leaf) + leaf_cost for leaf in leaves), len(leaves)) == cheapest(full[0])


@pytest.mark.parametrize(("exceptions", "leaf_count"), [(1, 1), (3, 3)])
def test_pessimistic_pruning_weighs_the_errors_to_expect(exceptions, leaf_count):
    # With one exception the three pure leaves are expected to err 3.27 times, and one leaf 2.48
    # times. With three, it is 3.63 against 4.76.
    columns = {"x": ["a"] * 6 + ["b"] * 9 + ["c"] * exceptions}
    model = fit(columns, ["yes"] * 15 + ["no"] * exceptions, splits="multiway", confidence=0.25)
    assert len(leaves_of(model)) == leaf_count


@pytest.mark.parametrize("pruning", ["auto", "pessimistic", "cost_complexity"])
@pytest.mark.parametrize("metric", ["auto", "accuracy", "roc_auc"])
def test_the_search_cuts_away_label_noise(pruning, metric):
    random = np.random.default_rng(0)
    cells = random.normal(size=(2000, 5))
    training = training_of(cells, (cells[:, 2] > 0) ^ (random.random(2000) < 0.2))
    model = ALGORITHM.fit(training, ALGORITHM.params(pruning=pruning), FitContext(metric=metric))
    assert np.mean(labels_for(model, cells) == (cells[:, 2] > 0)) > 0.97
    assert len(model.fitted.curves) == 2
    for curve in model.fitted.curves:
        assert curve["metric"] == ("log_loss" if metric == "auto" else metric)
        assert model.fitted.params[curve["parameter"]] == curve["chosen"]
        best = (min if metric == "auto" else max)(curve["scores"])
        chosen = curve["scores"][curve["values"].index(curve["chosen"])]
        assert chosen == pytest.approx(best, rel=0.005)


def test_the_reported_parameters_give_the_same_tree_with_no_search():
    table = (*mixed_table(1, 400, 3), MIXED_TYPES)
    first = fit(*table)
    again = fit(*table, **first.fitted.params)
    assert again.structure() == first.structure()
    assert not again.fitted.curves


def test_a_rare_class_that_leads_in_no_leaf_still_gets_its_true_probabilities():
    random = np.random.default_rng(0)
    cells = random.normal(size=(8000, 4))
    risks = np.where(cells[:, 1] > 1, 0.15, 0.01)
    model = fit(cells, random.random(8000) < risks)
    assert np.mean(np.abs(probabilities(model, cells)[:, 1] - risks)) < 0.006


def test_shrinkage_pulls_each_node_towards_its_parent():
    columns, labels = {"x": [0] * 4 + [1] * 2 + [2] * 2}, list("aaaabbcc")
    model = fit(columns, labels, pruning="none", shrinkage=2)
    root, right = np.array([0.5, 0.25, 0.25]), np.array([0, 0.5, 0.5])
    first, second = (size / (size + 2) for size in np.sqrt([8 * 4, 4 * 2]))
    expected = [root + first * ([1, 0, 0] - root)]
    expected += [root + first * (right - root) + second * ([0, 1, 0] - right)]
    np.testing.assert_allclose(probabilities(model, {"x": [0, 1]}), expected)


@pytest.mark.parametrize(("leaf_bits", "leaf_count"), [(7.9, 2), (8.1, 1)])
def test_mdl_keeps_a_leaf_that_saves_its_bits(leaf_bits, leaf_count):
    model = fit({"x": list(range(8))}, list("aaaabbbb"), leaf_bits=leaf_bits)
    assert len(leaves_of(model)) == leaf_count


def test_the_search_follows_the_split_by_group():
    random = np.random.default_rng(0)
    groups = np.arange(200).repeat(10)
    training = training_of(random.normal(size=(200, 3))[groups], (random.random(200) < 0.5)[groups])
    losses = []
    for key in (None, SplitKey("group_by", "patient", groups)):
        model = ALGORITHM.fit(replace(training, split_key=key), ALGORITHM.params())
        losses.append(min(model.fitted.curves[-1]["scores"]))
    assert losses[0] < 0.1
    assert losses[1] > 0.65


@pytest.mark.parametrize("splits", ["binary", "multiway"])
def test_a_category_of_nearly_distinct_values_does_not_win_by_luck(splits):
    random = np.random.default_rng(0)
    signal = random.normal(size=600)
    columns = {"ticket": [f"t{n}" for n in random.integers(0, 500, 600)], "signal": signal.tolist()}
    labels = signal + random.normal(size=600) > 0
    assert nodes_of(fit(columns, labels, splits=splits, pruning="none"))[0]["feature"] == "ticket"
    assert fit(columns, labels, splits=splits).importance()[1] > 0.9


def test_a_category_that_settles_hundreds_of_classes():
    codes = np.random.default_rng(0).permutation(6000) % 600
    columns = {"noise": np.sin(np.arange(6000)).tolist(), "code": [f"k{code}" for code in codes]}
    assert labels_for(fit(columns, codes % 300), columns) == (codes % 300).tolist()


def test_safeguards_leave_no_class_impossible():
    model = fit({"x": list(range(20))}, ["a"] * 10 + ["b"] * 10, shrinkage=0)
    np.testing.assert_allclose(probabilities(model, {"x": [0]}), [[10.25 / 10.5, 0.25 / 10.5]])


def test_distinct_codes_are_not_peeled_off_one_by_one():
    labels = np.random.default_rng(0).integers(0, 2, 2000)
    model = fit({"code": [f"k{row}" for row in range(2000)]}, labels, leaf_cost=0)
    assert len(nodes_of(model)) == 1
