"""Contributions are the Shapley values of the user's columns, and add up to the answer."""

from itertools import combinations
from math import comb

import numpy as np
import pytest

from models.core.calibration import ClassCalibration, IntervalCalibration
from models.core.samples import sample_training
from tests.models.boosted_trees.boosting import boosted, plain, regression_of
from tests.models.tables import rows_for, training_of


def worth(model, cells, known):
    """The first output when only the `known` inputs are, by recursion over each tree."""
    ensemble = model.ensemble
    nodes, values, weights = ensemble.forest
    is_known = np.isin(model.encoding.input_of_feature[ensemble.columns.features], known)

    def below(node):
        column, children = nodes.columns[node], nodes.children(node)
        if column < 0:
            return values.values[values.starts[node]] * (values.columns[values.starts[node]] == 0)
        if not is_known[column]:
            return sum(weights[child] * below(child) for child in children) / weights[node]
        if np.isnan(cells[column]):
            return below(children[nodes.missing_branches[node]])
        return below(children[int(cells[column] > nodes.thresholds[node])])

    lows, highs, centres = ensemble.start.ranges
    terms = (cells.clip(lows, highs) - centres) / (highs - lows) * ensemble.start.slopes[:, 0]
    return ensemble.start.intercepts[0] + np.nansum(terms[is_known]) + sum(map(below, nodes.roots))


def brute_force(model, cells):
    count = len(model.encoding.inputs)
    coalitions = [c for size in range(count + 1) for c in combinations(range(count), size)]
    worths = {known: worth(model, cells, known) for known in coalitions}
    return worths[()], {
        feature.name: sum(
            (worths[tuple(sorted((*known, player)))] - worths[known]) / comb(count - 1, len(known))
            for known in coalitions
            if player not in known
        )
        / count
        for player, feature in enumerate(model.encoding.inputs)
    }


def contributions_of(reason):
    return {part["feature"]: part["contribution"] for part in reason["features"]}


