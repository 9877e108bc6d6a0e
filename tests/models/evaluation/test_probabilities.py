"""What a default job's probabilities and labels are worth, whatever the classifier."""

import numpy as np
import pytest

from benchmarks.suites.accuracy import default_job
from benchmarks.tables import indexed_tables, our_table
from models import ALGORITHMS, algorithm_named
from models.core.calibration import ClassCalibration
from models.evaluation.spec import candidates
from tests.models.evaluation.experiments import blobs, defaults, outcome_of
from tests.models.tables import labels_for, rows_for
from tests.shared_data import shared_file

CLASSIFIERS = [name for name in ALGORITHMS if "classification" in algorithm_named(name).tasks]


def public_probabilities(names, table):
    shared_file("tables/index.tsv")
    split = indexed_tables("classification")[table]()
    model = default_job(names, split).model
    return model.predict(model.encoding.encode(our_table(split.test))[0]).scores, split


@pytest.mark.parametrize("names", [CLASSIFIERS, ["knn"], ["naive-bayes"]], ids=str)
def test_the_mean_probability_of_a_stroke_is_its_share(names):
    scores, split = public_probabilities(names, "stroke")
    assert scores[:, 1].mean() == pytest.approx(np.mean(split.test_labels == "1"), rel=0.2)


def test_no_vote_makes_a_default_impossible_or_certain():
    scores, _ = public_probabilities(["knn"], "credit_default")
    assert 0.001 < scores.min() <= scores.max() < 0.999


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_one_row_in_200_keeps_its_share(name):
    labels = np.arange(18_000) % 200 == 0
    numbers = np.random.default_rng(0).normal(np.outer(labels, [1.5, 1, 0]))
    model = outcome_of(defaults(name), numbers[:8000], labels[:8000]).model
    scores = model.predict(rows_for(model, numbers[8000:])).scores
    assert scores[:, 1].mean() == pytest.approx(0.005, rel=0.2)


def test_a_hundred_rows_give_no_certainty():
    numbers, labels = blobs(100, gap=9)
    model = outcome_of(defaults("knn"), numbers, labels).model
    assert 0.97 < model.predict(rows_for(model, numbers)).scores.max() < 0.998


@pytest.mark.parametrize("row_count", [20, 90])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_separable_rows_support_only_so_much_certainty(name, row_count):
    numbers, labels = blobs(row_count, gap=9)
    model = outcome_of(defaults(name), numbers, labels).model
    scores = model.predict(rows_for(model, np.vstack([numbers, 3 * numbers]))).scores
    assert 0.1 / row_count < scores.min() < 0.15


def test_a_cost_beyond_the_bound_does_not_give_every_row_its_class():
    numbers, labels = blobs(90, gap=9)
    model = outcome_of(defaults("naive-bayes"), numbers, labels, costs={"1": 5000}).model
    assert np.mean(model.predict(rows_for(model, numbers)).labels == labels) > 0.9


def test_a_base_beyond_the_bound_leaves_the_evidence_its_share():
    calibration = ClassCalibration(smoothing=[0, 0], offsets=[0, 0], max_log_odds=5)
    base, evidence, first, second = np.array([[9.0], [3.0], [np.exp(6)], [1]])
    assert np.ravel(calibration.within_bound(base, evidence, first, second)) == pytest.approx(
        [4.5, 0.5]
    )


def test_the_bound_keeps_the_order_of_rows_and_leaves_the_others_alone():
    shares = np.array([0.4, 0.01, 1e-3, 1e-9, 1e-90, 1e-200])
    calibration = ClassCalibration(smoothing=[0, 0], offsets=[0, 0], max_log_odds=5)
    found = calibration.apply(np.zeros(6, np.int32), np.c_[shares, 1 - shares])[1][:, 0]
    assert found[:2] == pytest.approx(shares[:2])
    assert np.all(np.diff(found) < 0) and found[-1] > 1 / (1 + np.exp(6))


@pytest.mark.parametrize("common_classes", [1, 2])
@pytest.mark.parametrize(("row_count", "signal"), [(500, 2.0), (5000, 0.7), (5000, 2.0)])
@pytest.mark.parametrize("name", ["knn", "naive-bayes"])
def test_a_rare_class_is_predicted(name, row_count, signal, common_classes):
    random, size = np.random.default_rng(0), row_count + 5000
    labels = np.where(np.arange(size) % 50 == 0, 9, random.integers(0, common_classes, size))
    numbers = random.normal(np.column_stack([signal * (labels == 9), labels == 1, 0 * labels]))
    usual, balanced = (
        outcome_of(
            candidates(name, params), numbers[:row_count], labels[:row_count], calibrate=True
        )
        for params in ({}, {"class_weights": "balanced"})
    )
    counts = [labels_for(each.model, numbers[row_count:]).count(9) for each in (usual, balanced)]
    assert 0 < counts[0] < counts[1]


def test_a_rare_class_in_noise_takes_few_rows():
    random = np.random.default_rng(0)
    numbers, others = random.normal(size=(2, 3000, 20))
    model = outcome_of(defaults("naive-bayes"), numbers, np.arange(3000) % 50 == 0).model
    assert np.mean(labels_for(model, others)) < 0.04


def test_a_rare_class_is_predicted_where_a_category_only_hints_at_it():
    colours = ["red"] * 400 + ["blue"] * 1600
    labels = [row % (16 if colour == "red" else 100) == 0 for row, colour in enumerate(colours)]
    model = outcome_of(defaults("naive-bayes"), {"colour": colours}, labels).model
    assert labels_for(model, {"colour": ["red", "blue"]}) == [True, False]
