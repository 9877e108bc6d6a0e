"""What the defaults choose."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.tables import TEXTS, adult, our_table, our_training
from models.core.contract import FitContext
from models.core.splits import SplitKey
from models.naive_bayes import ALGORITHM
from models.naive_bayes.fitting import search
from models.naive_bayes.fitting.folds import FoldCounts
from models.naive_bayes.fitting.leave_one_out import LeaveOneOutCounts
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
    held_out = LeaveOneOutCounts(
        SufficientStatistics(training_of(columns, labels, TYPES)), np.arange(25)
    )
    logs = held_out.evidence(settings).log_likelihoods.sum(0)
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


def test_a_rare_class_keeps_its_share():
    labels = np.arange(3000) % 50 == 0
    columns = {"x": np.random.default_rng(0).normal(labels * 1.0)}
    assert probabilities(fit(columns, labels), columns)[:, 1].mean() == pytest.approx(0.02, 0.05)


@pytest.mark.parametrize("kind", ["group_by", "time_by"])
def test_a_feature_that_tells_only_within_a_group_or_a_period_gets_no_weight(kind):
    random = np.random.default_rng(0)
    key = np.arange(400).repeat(6)
    labels = random.integers(0, 2, 400)[key]
    columns = {"code": random.integers(0, 150, 400)[key].tolist(), "x": random.normal(labels)}
    training = training_of(columns, labels, TYPES)
    shuffled, split = (
        weights_of(ALGORITHM.fit(replace(training, split_key=each), ALGORITHM.params()))
        for each in (None, SplitKey(kind, "key", key * 1.0))
    )
    assert shuffled["code"] > 0.5
    assert split == pytest.approx({"code": 0, "x": 1}, abs=0.15)


@pytest.mark.parametrize("text", ["multinomial", "bernoulli"])
def test_a_folds_likelihoods_are_those_of_a_model_of_its_kept_rows(text):
    columns, labels = mixed(2, 120)
    labels[-1] = 3  # No fold has learnt this class.
    key = SplitKey("time_by", "day", np.arange(120.0))
    settings = BayesSettings(0.5, "gaussian", text)
    folds = FoldCounts(replace(training_of(columns, labels, TYPES), split_key=key), 20, 0)
    logs = folds.evidence(settings).log_likelihoods.sum(0)[:3, :19]
    model = fit(take(columns, range(100)), labels[:100], **settings._asdict())
    found = log_probabilities(logs + np.log(np.bincount(labels[:100]))[:, None])
    expected = probabilities(model, take(columns, range(100, 119)))
    np.testing.assert_allclose(np.exp(found).T, expected, atol=1e-9)


def test_long_texts_of_unequal_classes_do_no_worse_than_with_the_textbook_model():
    reviews = pd.read_csv(shared_file("chinese-text/waimai_10k.csv"))
    random = np.random.default_rng(0)
    pools = [random.permutation(reviews.review[reviews.label == c]).tolist() for c in (0, 1)]
    labels = (random.random(1800) < 0.2).astype(int)
    texts = [  # Five reviews each, of which one in five is of the other class.
        "。".join(pools[label ^ (random.random() < 0.2)].pop() for _ in range(5))
        for label in labels
    ]
    default, *textbook = (
        np.mean(
            labels_for(fit({"body": texts[:900]}, labels[:900], **params), {"body": texts[900:]})
            == labels[900:]
        )
        for params in ({}, *({"alpha": a, "text": "multinomial"} for a in (1, 0.3, 0.1)))
    )
    assert default >= max(textbook)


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
