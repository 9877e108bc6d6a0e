"""Long tails, outliers and extreme units, at the default scale; and keeping cluster numbers."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from models.core.disclosure import Disclosure
from models.core.problems import Problem
from models.kmeans import ALGORITHM
from tests.models.kmeans.fitting import blobs, centres_of, fit, same_partition, topics
from tests.models.tables import rows_for, training_of

LEVELS = np.array([[5, 20], [5, 400], [100, 20], [2000, 400.0]])


def amounts(row_count):
    truth = np.arange(row_count) % 4
    return LEVELS[truth] * np.random.default_rng(0).lognormal(0, 0.4, (row_count, 2)), truth


def labels_of(points, **params):
    model, rows = fit(points, **params)
    return model.predict(rows).labels


@pytest.mark.parametrize("scale", ["robust", "log"])
@pytest.mark.parametrize("unit", [1, -1, 1e-300, 1e300])
def test_amounts_cluster_by_ratio_and_are_shown_in_their_own_units(scale, unit):
    points, truth = amounts(1000)
    model, rows = fit(points * unit, k=4, scale=scale)
    (labels, _), reasons = model.explain(rows)
    assert adjusted_rand_score(truth, labels) > 0.98
    np.testing.assert_allclose(centres_of(model)[labels[:4]], LEVELS * unit, rtol=0.1)
    assert {part["value"] for part in reasons[0]["features"]} == set(points[0] * unit)
    at_centres = model.predict(rows_for(model, centres_of(model)))
    np.testing.assert_allclose(at_centres.scores, 0, atol=1e-9)
    odd = rows_for(model, np.array([[0, np.nan], [-1e308, 1e308]]))
    assert np.isfinite(model.predict(odd).scores).all()


def test_standard_scaling_still_takes_amounts_as_they_are():
    points, truth = amounts(1000)
    assert adjusted_rand_score(truth, labels_of(points, k=4, scale="standard")) < 0.8


@pytest.mark.parametrize("far", [200, -1e6, 1e300])
@pytest.mark.parametrize(("row_count", "outlier_count"), [(40, 1), (150, 4), (30_000, 20)])
def test_a_few_outliers_do_not_decide_the_clusters(row_count, outlier_count, far):
    points, truth = blobs(row_count, 3, 3)
    model, rows = fit(np.vstack((points, np.full((outlier_count, 3), far))), k=3)
    labels, distances = model.predict(rows)
    assert adjusted_rand_score(truth, labels[:row_count]) > 0.99
    assert distances[row_count:].min() > 5 * distances[:row_count].max()
    assert np.abs(centres_of(model)).max() < 12
    assert model.assess(rows, 0)["silhouette"] > 0.5
    assert sum(model.structure()["sizes"]) == rows.size
    assert [warning["code"] for warning in model.fitted.warnings] == ["outliers"]


def test_outliers_get_a_cluster_if_one_is_meant_for_them():
    column = {"x": [0, 1] * 30 + [900]}
    assert sorted(fit(column, k=3)[0].structure()["sizes"]) == [1, 30, 30]
    assert fit(column, init=[[0], [900]])[0].structure()["sizes"] == [60, 1]


@pytest.mark.parametrize("places", [(0, 50, 100), (4, 10, 16), (3, 12, 24)])
def test_tight_groups_of_unequal_sizes_are_no_long_tail(places):
    truth = np.repeat([0, 1, 2], [850, 100, 50])
    points = np.abs(np.random.default_rng(0).normal(np.array(places)[truth]))[:, None]
    np.testing.assert_array_equal(labels_of(points, k=3), labels_of(points, k=3, scale="standard"))


@pytest.mark.parametrize("scale", ["robust", "log", "standard", "minmax"])
@pytest.mark.parametrize("unit", [1e-308, 1e-315])
def test_the_smallest_numbers_are_told_apart(scale, unit):
    truth = np.arange(60) % 2
    points = (1 + truth + np.linspace(0, 0.1, 60))[:, None] * unit
    assert same_partition(labels_of(points, k=2, scale=scale), truth)
    with pytest.raises(Problem, match="too small to square"):
        fit(points, k=2, scale="none")


def test_a_number_that_few_rows_have_is_not_given_away():
    model, rows = fit({"x": [*range(20), *range(90, 110)], "pay": [4170] + [None] * 39}, k=2)
    assert "4170" in str(model.explain(rows)[1][1])
    assert "4170" not in str(model.explain(rows, Disclosure(shows_rows=False))[1][1])


@pytest.mark.parametrize("k", [5, 6, 7])
def test_clusters_keep_the_live_numbers_that_there_is_room_for(k):
    points, truth = blobs(600, 4, 6)
    live = np.array([3, 0, 5, 1, 4, 2], np.int32)[truth]
    training = replace(training_of(points), live_clusters=live)
    labels = ALGORITHM.fit(training, ALGORITHM.params(k=k)).predict(training.rows).labels
    kept = [np.bincount(labels[live == number]).argmax() == number for number in range(6)]
    assert sum(kept) >= (6 if k >= 6 else 4)
    assert set(labels) == set(range(k))


def test_the_centres_of_texts_are_drawn_among_their_rows():
    drawn = fit({"note": topics(300, 3)[0]}, {"note": "text"}, k=3)[0].cluster_map()
    means = [drawn.points[drawn.clusters == cluster].mean(0) for cluster in range(3)]
    np.testing.assert_allclose(drawn.centres, means, atol=1e-9)
