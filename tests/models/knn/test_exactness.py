"""Every way of searching gives the naive reference's answer."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from models.core.contract import Training
from models.core.samples import sample_table
from models.knn.duplicates import find_duplicates
from models.knn.index import brute_force, dot_products, hamming, kd_tree
from models.knn.space.feature_space import FeatureSpace
from tests.models.knn.reference import answer, fit, fit_plain
from tests.models.tables import rows_for, training_of

METRICS = ["euclidean", "manhattan", "cosine"]


def few_directions(random, rows, width):
    spread = random.normal(size=(rows, 8)) @ random.normal(size=(8, width))
    return spread + random.normal(size=(rows, width)) / 10


def far_apart_clumps(random, rows, width):
    return random.integers(0, 2, (rows, 1)) * 1e9 + random.normal(size=(rows, width)) / 1000


def with_missing(random, rows, width):
    return np.where(random.random((rows, width)) < 0.1, np.nan, random.normal(size=(rows, width)))


def with_outliers(random, rows, width):
    return random.normal(size=(rows, width)) * 10.0 ** random.choice([0, 0, 0, 6, 13], (rows, 1))


KINDS = {
    "noise": lambda random, *shape: random.normal(size=shape),
    "grid": lambda random, *shape: random.integers(-1, 2, shape).astype(float),
    "bits": lambda random, *shape: (random.random(shape) < 0.1).astype(float),
    "offset": lambda random, *shape: 1e12 + random.integers(0, 50, shape),
    "tiny": lambda random, *shape: random.normal(size=shape) * 1e-25,
    "huge": lambda random, *shape: random.normal(size=shape) * 1e25,
    "few directions": few_directions,
    "clumps": far_apart_clumps,
    "NaNs": with_missing,
    "outliers": with_outliers,
}


def assert_matches_reference(model, training, queries):
    """One row first, which is answered without an index; then a batch, which builds one."""
    single = model.predict(queries.take(np.array([0])))
    batch = model.predict(queries)
    np.testing.assert_array_equal(single.scores[0], batch.scores[0])
    assert not len(model.predict(queries.take(np.arange(0))).labels)
    for query in range(queries.size):
        label, probabilities = answer(model, training, queries, query)
        np.testing.assert_allclose(batch.scores[query], probabilities, atol=1e-9)
        assert batch.labels[query] == label


def random_params(random):
    return {
        "k": int(random.choice([1, 2, 5, 40])),
        "weights": str(random.choice(["uniform", "distance"])),
        "class_weights": str(random.choice(["none", "balanced"])),
    }


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [1, 3, 30, 70])
@pytest.mark.parametrize("kind", KINDS)
def test_numbers(kind, width, metric):
    random = np.random.default_rng([width, len(kind), len(metric)])
    row_count = int(random.choice([40, 65, 1025, 2500]))
    numbers = KINDS[kind](random, row_count + 16, width)
    training = training_of(numbers[:row_count], random.integers(0, 4, row_count))
    scale = str(random.choice(["none", "none", "minmax", "standard"]))
    model = fit_plain(training, metric=metric, scale=scale, **random_params(random))
    assert_matches_reference(model, training, rows_for(model, numbers[-20:]))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("numbers", "categories"), [(0, 1), (0, 9), (2, 3), (70, 3)])
def test_numbers_with_categories(numbers, categories, metric):
    table, target = sample_table(1500, numbers=numbers, categories=categories, texts=0)
    training, queries, _ = Training.of(table, target).fold(np.arange(30, 1500), np.arange(30))
    params = random_params(np.random.default_rng([numbers, categories, len(metric)]))
    model = fit_plain(training, metric=metric, scale="standard", **params)
    assert_matches_reference(model, training, queries)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("with_numbers", [False, True])
def test_texts(with_numbers, metric):
    random = np.random.default_rng(len(metric))
    words = [first + second for first in "bcdfgh" for second in ("an", "or", "ut", "ix")]
    columns = {
        name: [" ".join(random.choice(words, 12)) for _ in range(200)] for name in ("title", "body")
    }
    columns["title"][3] = columns["title"][50] = None
    if with_numbers:
        columns |= {"x": random.random(200), "colour": random.choice(["red", "blue"], 200).tolist()}
    whole = training_of(columns, random.integers(0, 3, 200), {"title": "text", "body": "text"})
    training, queries, _ = whole.fold(np.arange(20, 200), np.arange(20))
    model = fit_plain(training, metric=metric, k=5, weights="distance")
    assert_matches_reference(model, training, queries)


@pytest.mark.parametrize(
    ("kind", "width", "module", "kernel"),
    [
        ("noise", 3, kd_tree, "_walk"),
        ("noise", 70, dot_products, "_filter"),
        ("few directions", 200, dot_products, "_filter"),
        ("bits", 70, hamming, "_compare"),
        ("huge", 3, brute_force, "_scan"),
    ],
)
def test_each_search_is_reached_and_exact(kind, width, module, kernel, monkeypatch):
    calls, original = [], getattr(module, kernel)
    monkeypatch.setattr(module, kernel, lambda *given: calls.append(1) or original(*given))
    random = np.random.default_rng(0)
    numbers = KINDS[kind](random, 40_020 if width == 3 else 3020, width)
    training = training_of(numbers[20:], random.integers(0, 3, len(numbers) - 20))
    model = fit_plain(training, k=7)
    assert_matches_reference(model, training, rows_for(model, numbers[:20]))
    assert calls


@pytest.mark.parametrize("kind", ["bits", "few directions"])
@pytest.mark.parametrize("odd_value", [0.5, np.nan, 1e7, 1e30])
def test_queries_unlike_the_training_rows(kind, odd_value):
    random = np.random.default_rng(1)
    numbers = KINDS[kind](random, 520, 70)
    numbers[:10, 0] = odd_value
    training = training_of(numbers[20:], random.integers(0, 3, 500))
    model = fit_plain(training, k=3)
    assert_matches_reference(model, training, rows_for(model, numbers[:20]))


def test_thousands_of_distinct_rows_may_tie():
    labels = ["yes"] * 3500 + ["no"] * 1500
    model = fit_plain(training_of({"code": [f"c{row}" for row in range(5000)]}, labels), k=3)
    scores = model.predict(rows_for(model, {"code": ["unseen", "c0"] * 10})).scores
    np.testing.assert_allclose(scores[::2], [[0.3, 0.7]] * 10)
    np.testing.assert_allclose(scores[1::2, 0], 2 / 3 * 1500 / 4999)


def test_a_large_batch_keeps_its_order():
    numbers = np.random.default_rng(3).normal(size=(3000, 2))
    model = fit_plain(training_of(numbers, np.arange(3000) % 7), k=1)
    predicted = model.predict(rows_for(model, numbers)).labels
    np.testing.assert_array_equal(predicted, np.arange(3000) % 7)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", METRICS)
def test_agrees_with_scikit_learn(metric, weights):
    random = np.random.default_rng(2)
    numbers, labels = random.normal(size=(600, 6)), random.integers(0, 3, 500)
    model = fit_plain(training_of(numbers[:500], labels), k=6, metric=metric, weights=weights)
    peer = KNeighborsClassifier(6, metric=metric, weights=weights).fit(numbers[:500], labels)
    ours = model.predict(rows_for(model, numbers[500:])).scores
    np.testing.assert_allclose(ours, peer.predict_proba(numbers[500:]), atol=1e-9)


@pytest.mark.parametrize("scale", ["minmax", "standard", "log"])
def test_row_order_changes_nothing(scale):
    training = Training.of(*sample_table(600, numbers=3, categories=2))
    shuffled, queries, _ = training.fold(np.random.default_rng(0).permutation(600), np.arange(600))
    params = {"k": 6, "weights": "distance", "scale": scale, "feature_weights": "decorrelated"}
    first, second = (fit(rows, **params).predict(queries) for rows in (training, shuffled))
    np.testing.assert_equal(first, second)


def test_duplicates_are_all_found_across_hash_partitions():
    random = np.random.default_rng(4)
    numbers, labels = random.integers(0, 200, (150_000, 2)), random.integers(0, 2, 150_000)
    training = training_of(numbers.astype(float), labels)
    metric = FeatureSpace.read(fit_plain(training, k=1).fitted, training.encoding).metric
    duplicates = find_duplicates(metric, training.rows, training.labels)
    _, firsts, kinds, counts = np.unique((numbers @ [400, 2]) + labels, True, True, True)
    np.testing.assert_array_equal(duplicates.firsts, firsts[kinds])
    np.testing.assert_array_equal(duplicates.counts[firsts], counts)
    assert duplicates.counts.sum() == len(labels)
    assert list(duplicates.of(0)) == np.flatnonzero(kinds == kinds[0]).tolist()
