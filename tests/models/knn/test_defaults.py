"""What `auto` chooses."""

import numpy as np
import pytest

from models.core.contract import FitContext, Training
from models.core.data.table import Categorical
from models.core.samples import sample_training, target_for
from models.core.splits import SplitKey
from models.knn import tuning, validation
from tests.models.knn.reference import PLAIN, fit, fit_plain
from tests.models.tables import labels_for, rows_for, table_of, training_of


def held_out_accuracy(numbers, labels, **params):
    half = len(labels) // 2
    model = fit(training_of(numbers[:half], labels[:half]), **params)
    return np.mean(np.array(labels_for(model, numbers[half:])) == labels[half:])


def test_the_curve_scores_each_row_from_the_others():
    random = np.random.default_rng(0)
    numbers, labels = random.integers(0, 6, (60, 2)), random.integers(0, 2, 60)
    [curve] = fit(training_of(numbers, labels), **PLAIN).fitted.curves
    priors = np.bincount(labels)[labels] / 60
    for k, score in list(zip(curve["values"], curve["scores"], strict=True))[1::3]:
        given = []
        for row in range(60):
            others = np.arange(60) != row
            model = fit_plain(training_of(numbers[others], labels[others]), k=k)
            given.append(model.predict(rows_for(model, numbers[[row]])).scores[0, labels[row]])
        blends = [
            (1 - share) * np.array(given) + share * priors for share in validation._PRIOR_SHARES
        ]
        assert score == pytest.approx(-np.log(blends).mean(1).max())
    assert curve["metric"] == "log_loss"
    assert curve["chosen"] == curve["values"][np.argmin(curve["scores"])]


def test_a_named_metric_decides():
    [curve] = fit(sample_training(), FitContext(metric="macro_f1"), **PLAIN).fitted.curves
    assert curve["metric"] == "macro_f1"
    assert curve["chosen"] == curve["values"][np.argmax(curve["scores"])]


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("kind", ["group_by", "time_by"])
def test_rows_that_belong_together_do_not_vouch_for_each_other(kind, task):
    random = np.random.default_rng(0)
    key = np.arange(100).repeat(6)
    numbers = random.normal(size=(100, 3))[key] + random.normal(size=(600, 3)) / 1000
    labels = Categorical(random.integers(0, 2, 100, np.int32)[key], ["no", "yes"])
    table, target = table_of(numbers), target_for(task, labels)
    shuffled, split = (
        fit(Training.of(table, target, each)).fitted
        for each in (None, SplitKey(kind, "key", key * 1.0))
    )
    assert shuffled.params["k"] < 10 < split.params["k"]
    assert min(split.curves[0]["scores"]) > 10 * min(shuffled.curves[0]["scores"])


def test_given_parameters_start_no_search(monkeypatch):
    monkeypatch.delattr(tuning, "KnnValidation")
    assert fit_plain(sample_training(), k=3).fitted.curves == []


def test_the_chosen_parameters_give_the_same_model(monkeypatch):
    monkeypatch.setattr(validation, "_MAX_TRIAL_ROWS", 200)
    training = sample_training(300)
    chosen = fit(training)
    repeated = fit(training, **chosen.fitted.params)
    np.testing.assert_equal(chosen.predict(training.rows), repeated.predict(training.rows))


@pytest.mark.parametrize("params", [{}, {"k": 3}])
def test_row_order_changes_no_choice_made_on_a_sample(monkeypatch, params):
    monkeypatch.setattr(validation, "_MAX_TRIAL_ROWS", 400)
    monkeypatch.setattr(validation, "_MAX_HELD_OUT", 200)
    training, order = sample_training(500, numbers=1), np.random.default_rng(0).permutation(500)
    first, second = (fit(rows, **params) for rows in (training, training.fold(order, order)[0]))
    assert first.fitted.curves == second.fitted.curves
    np.testing.assert_equal(first.predict(training.rows), second.predict(training.rows))


def test_text_alone_is_measured_by_cosine():
    assert fit(sample_training(numbers=0, categories=0)).fitted.params["metric"] == "cosine"
    assert fit(sample_training()).fitted.params["metric"] == "euclidean"


def test_noise_names_and_rare_codes_get_little_weight():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 1000)
    columns = {
        "signal": labels + random.normal(size=1000) / 2,
        "noise": random.normal(size=1000),
        "ticket": [f"t{code}" for code in random.integers(0, 3000, 1000)],
        "name": [f"first{a} last{b}" for a, b in random.integers(0, 300, (1000, 2))],
    }
    model = fit(training_of(columns, labels, {"name": "text"}), feature_weights="relevance")
    assert model.importance()[0] > 0.9


def test_features_that_tell_only_together_are_kept():
    numbers = np.random.default_rng(0).normal(size=(1000, 2))
    assert held_out_accuracy(numbers, (numbers[:, 0] > 0) ^ (numbers[:, 1] > 0)) > 0.93


def test_long_tails_are_compressed():
    logs = np.random.default_rng(0).normal(size=(1000, 2))
    numbers, labels = np.sinh(8 * logs), logs.sum(1) > 0
    assert held_out_accuracy(numbers, labels) > held_out_accuracy(numbers, labels, scale="standard")


def test_numbers_that_move_together_do_not_drown_the_class():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 200)
    numbers = random.normal(size=(200, 3)).repeat(4, axis=1) * 3 + random.normal(size=(200, 12))
    numbers[:, ::4] += 2 * labels[:, None]
    plain, whitened = (
        held_out_accuracy(numbers, labels, feature_weights=kind)
        for kind in ("none", "decorrelated")
    )
    assert whitened > plain + 0.05


@pytest.mark.parametrize("labels", ["a", "ab", "aab", "abc"])
@pytest.mark.parametrize("params", [{}, {"k": 1}, {"feature_weights": "decorrelated"}])
@pytest.mark.parametrize("cells", [[0, 10, 30], ["p", "q", "r"]])
def test_tiny_tables(cells, params, labels):
    columns = {"x": cells[: len(labels)], "y": cells[: len(labels)]}
    model = fit(training_of(columns, list(labels)), **params)
    assert labels_for(model, columns)[0] == "a"


@pytest.mark.parametrize("scale", ["minmax", "standard", "log"])
@pytest.mark.parametrize("feature_weights", ["none", "relevance", "decorrelated"])
def test_extreme_training_values(scale, feature_weights):
    columns = {"x": [-1.7e308, -1e308, 1e308, 1.7e308] * 3, "y": [0, 5e-324, 0, 1e-320] * 3}
    labels = list("aabb") * 3
    model = fit(training_of(columns, labels), scale=scale, feature_weights=feature_weights)
    assert labels_for(model, columns) == labels
    assert model.importance().sum() == pytest.approx(1)
