"""The neighbours' weighted mean."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from models.core.contract import Training
from models.core.disclosure import FULL_DISCLOSURE, Disclosure
from tests.models.knn.reference import PLAIN, fit, fit_plain
from tests.models.tables import rows_for, table_of


def training_of(columns, values):
    return Training.of(table_of(columns), np.array(values, float))


def estimates(model, columns):
    return model.estimate(rows_for(model, columns)).scores


@pytest.mark.parametrize("width", [3, 80])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_textbook_parameters_give_scikit_learns_values(weights, metric, width):
    random = np.random.default_rng(0)
    numbers, queries = random.normal(size=(2, 300, width))
    values = 1e6 + random.normal(numbers[:, 0])
    model = fit_plain(training_of(numbers, values), k=5, weights=weights, metric=metric)
    peer = KNeighborsRegressor(5, weights=weights, metric=metric).fit(numbers, values)
    np.testing.assert_allclose(estimates(model, queries)[:, 0], peer.predict(queries), rtol=1e-13)


def test_tied_rows_share_what_is_left_of_k_and_the_spread_is_their_deviation():
    model = fit_plain(training_of({"x": [0, 1, 1, -1, 9]}, 1e9 + np.array([0, 3, 6, 9, 50])), k=2)
    [(value, spread)] = estimates(model, {"x": [0]})
    assert (value - 1e9, spread) == pytest.approx((3, 12**0.5))


def test_the_curve_scores_each_row_from_the_others():
    random = np.random.default_rng(0)
    numbers, values = random.integers(0, 6, (60, 2)), random.normal(size=60)
    params = PLAIN | {"weights": "distance"}
    [curve] = fit(training_of(numbers, values), **params).fitted.curves
    for k, score in list(zip(curve["values"], curve["scores"], strict=True))[::4]:
        errors = []
        for row, others in enumerate(~np.eye(60, dtype=bool)):
            model = fit(training_of(numbers[others], values[others]), k=k, **params)
            errors.append(estimates(model, numbers[[row]])[0, 0] - values[row])
        assert score == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert curve["metric"] == "rmse"
    assert curve["chosen"] == curve["values"][np.argmin(curve["scores"])]


@pytest.mark.parametrize("unit", [1e-30, 1, 1e90])
def test_noise_gets_little_weight_in_any_unit(unit):
    numbers = np.random.default_rng(0).normal(size=(2000, 8))
    values = np.sin(2 * numbers[:, 0]) * unit
    model = fit(training_of(numbers[:1000], values[:1000]))
    assert model.importance()[0] > 0.9
    assert np.std(estimates(model, numbers[1000:])[:, 0] - values[1000:]) < 0.2 * unit


def test_the_neighbours_weights_give_the_value():
    random = np.random.default_rng(0)
    numbers, values = random.integers(0, 9, (100, 2)), random.normal(size=100)
    model = fit_plain(training_of(numbers, values), k=5, weights="squared_distance")
    queries = rows_for(model, random.integers(0, 18, (30, 2)) / 2)
    answers, reasons = model.explain(queries, FULL_DISCLOSURE)
    for value, reason in zip(answers.scores[:, 0], reasons, strict=True):
        neighbours = reason["neighbours"]
        assert reason["rows"] == len(neighbours) >= 5
        assert [n["value"] for n in neighbours] == [values[n["row"]] for n in neighbours]
        assert sum(n["weight"] * n["value"] for n in neighbours) == pytest.approx(value)
    assert model.explain(queries, Disclosure(shows_rows=False))[1][0].keys() == {"k", "rows"}


@pytest.mark.parametrize("row_count", [1, 2, 3])
def test_tiny_tables(row_count):
    model = fit(training_of({"x": [0, 10, 30][:row_count]}, [5, 7, 9][:row_count]))
    assert 5 <= estimates(model, {"x": [1]})[0, 0] < 7