@pytest.mark.parametrize("start", ["constant", "linear"])
def test_they_match_brute_force_with_a_derived_column_and_its_source_as_one_player(start):
    random = np.random.default_rng(0)
    at, x, y = random.uniform(1.6e9, 1.7e9, 400), random.normal(size=400), random.normal(size=400)
    kind, word = random.integers(5, size=400), random.integers(3, size=400)
    values = (at // 3600 % 24 > 12) * x + x * y + kind * (y > 0) + word + at / 1e8
    columns = {
        "at": at,
        "x": np.where(random.random(400) < 0.2, np.nan, x),
        "kind": [f"k{n}" for n in kind],
        "y": y,
        "note": [f"about w{n}" for n in word],
    }
    training = regression_of(columns, values, {"at": "date", "note": "text"})
    model = boosted(
        training, rounds=3, leaves=30, learning_rate=0.5, bags=2, start=start, min_rows_leaf=2
    )
    rows = training.rows.between(0, 40)
    answers, reasons = model.explain(rows)
    assert len(model.ensemble.columns.features) > len(columns) + 3
    for row in (0, 1, 2, 33, 39):
        base, expected = brute_force(model, model.ensemble.columns.of(rows)[row])
        assert contributions_of(reasons[row]) == pytest.approx(expected, abs=1e-10)
        assert reasons[row]["base"] == pytest.approx(base, abs=1e-10)
        assert reasons[row]["value"] == answers.scores[row, 0]
        assert base + sum(expected.values()) == pytest.approx(answers.scores[row, 0])


def test_an_interaction_is_shared_as_worked_by_hand():
    # The mean is 2. Knowing a = 1 or b = 1 makes it 4, and both make it 8.
    model = plain(regression_of({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 0, 0, 8]), leaves=3)
    (reason,) = model.explain(rows_for(model, {"a": [1], "b": [1]}))[1]
    assert reason["base"] == pytest.approx(2)
    assert contributions_of(reason) == pytest.approx({"a": 3, "b": 3})


@pytest.mark.parametrize(("scale", "max_log_odds"), [(0.7, None), (9, 1)])
@pytest.mark.parametrize("class_count", [2, 3])
def test_they_add_up_to_the_calibrated_log_odds(class_count, scale, max_log_odds):
    training = sample_training(150)
    training = training.fold(np.flatnonzero(training.labels < class_count), np.arange(0))[0]
    calibration = ClassCalibration(
        scale=scale,
        max_log_odds=max_log_odds,
        smoothing=[0] * class_count,
        offsets=[0.3, -0.2, 0.1][:class_count],
        costs=[1, 500, 1][:class_count],
    )
    model = boosted(training, rounds=5).with_calibration(calibration)
    (labels, scores), reasons = model.explain(training.rows)
    for label, probabilities, reason in zip(labels, scores, reasons, strict=True):
        against = model.classes.index(reason["against"])
        total = reason["base"] + sum(contributions_of(reason).values())
        assert against != label
        assert total == pytest.approx(np.log(probabilities[label] / probabilities[against]))
        assert total == pytest.approx(reason["log_odds"])


def test_they_add_up_where_a_negative_sum_is_answered_as_zero():
    training = regression_of({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 0, 0, 8])
    model = plain(training, rounds=2).with_calibration(IntervalCalibration(non_negative=True))
    assert model.estimate(training.rows).scores[0, 0] == pytest.approx(-2)
    reason = model.explain(training.rows)[1][0]
    assert reason["value"] == 0
    assert reason["base"] + sum(contributions_of(reason).values()) == pytest.approx(0, abs=1e-12)


def words_of(reason, feature="note"):
    (part,) = (part for part in reason["features"] if part["feature"] == feature)
    return part.get("words")


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_a_texts_words_add_up_to_its_score_and_the_telling_one_leads(class_count):
    kinds = np.arange(120) % (class_count or 2)
    columns = {
        "title": [f"about t{row % 7}" for row in range(120)],
        "note": [f"the kind{kind} w{row % 11}" for row, kind in enumerate(kinds)],
    }
    types = dict.fromkeys(columns, "text")
    model = boosted(
        (training_of if class_count else regression_of)(columns, kinds, types), rounds=3
    )
    notes = ["the kind0 kind0 w3", "w5 the kind1 unheard", None]
    rows = rows_for(model, {"title": ["about t1"] * 3, "note": notes})
    answers, reasons = model.explain(rows)
    scores = model.ensemble.columns.of(rows)[:, -(3 if class_count == 3 else 1) :]
    for row, count in enumerate([2, 1]):
        words, moved = words_of(reasons[row]), scores[row] - scores[2]
        if class_count:
            moved = np.append(0, moved)[-class_count:]
            moved = moved[answers.labels[row]] - moved[model.classes.index(reasons[row]["against"])]
        assert sum(word["weight"] for word in words) == pytest.approx(moved.item())
        assert (len(words), words[0]["word"], words[0]["count"]) == (3, f"kind{row}", count)
        assert (words[0]["weight"] > 0) == bool(class_count or row)
    assert words_of(reasons[2]) is None
    assert {word["word"] for word in words_of(reasons[2], "title")} == {"about", "t1"}


def test_ten_words_are_listed_and_none_of_a_text_that_the_model_ignores():
    x = np.arange(60) % 2
    columns = {"x": x, "note": [f"w{row % 15}" for row in range(60)]}
    training = regression_of(columns, x, {"note": "text"})
    question = {"x": [1], "note": [" ".join(columns["note"])]}
    used, ignored = (
        words_of(model.explain(rows_for(model, question))[1][0])
        for model in (plain(training, start="linear"), plain(training, start="constant"))
    )
    sizes = [abs(word["weight"]) for word in used]
    assert (len(sizes), sizes) == (10, sorted(sizes, reverse=True))
    assert ignored is None
