"""Explanations, exports, drawings and stored trees."""

import io
from dataclasses import replace

import numpy as np
import orjson
import pytest

from models.core.calibration import ClassCalibration
from models.core.model_file import ModelFile, load_model, save_model
from models.core.problems import Problem
from models.decision_tree import ALGORITHM
from tests.models.decision_tree.trees import (
    MIXED_TYPES,
    explain,
    fit,
    meets,
    mixed_table,
    nodes_of,
    probabilities,
)
from tests.models.tables import labels_for, rows_for

as_rules, as_dot = ALGORITHM.exports["rules"], ALGORITHM.exports["dot"]


@pytest.fixture
def small():
    return fit({"age": [10, 20, 30, 40, 50, 60]}, list("aabbbc"), pruning="none")


def test_an_explanation_is_the_path_with_its_counts(small):
    (reason,) = explain(small, {"age": [35]})
    assert reason["rule"] == 'IF age > 25 AND age ≤ 55 THEN "b"'
    assert [tuple(step.values()) for step in reason["path"]] == [
        ("age", ">", 25, 35, 2, 4, {"b": 3, "c": 1}),
        ("age", "<=", 55, 35, 3, 3, {"b": 3}),
    ]
    assert (reason["node"], reason["rows"], reason["counts"]) == (3, 3, {"b": 3})


@pytest.mark.parametrize("splits", ["binary", "multiway"])
def test_paths_hold_for_their_rows_and_blends_add_up(splits):
    model = fit(*mixed_table(0, 300, 3, 0.01), MIXED_TYPES, splits=splits, confidence=0.5)
    asked, _ = mixed_table(1, 60, 3, 0.3)
    nodes, reasons = nodes_of(model), explain(model, asked)
    assert any("blend" in reason for reason in reasons)
    for row, (reason, scores) in enumerate(zip(reasons, probabilities(model, asked), strict=True)):
        node = nodes[0]
        for step in reason["path"]:
            (branch,) = (b for b in node["branches"] if meets(b, asked[step["feature"]][row]))
            node = nodes[branch["node"]]
            assert (step["node"], step["counts"]) == (node["id"], node["counts"])
        assert reason["node"] == node["id"]
        assert ("blend" in reason) == bool(node["branches"])
        if "blend" in reason:
            parts = [b["share"] * np.array([*b["probabilities"].values()]) for b in reason["blend"]]
            np.testing.assert_allclose(np.sum(parts, axis=0), scores)


@pytest.mark.parametrize("splits", ["binary", "multiway"])
@pytest.mark.parametrize(
    "names", [("smooth", "steps"), ("code", "colour"), ("smooth", "code", "colour", "note")]
)
def test_a_batch_gets_the_answers_that_its_rows_would_alone(splits, names):
    def table(seed, missing_share):
        columns, labels = mixed_table(seed, 900, 3, missing_share)
        codes = np.random.default_rng(seed).integers(0, 100, 900) + labels
        columns["code"] = [f"k{code}" for code in codes]
        return {name: columns[name] for name in names}, labels

    model = fit(*table(0, 0.02), MIXED_TYPES, splits=splits, pruning="none")
    rows = rows_for(model, table(1, 0.2)[0])
    alone = [model.predict(rows.between(row, row + 1)) for row in range(rows.size)]
    for together, apart in zip(model.predict(rows), zip(*alone, strict=True), strict=True):
        np.testing.assert_array_equal(together, np.concatenate(apart))


def test_words_and_dates_are_shown_as_the_user_knows_them():
    texts = fit({"note": ["win cash", "cash now", "see you", None]}, list("sshh"), {"note": "text"})
    present, absent = explain(texts, {"note": ["Cash, cash!", "cashew"]})
    assert present["rule"] == 'IF note contains the word "cash" THEN "s"'
    assert absent["rule"] == 'IF note lacks the word "cash" THEN "h"'
    assert [reason["path"][0]["actual"] for reason in (present, absent)] == [2, 0]
    assert texts.structure()["root_gains"] == [
        {"feature": "note", "word": "cash", "gain": 1, "score": 1}
    ]
    dates = fit({"day": [0, 2 * 86_400]}, list("ab"), {"day": "date"})
    assert nodes_of(dates)[0]["branches"][0]["value"] == "1970-01-02T00:00:00Z"


def test_rules_keep_only_the_tightest_bounds(small):
    assert as_rules(small).splitlines() == [
        'IF age ≤ 25 THEN "a"  ["a": 2]  probability 1',
        'IF age > 25 AND age ≤ 55 THEN "b"  ["b": 3]  probability 1',
        'IF age > 55 THEN "c"  ["c": 1]  probability 1',
    ]


