"""What the defaults find: the lowest inertia, and the number of clusters."""

import tracemalloc

import numpy as np
import pytest

from models.core.problems import Problem
from tests.models.kmeans.fitting import (
    blobs,
    centres_of,
    fit,
    same_partition,
    squares_between,
    topics,
)
from tests.shared_data import shared_file


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("seed", range(5))
def test_points_are_nearest_their_centre_and_centres_are_means(init, seed):
    points = np.random.default_rng(seed).integers(0, 101, (100, 2)).astype(float)
    model, rows = fit(points, seed=seed, k=3, init=init, scale="none")
    centres, (labels, distances) = centres_of(model), model.predict(rows)
    squares = squares_between(points, centres)
    np.testing.assert_array_equal(labels, squares.argmin(1))
    np.testing.assert_allclose(centres, [points[labels == c].mean(0) for c in range(3)])
    np.testing.assert_allclose(distances[:, 0] ** 2, squares.min(1))
    assert model.structure()["inertia"] == pytest.approx(squares.min(1).sum())


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize(
    ("name", "options", "k", "best", "within"),
    [
        ("mlia/testSet.txt", {}, 4, 149.954, 1e-5),
        ("iris/iris.data", {"delimiter": ",", "usecols": range(4)}, 3, 78.941, 1e-5),
        ("clustering/s1.data.gz", {}, 15, 8.9176156e12, 1e-3),
        ("clustering/birch1.data.gz", {}, 100, 9.2772858e13, 1e-3),
    ],
)
def test_every_seed_reaches_the_best_known_inertia(init, name, options, k, best, within):
    points = np.loadtxt(shared_file(name), **options)
    for seed in range(10):
        model, _ = fit(points, seed=seed, k=k, init=init, scale="none")
        assert model.structure()["inertia"] == pytest.approx(best, rel=within)


def test_a_few_far_rows_get_a_centre_though_the_sample_misses_them():
    points, _ = blobs(200_000, 2, 3, reach=30)
    points[:2] = 1e5
    for seed in range(3):
        assert 2 in fit(points, seed=seed, k=4)[0].structure()["sizes"]


def test_rare_distinct_rows_are_found_among_many_equal_ones():
    values = np.zeros((60_000, 1))
    values[-3:, 0] = [1, 2, 3]
    assert sorted(fit(values, k=4)[0].structure()["sizes"]) == [1, 1, 1, 59_997]


@pytest.mark.parametrize(
    ("columns", "types"),
    [
        ({"x": [0, -0.0, 0, 5, 5]}, None),
        ({"x": ["a", "a", "b", "b", "b"]}, None),
        ({"x": ["red oak", "oak red", "elm", "elm elm", "elm"]}, {"x": "text"}),
    ],
)
def test_too_few_distinct_points(columns, types):
    with pytest.raises(Problem, match="there are 2 distinct points"):
        fit(columns, types, k=3)
    assert fit(columns, types, k=2)[0].structure()["inertia"] == pytest.approx(0)


@pytest.mark.parametrize(("row_count", "width", "k"), [(90, 4, 3), (700, 8, 7), (9000, 30, 23)])
def test_auto_finds_separate_groups(row_count, width, k):
    points, truth = blobs(row_count, width, k)
    model, rows = fit(points)
    assert same_partition(model.predict(rows).labels, truth)
    (curve,) = model.fitted.curves
    assert curve["values"][np.argmax(curve["scores"])] == curve["chosen"] == k
    assert not model.fitted.warnings


def test_auto_parts_close_neighbours_that_the_silhouette_would_merge():
    truth = np.arange(300) % 3
    points = np.array([[0, 0], [6, 6], [60, 60]])[truth] + blobs(300, 2, 1)[0]
    model, rows = fit(points)
    assert same_partition(model.predict(rows).labels, truth)


def test_auto_does_not_give_each_repeated_row_a_cluster():
    model, _ = fit(np.random.default_rng(0).integers(0, 6, (1000, 2)))
    assert model.fitted.params["k"] <= 10


def test_auto_finds_the_topics_of_texts():
    texts, truth = topics(400, 4)
    model, rows = fit({"text": texts}, {"text": "text"})
    assert same_partition(model.predict(rows).labels, truth)


@pytest.mark.parametrize("seed", range(3))
def test_no_single_row_could_lower_the_inertia_by_moving(seed):
    random = np.random.default_rng(seed)
    numbers, codes = random.normal(size=24), random.integers(0, 3, 24)
    words = random.permuted(np.tile(np.arange(12) < 6, (12, 1)), axis=1)
    words = np.vstack((words, ~words))  # Every word is in half the rows, so all weigh the same.
    texts = [" ".join(f"word{word}" for word in np.flatnonzero(row)) for row in words]
    columns = {"x": numbers, "c": ["abc"[code] for code in codes], "t": texts}
    model, rows = fit(columns, {"t": "text"}, k=3, scale="none")
    plain, units = np.column_stack((numbers, np.eye(3)[codes])), words / 6**0.5

    def inertia(labels):
        return sum(
            plain[members].var(0).sum() * members.sum()
            + 2 * (members.sum() - np.linalg.norm(units[members].sum(0)))
            for members in labels == np.unique(labels)[:, None]
        )

    labels = model.predict(rows).labels
    assert inertia(labels) == pytest.approx(model.structure()["inertia"])
    moved = [np.where(np.arange(24) == row, c, labels) for row in range(24) for c in range(3)]
    assert min(map(inertia, moved)) == pytest.approx(inertia(labels))


def test_auto_keeps_k_small_where_there_are_no_groups():
    model, _ = fit(blobs(600, 6, 1)[0])
    assert model.fitted.params["k"] <= 10


@pytest.mark.parametrize(
    ("values", "k"), [([7], 1), ([7, 7, 7], 1), ([None, None], 1), ([1, 2], 2), ([1, 2, 50], 2)]
)
def test_auto_copes_with_tiny_tables(values, k):
    assert len(fit({"x": values})[0].structure()["centroids"]) == k


def test_a_given_k_draws_no_curve():
    assert not fit(blobs(50, 2, 2)[0], k=2)[0].fitted.curves


def test_many_categories_are_not_made_dense():
    row_count = 30_000
    columns = {"code": [f"c{row}" for row in range(row_count)], "x": np.arange(row_count) % 2}
    fit({name: cells[:100] for name, cells in columns.items()})
    tracemalloc.start()
    model, _ = fit(columns, k=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.structure()["sizes"] == [row_count // 2] * 2
    assert peak < 1000 * row_count
