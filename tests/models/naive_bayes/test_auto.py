"""What the defaults choose."""

import numpy as np
import pytest

from benchmarks.tables import TEXTS, adult, our_table, our_training
from models.core.contract import FitContext
from models.naive_bayes import ALGORITHM
from models.naive_bayes.fitting import search
from models.naive_bayes.fitting.leave_one_out import LeaveOneOut
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.fitting.weights import log_probabilities
from models.naive_bayes.params import BayesSettings
from tests.models.naive_bayes.fitting import TYPES, fit, mixed, probabilities, take
from tests.models.tables import labels_for, training_of
from tests.shared_data import shared_file


def weights_of(model):
    return {feature["feature"]: feature["weight"] for feature in model.structure()["features"]}


@pytest.mark.parametrize("text", ["multinomial", "bernoulli", "complement"])
def test_leave_one_out_likelihoods_are_those_of_a_model_without_the_row(text):
    columns, labels = mixed(2, 120)
    settings = BayesSettings(0.5, "gaussian", text)
    held_out = LeaveOneOut(SufficientStatistics(training_of(columns, labels, TYPES)), np.arange(25))
    logs = held_out.log_likelihoods(settings).sum(0)
    for row in range(25):
        others = np.delete(np.arange(len(labels)), row)
        model = fit(take(columns, others), labels[others], **settings._asdict())
        found = log_probabilities(logs[:, row] + np.log(np.bincount(labels[others])))
        expected = probabilities(model, take(columns, [row]))[0]
        np.testing.assert_allclose(np.exp(found), expected, atol=1e-9)


@pytest.mark.parametrize("row_count", [80, 6000])
@pytest.mark.parametrize("params", [{}, {"numeric": "binned"}, {"numeric": "gaussian", "alpha": 1}])
def test_row_order_changes_no_bit(row_count, params):
    columns, labels = mixed(3, row_count)
    order = np.random.default_rng(0).permutation(row_count)
    first, second = (
        fit(columns, labels, **params),
        fit(take(columns, order), labels[order], **params),
    )
    assert first.fitted.params == second.fitted.params
    np.testing.assert_array_equal(probabilities(first, columns), probabilities(second, columns))


def test_the_chosen_parameters_give_the_same_model_again():
    columns, labels = mixed(4, 300)
    first = fit(columns, labels)
    again = fit(columns, labels, **first.fitted.params)
    np.testing.assert_array_equal(probabilities(first, columns), probabilities(again, columns))


def test_given_parameters_run_no_search(monkeypatch):
    monkeypatch.delattr(search, "validation_rows")
    model = fit(*mixed(0), alpha=1, numeric="binned", text="bernoulli")
    assert set(weights_of(model).values()) == {1}


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "log_loss", "roc_auc"])
def test_the_curve_is_in_the_jobs_metric(metric):
    model = fit(*mixed(0), FitContext(metric=metric), numeric="binned")
    (curve,) = model.fitted.curves
    assert (curve["metric"], curve["chosen"]) == (metric, model.fitted.params["alpha"])
    assert curve["chosen"] in curve["values"]


@pytest.mark.parametrize("labels", ["ab", "aab", "a" * 40 + "b", [*map(str, range(50))]])
def test_tiny_tables_and_classes_of_one_row(labels):
    columns = mixed(0, len(labels))[0] | {"place": [10.0 * i for i in range(len(labels))]}
    model = fit(columns, list(labels))
    assert len(model.classes) == len(set(labels))
    assert np.isfinite(probabilities(model, columns)).all()


def test_copies_share_one_vote_and_noise_gets_little():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 2000)
    columns = {f"copy{i}": labels + np.sin(np.arange(2000) ** 2) for i in range(5)}
    columns |= {"other": random.normal(labels * 2), "code": random.integers(0, 700, 2000).tolist()}
    weights = weights_of(fit(columns, labels))
    assert sum(weights[f"copy{i}"] for i in range(5)) == pytest.approx(1, abs=0.25)
    assert weights["other"] == pytest.approx(1, abs=0.25)
    assert weights["code"] < 0.15


