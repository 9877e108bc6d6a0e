"""Examples whose answers are known."""

import numpy as np
import pytest

from models.core.problems import Problem
from tests.models.decision_tree.trees import ID3, explain, fit, leaves_of, nodes_of, probabilities
from tests.models.tables import labels_for
from tests.shared_data import shared_file


def columns_of(path, separator, names=None):
    rows = [line.split(separator) for line in path.read_text("utf-8-sig").splitlines() if line]
    return dict(zip(names or rows.pop(0), map(list, zip(*rows, strict=True)), strict=True))


def test_the_depth_may_be_given_as_unlimited():
    columns, labels = {"x": list(range(8))}, list("abababab")
    assert labels_for(fit(columns, labels, max_depth="unlimited"), columns) == labels


def test_id3_on_the_textbook_example():
    model = fit({"A": list("11100"), "B": list("11011")}, list("yynnn"), **ID3)
    root, zero, one, *_ = nodes_of(model)
    assert (root["feature"], root["impurity"]) == ("A", pytest.approx(0.971, abs=5e-4))
    assert [(b["op"], b["value"], b["node"]) for b in root["branches"]] == [
        ("==", "0", 1),
        ("==", "1", 2),
    ]
    assert (zero["feature"], zero["label"], one["feature"]) == (None, "n", "B")
    assert labels_for(model, {"A": ["1"], "B": ["1"]}) == ["y"]


@pytest.mark.parametrize("order", [("income", "family_number"), ("family_number", "income")])
def test_entropy_sum_gives_a_tie_to_the_earlier_column(order):
    cells = {
        "gender": list("FFFFMMM"),
        "income": ["+10", "-10", "+10", "+10", "+10", "+10", "-10"],
        "family_number": [1, 1, 2, 1, 1, 1, 2],
    }
    columns = {name: cells[name] for name in ("gender", *order)}
    structure = fit(
        columns, [1, 1, 1, 0, 0, 0, 1], criterion="entropy_sum", pruning="none"
    ).structure()
    scores = [(gain["feature"], round(gain["score"], 3)) for gain in structure["root_gains"]]
    assert scores == [(order[0], 0.971), (order[1], 0.971), ("gender", 1.730)]
    assert structure["nodes"][0]["feature"] == order[0]


@pytest.mark.parametrize("criterion", ["information_gain", "gain_ratio", "gini", "entropy_sum"])
@pytest.mark.parametrize("kind", [int, str])
def test_xor_is_learnt_though_no_first_split_gains(criterion, kind):
    columns = {"a": [*map(kind, "0011")], "b": [*map(kind, "0101")]}
    model = fit(columns, list("nyyn"), criterion=criterion, pruning="none")
    assert labels_for(model, columns) == list("nyyn")


def test_contact_lenses():
    names = ["age", "prescription", "astigmatism", "tear rate", "lenses"]
    columns = columns_of(shared_file("mlia/lenses.txt"), "\t", names)
    labels = columns.pop("lenses")
    model = fit(columns, labels, **ID3)
    assert [n["feature"] for n in nodes_of(model) if n["feature"]][:2] == [
        "tear rate",
        "astigmatism",
    ]
    assert len(leaves_of(model)) == 9
    assert labels_for(model, columns) == labels


def test_watermelon():
    columns = columns_of(shared_file("watermelon/watermelon2_0_Ch.txt"), ",")
    del columns["编号"]
    labels = columns.pop("好瓜")
    structure = fit(columns, labels, **ID3).structure()
    root, best = structure["nodes"][0], structure["root_gains"][0]
    assert (root["feature"], round(root["impurity"], 3)) == ("纹理", 0.998)
    assert (best["feature"], round(best["gain"], 3)) == ("纹理", 0.381)


@pytest.mark.parametrize("splits", ["binary", "multiway"])
def test_an_unseen_category_gets_the_blend_of_the_branches(splits):
    model = fit(
        {"colour": ["red"] * 3 + ["blue"]}, ["yes"] * 3 + ["no"], splits=splits, pruning="none"
    )
    np.testing.assert_allclose(
        probabilities(model, {"colour": ["green", "blue"]}), [[0.25, 0.75], [1, 0]]
    )
    assert explain(model, {"colour": ["green"]})[0]["rule"] == 'IF colour is missing THEN "yes"'


@pytest.mark.parametrize("cells", [[1, 2, 3, None, None], ["a", "b", "c", None, None]])
def test_a_missing_value_can_be_what_tells(cells):
    model = fit({"x": cells}, list("aaabb"), pruning="none")
    assert {branch["op"] for branch in nodes_of(model)[0]["branches"]} == {"missing", "present"}
    assert labels_for(model, {"x": cells}) == list("aaabb")


def test_an_impure_leaf_votes_and_a_tie_goes_to_the_commoner_class():
    model = fit({"x": [0, 0, 1, 1, 1]}, list("abbba"), pruning="none")
    assert labels_for(model, {"x": [0, 1]}) == ["b", "b"]
    np.testing.assert_allclose(
        probabilities(model, {"x": [0, 1]}), [[1 / 2, 1 / 2], [1 / 3, 2 / 3]]
    )


@pytest.mark.parametrize(
    "low", [1.0, np.nextafter(1, 2), 0.0, -5e-324, 1.7e308, -np.finfo(float).max]
)
def test_a_threshold_parts_adjacent_floats(low):
    columns = {"x": [low, np.nextafter(low, np.inf)]}
    assert labels_for(fit(columns, list("ab")), columns) == list("ab")


def test_one_row_or_one_class_gives_a_single_leaf():
    for size in (1, 30):
        model = fit({"x": list(range(size))}, ["a"] * size)
        assert len(nodes_of(model)) == 1
        assert explain(model, {"x": [4]})[0]["rule"] == 'IF always THEN "a"'
        assert model.importance().tolist() == [0]


@pytest.mark.parametrize(
    "params",
    [
        {"criterion": "entropy_sum", "splits": "multiway"},
        {"criterion": "entropy_sum", "safeguards": True},
        {"criterion": "variance"},
        {"pruning": "none", "confidence": 0.1},
        {"leaf_cost": 1, "confidence": 0.1},
    ],
)
def test_parameters_that_contradict_each_other_are_refused(params):
    with pytest.raises(Problem) as refusal:
        fit({"x": [0, 1]}, list("ab"), **params)
    assert refusal.value.code == "invalid_parameter"
