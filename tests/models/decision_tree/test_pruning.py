"""Pruning, and what the defaults make of awkward tables."""

import numpy as np
import pytest

from models.core.contract import FitContext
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


@pytest.mark.parametrize("pruning", ["auto", "cost_complexity"])
@pytest.mark.parametrize("metric", ["auto", "log_loss", "roc_auc"])
def test_the_search_cuts_away_label_noise(pruning, metric):
    random = np.random.default_rng(0)
    cells = random.normal(size=(2000, 5))
    training = training_of(cells, (cells[:, 2] > 0) ^ (random.random(2000) < 0.2))
    model = ALGORITHM.fit(training, ALGORITHM.params(pruning=pruning), FitContext(metric=metric))
    assert np.mean(labels_for(model, cells) == (cells[:, 2] > 0)) > 0.97
    (curve,) = model.fitted.curves
    assert model.fitted.params[curve["parameter"]] == curve["chosen"]
    best = (min if metric == "log_loss" else max)(curve["scores"])
    assert curve["scores"][curve["values"].index(curve["chosen"])] == pytest.approx(best)


def test_the_reported_parameters_give_the_same_tree_with_no_search():
    table = (*mixed_table(1, 400, 3), MIXED_TYPES)
    first = fit(*table)
    again = fit(*table, **first.fitted.params)
    assert again.structure() == first.structure()
    assert not again.fitted.curves


@pytest.mark.parametrize("common_classes", [1, 2])
@pytest.mark.parametrize("shift", [1, 3])
def test_a_rare_class_is_predicted_and_balancing_goes_further(common_classes, shift):
    random = np.random.default_rng(0)
    cells = random.normal(size=(9000, 4))
    labels = np.where(random.random(9000) < 0.02, 9, (cells[:, 0] > 0) * (common_classes - 1))
    cells[:, 1] += shift * (labels == 9)
    found = []
    for class_weights in ("none", "balanced"):
        model = fit(cells[:3000], labels[:3000], class_weights=class_weights)
        found.append(
            np.sum((np.array(labels_for(model, cells[3000:])) == 9) & (labels[3000:] == 9))
        )
    assert 0 < found[0] < found[1]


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
    model = fit({"x": list(range(20))}, ["a"] * 10 + ["b"] * 10)
    np.testing.assert_allclose(probabilities(model, {"x": [0]}), [[10.25 / 10.5, 0.25 / 10.5]])


def test_distinct_codes_are_not_peeled_off_one_by_one():
    labels = np.random.default_rng(0).integers(0, 2, 2000)
    model = fit({"code": [f"k{row}" for row in range(2000)]}, labels, leaf_cost=0)
    assert len(nodes_of(model)) == 1


@pytest.mark.parametrize(("positives", "answer"), [((10, 5, 5), 1), ((3, 8, 9), 0)])
def test_a_rare_class_that_leads_nowhere_takes_a_leaf_that_is_rich_in_it(positives, answer):
    sizes = (100, 450, 450)
    groups = np.repeat(["a", "b", "c"], sizes).tolist()
    labels = [int(row < n) for size, n in zip(sizes, positives, strict=True) for row in range(size)]
    model = fit({"group": groups}, labels)
    assert labels_for(model, {"group": ["a", "b", "c"]}) == [answer, 0, 0]
    assert [w["code"] for w in model.fitted.warnings] == ["rare_class_lifted"] * answer