def test_everything_shown_is_the_answer_after_calibration_and_costs():
    columns = {"x": [0] * 10 + [1] * 10}
    plain = fit(columns, ["no"] * 17 + ["yes"] * 3, pruning="none")
    assert {node["label"] for node in nodes_of(plain)} == {"no"}
    calibration = ClassCalibration(scale=0.8, smoothing=[0.1, 0.1], offsets=[0, 0], costs=[1, 4])
    model = plain.with_calibration(calibration)
    no, yes = probabilities(model, {"x": [1]})[0]
    assert labels_for(model, {"x": [0, 1]}) == ["no", "yes"]
    leaf, drawn = nodes_of(model)[2], model.drawn_tree(1)[2]
    assert (leaf["label"], leaf["probabilities"]) == ("yes", {"no": no, "yes": yes})
    assert (drawn.label, drawn.share) == (1, yes)
    assert explain(model, {"x": [1]})[0]["rule"] == 'IF x > 0.5 THEN "yes"'
    assert f'THEN "yes"  ["no": 7, "yes": 3]  probability {yes:.3f}' in as_rules(model)
    assert rf"\"yes\"\nprobability {yes:.3f}" in as_dot(model)


def test_a_node_among_many_classes_shows_its_label_and_the_likeliest():
    labels = [code for code in range(30) for _ in range(code + 1)]
    model = fit({"x": [0] * len(labels)}, labels)
    (root,) = nodes_of(model.with_calibration(ClassCalibration(costs=[99] + [1] * 29)))
    assert [*root["probabilities"]] == [*map(str, [0, *range(21, 30)])]


def test_names_stay_text_in_exports():
    model = fit({'x"];\n&lt;': ["a\\", 'b"\nc']}, ["<b>", "\\N"])
    assert len(as_rules(model).splitlines()) == 2
    assert as_dot(model).splitlines()[2:5] == [
        r'  0 [label="x\"]; &amp;lt;?\nrows: 2"];',
        r'  1 [label="\"<b>\"\nprobability 1\nrows: 1", style=rounded];',
        r'  0 -> 1 [label="= \"a\\\\\""];',
    ]


def test_a_drawing_counts_what_its_depth_hides(small):
    assert small.drawn_tree(1) == [
        (-1, "", "age", 1, 6, 0.5, 0, None),
        (0, "≤ 25", None, 0, 2, 1.0, 0, None),
        (0, "> 25", "age", 1, 4, 0.75, 2, None),
    ]
    assert small.drawn_tree(0)[0].hidden_nodes == 4
    assert len(small.drawn_tree(99)) == 5


def test_a_tree_ten_thousand_levels_deep():
    columns, labels = {"x": list(range(10_001))}, [row % 2 for row in range(10_001)]
    file = io.BytesIO()
    save_model(ModelFile(ALGORITHM, fit(columns, labels, pruning="none"), {}), file)
    model = load_model(file).model
    assert labels_for(model, columns) == labels
    np.testing.assert_allclose(
        probabilities(model, {"x": [None]}), [[5001 / 10_001, 5000 / 10_001]]
    )
    assert max(len(reason["path"]) for reason in explain(model, {"x": [0, 10_000]})) == 10_000
    assert len(model.drawn_tree(3)) == 7
    for text in (as_rules(model), as_dot(model), orjson.dumps(model.structure())):
        assert len(text) < 300 * len(model.tree.nodes)


def test_a_changed_array_is_refused_or_still_safe_to_use():
    columns, labels = mixed_table(0, 40, 3)
    types = MIXED_TYPES | {"steps": "date"}
    random, refused = np.random.default_rng(0), 0
    for splits in ("binary", "multiway"):
        model = fit(columns, labels, types, splits=splits, pruning="none")
        rows = rows_for(model, columns)
        for name, array in [*model.fitted.arrays.items()] * 25:
            changed = array.copy()
            changed[random.integers(len(array))] = random.choice([-1, 0, 1, 2, 7, 2**31 - 1])
            fitted = replace(model.fitted, arrays={**model.fitted.arrays, name: changed})
            try:
                damaged = type(model)(model.encoding, model.classes, fitted)
            except Problem:
                refused += 1
                continue
            predictions, _ = damaged.explain(rows)
            np.testing.assert_allclose(predictions.scores.sum(1), 1)
            np.testing.assert_allclose(damaged.predict(rows).scores.sum(1), 1)
            assert len(nodes_of(damaged)) == len(model.tree.nodes)
    assert refused > 200


def test_a_date_outside_the_calendar_is_refused():
    model = fit({"day": [0, 9]}, list("ab"), {"day": "date"})
    arrays = {**model.fitted.arrays, "thresholds": np.array([1e15, 0, 0])}
    with pytest.raises(Problem, match="outside the calendar"):
        type(model)(model.encoding, model.classes, replace(model.fitted, arrays=arrays))