def test_bins_are_chosen_where_no_gaussian_fits():
    values = np.random.default_rng(0).uniform(0, 6, 600)
    model = fit({"x": values}, values.astype(int) % 2)
    assert labels_for(model, {"x": np.arange(6) + 0.5}) == [0, 1] * 3


@pytest.mark.parametrize("shares", [[0.98, 0.02], [0.49, 0.49, 0.02]])
@pytest.mark.parametrize("distance", [0.7, 1.2, 3])
def test_a_rare_class_is_predicted(shares, distance):
    random = np.random.default_rng(0)
    labels = random.choice(len(shares), 8000, p=shares)
    rare = labels == len(shares) - 1
    numbers = random.normal(
        np.column_stack([rare * distance, labels == 1, labels * 0]) * [1, 0.3, 1]
    )
    recalls = []
    for class_weights in ("none", "balanced"):
        model = fit(numbers[:4000], labels[:4000], class_weights=class_weights)
        found = np.array(labels_for(model, numbers[4000:])) == len(shares) - 1
        assert rare[4000:][found].mean() > 0.02
        recalls.append(found[rare[4000:]].mean())
    assert 0.05 < recalls[0] < recalls[1]


@pytest.mark.parametrize("seed", range(12))
def test_ten_rare_rows_with_a_weak_signal_are_neither_ignored_nor_seen_everywhere(seed):
    labels = np.arange(2500) % 50 == 0
    numbers = np.random.default_rng(seed).normal(np.outer(labels, [0.8, 0.8, 0]))
    assert 0 < np.mean(labels_for(fit(numbers[:500], labels[:500]), numbers[500:])) < 0.2


def test_a_prior_boost_is_reported_and_can_be_turned_off():
    labels = np.arange(3000) % 50 == 0
    columns = {"x": np.random.default_rng(0).normal(labels * 1.0)}
    assert [notice["code"] for notice in fit(columns, labels).fitted.warnings] == [
        "rare_class_lifted"
    ]
    honest = fit(columns, labels, FitContext(metric="log_loss"))
    assert probabilities(honest, {"x": [None]})[0, 1] == pytest.approx(0.02)


def test_a_rare_class_in_noise_takes_few_rows():
    random = np.random.default_rng(0)
    model = fit(random.normal(size=(3000, 20)), np.arange(3000) % 50 == 0)
    assert np.mean(labels_for(model, random.normal(size=(3000, 20)))) < 0.04


def test_a_rare_class_is_predicted_where_a_category_only_hints_at_it():
    colours = ["red"] * 400 + ["blue"] * 1600
    labels = [row % (16 if colour == "red" else 100) == 0 for row, colour in enumerate(colours)]
    assert labels_for(fit({"colour": colours}, labels), {"colour": ["red", "blue"]}) == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("read", "text", "least_accuracy"),
    [(TEXTS["sms"], True, 0.985), (TEXTS["waimai"], True, 0.875), (adult, False, 0.86)],
    ids=["sms", "waimai", "adult"],
)
def test_accuracy_on_public_data(read, text, least_accuracy):
    shared_file("README.md")
    split = read()
    model = ALGORITHM.fit(
        our_training(split.train, split.train_labels, text=text), ALGORITHM.params()
    )
    rows, _ = model.encoding.encode(our_table(split.test, text=text))
    predicted = np.array(model.classes)[model.predict(rows).labels]
    assert np.mean(predicted == split.test_labels) >= least_accuracy


def test_a_number_that_parts_many_classes_keeps_its_weight_beside_noise():
    random = np.random.default_rng(0)
    labels = random.integers(0, 100, 3000)
    columns = {"x": random.normal(labels), "code": random.integers(0, 2000, 3000).tolist()}
    assert weights_of(fit(columns, labels)) == pytest.approx({"x": 1, "code": 0}, abs=0.2)
