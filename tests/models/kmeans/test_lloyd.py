"""From given centres, every fast path ends where plain Lloyd's iteration does."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from models.core.problems import Problem
from models.kmeans.solver import products
from models.kmeans.solver.elkan import MIN_WIDTH
from tests.models.kmeans.fitting import (
    blobs,
    centres_of,
    fit,
    naive_lloyd,
    squares_between,
    topics,
)
from tests.models.tables import rows_for

WIDTHS = [1, 2, 3, 7, 16, 33, MIN_WIDTH, MIN_WIDTH + 35]


def assert_matches_naive(points, start, **params):
    model, rows = fit(points, init=start.tolist(), scale="none", **params)
    centres, labels = naive_lloyd(points, start, **params)
    np.testing.assert_array_equal(model.predict(rows).labels, labels)
    np.testing.assert_allclose(centres_of(model), centres, rtol=1e-9)
    assert model.structure()["sizes"] == np.bincount(labels).tolist()


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("k", [1, 2, 5, 24])
def test_overlapping_rows(width, k):
    points, _ = blobs(900, width, 6, seed=width + k, reach=1)
    assert_matches_naive(points, points[:k])


@pytest.mark.parametrize("width", [3, MIN_WIDTH])
@pytest.mark.parametrize("max_iterations", [1, 2, 5])
def test_stopping_early(width, max_iterations):
    points, _ = blobs(600, width, 4, reach=0.3)
    assert_matches_naive(points, points[:8], max_iterations=max_iterations)


@pytest.mark.parametrize("width", [3, MIN_WIDTH])
@pytest.mark.parametrize("unit", [1e-100, 1e-22, 1e-17, 1e18, 1e30, 1e100])
def test_numbers_beyond_float32s_range(width, unit):
    points = blobs(400, width, 4, reach=0.5)[0] * unit
    assert_matches_naive(points, points[:5])


@pytest.mark.parametrize("width", [3, MIN_WIDTH])
@pytest.mark.parametrize("distance", [1e4, 1e6, 1e8])
def test_differences_finer_than_float32(width, distance):
    points, _ = blobs(600, width, 5, reach=0.5)
    points[::2] += distance
    assert_matches_naive(points, points[:8])


def test_a_product_settles_wide_rows_unless_they_nearly_tie(monkeypatch):
    unsure, exact = [], products.nearest_centres
    monkeypatch.setattr(
        products, "nearest_centres", lambda *given: unsure.append(given[0].size) or exact(*given)
    )
    points, _ = blobs(300, 200, 5)
    centres = points[:5].copy()
    model, _ = fit(centres, init=centres.tolist(), scale="none")
    points[:40] = centres[0] + (0.5 + np.linspace(-1e-9, 1e-9, 40)[:, None]) * (
        centres[1] - centres[0]
    )
    predicted = model.predict(rows_for(model, points)).labels
    np.testing.assert_array_equal(predicted, squares_between(points, centres).argmin(1))
    assert unsure == [40]


@pytest.mark.parametrize("width", [2, MIN_WIDTH])
def test_a_tie_goes_to_the_lowest_cluster(width):
    random = np.random.default_rng(0)
    centres = np.unique(random.integers(0, 4, (12, width)) * 2.0, axis=0)
    model, _ = fit(centres, init=centres.tolist(), scale="none")
    halfway = centres[random.integers(0, len(centres), (300, 2))].mean(1)
    expected = squares_between(halfway, centres).argmin(1)
    for count in (10, 300):
        predicted = model.predict(rows_for(model, halfway[:count])).labels
        np.testing.assert_array_equal(predicted, expected[:count])


@pytest.mark.parametrize(("row_count", "width", "k"), [(70_000, 3, 9), (3000, 120, 60)])
def test_agrees_with_scikit_learn_over_many_chunks(row_count, width, k):
    points, _ = blobs(row_count, width, 12, reach=2)
    model, rows = fit(points, init=points[:k].tolist(), scale="none")
    theirs = KMeans(k, init=points[:k], n_init=1, tol=0, max_iter=500).fit(points)
    np.testing.assert_array_equal(model.predict(rows).labels, theirs.labels_)
    assert model.structure()["inertia"] == pytest.approx(theirs.inertia_)


def test_mixed_rows_match_their_dense_form():
    random = np.random.default_rng(3)
    numbers = random.normal(size=300)
    numbers[::9] = np.nan
    codes = random.integers(-1, 4, 300)
    texts = [text if row % 11 else "" for row, text in enumerate(topics(300, 3)[0])]
    columns = {"t": texts, "x": numbers, "c": [None if c < 0 else "pqrs"[c] for c in codes]}
    start = [[texts[row], float(numbers[row]), columns["c"][row]] for row in range(1, 6)]
    model, rows = fit(columns, {"t": "text"}, init=start)

    counts = np.zeros((300, model.encoding.word_starts[-1]))
    counts[np.repeat(range(300), np.diff(rows.words.starts)), rows.words.columns] = (
        rows.words.values
    )
    weights = np.log(301 / (1 + (counts > 0).sum(0))) + 1
    words = (counts > 0) * (1 + np.log(np.maximum(counts, 1))) * weights
    words = np.column_stack((words, ~words.any(1)))
    scaled = np.nan_to_num((numbers - np.nanmean(numbers)) / np.nanstd(numbers))

    def unit_texts(points):
        points[:, 6:] /= np.linalg.norm(points[:, 6:], axis=1, keepdims=True)
        return points

    points = unit_texts(np.column_stack((scaled, np.eye(5)[codes], words)))
    centres, labels = naive_lloyd(points, points[1:6], adjust=unit_texts)
    predicted = model.predict(rows)
    np.testing.assert_array_equal(predicted.labels, labels)
    np.testing.assert_allclose(predicted.scores[:, 0] ** 2, squares_between(points, centres).min(1))


@pytest.mark.parametrize("width", [2, MIN_WIDTH])
@pytest.mark.parametrize("max_iterations", [1, 500])
@pytest.mark.parametrize("place", [0.0, 1e9])
def test_no_cluster_is_left_empty(width, max_iterations, place):
    points = np.repeat(blobs(30, width, 3)[0], 4, axis=0)
    model, rows = fit(points, init=[[place] * width] * 12, max_iterations=max_iterations)
    sizes = np.bincount(model.predict(rows).labels, minlength=12)
    assert sizes.min() > 0
    assert sizes.tolist() == model.structure()["sizes"]


def test_a_far_row_that_passes_through_a_cluster_leaves_no_trace():
    values = [0.1, 0.2, 0.3, 1e18, 1.2e18]
    model, _ = fit({"x": values}, init=[[0], [2.1e18]], scale="none")
    np.testing.assert_allclose(centres_of(model)[:, 0], [0.2, 1.1e18])


def test_running_out_of_iterations_is_reported():
    points, _ = blobs(500, 2, 1)
    model, _ = fit(points, init=points[:6].tolist(), max_iterations=2)
    assert model.structure()["iterations"] == 2
    assert [warning["code"] for warning in model.fitted.warnings] == ["not_converged"]


def test_numbers_too_large_to_square_need_scaling():
    columns = {"x": [-1.7e308, -1e308, 1e308, 1.7e308]}
    with pytest.raises(Problem, match="use scale standard"):
        fit(columns, k=2, scale="none")
    for scale in ("standard", "minmax"):
        centres = centres_of(fit(columns, k=2, scale=scale)[0])
        np.testing.assert_allclose(np.sort(centres[:, 0]), [-1.35e308, 1.35e308])
