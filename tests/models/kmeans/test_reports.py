"""What a model reports: explanations, centres, importance, the map and its assessment."""

import json
from dataclasses import replace

import numpy as np
import orjson
import pytest
from pydantic import TypeAdapter
from sklearn.metrics import silhouette_score

from models.core.assessment import Assessment
from models.core.disclosure import Disclosure
from models.core.problems import Problem
from models.core.samples import sample_training
from models.kmeans import ALGORITHM
from tests.models.kmeans.fitting import blobs, centres_of, fit, squares_between
from tests.models.tables import rows_for

PETS = {
    "note": ["purrs softly", "purrs often", "barks often", "barks loudly"],
    "kind": ["cat", "cat", "dog", "dog"],
    "weight": [3, 5, 20, 24],
    "legs": [4, 4, 4, 4],
    "chip": [None] * 4,
}


@pytest.fixture
def pets():
    start = [[column[row] for column in PETS.values()] for row in (0, 2)]
    return fit(PETS, {"note": "text"}, init=start)


def test_an_explanation_worked_by_hand():
    columns = {"x": [0, 2, 10, 12], "y": [0, 0, 1, 1]}
    model, _ = fit(columns, init=[[1, 0], [11, 1]], scale="none")
    _, (reason,) = model.explain(rows_for(model, {"x": [4], "y": [4]}))
    assert reason == {
        "distances": [{"cluster": 0, "distance": 5}, {"cluster": 1, "distance": 58**0.5}],
        "runner_up": 1,
        "features": [
            {"feature": "x", "value": 4, "centre": 1, "squared_distance": 9, "advantage": 40},
            {"feature": "y", "value": 4, "centre": 0, "squared_distance": 16, "advantage": -7},
        ],
        "other_advantage": 0,
    }


def test_advantages_add_up_to_the_margin():
    training = sample_training(90, task="clustering", numbers=8, categories=3, texts=2)
    model = ALGORITHM.fit(training, ALGORITHM.params(k=4))
    (labels, distances), reasons = model.explain(training.rows)
    for label, (distance,), reason in zip(labels, distances, reasons, strict=True):
        own, rival = reason["distances"][:2]
        assert own == {"cluster": label, "distance": pytest.approx(distance)}
        total = sum(part["advantage"] for part in reason["features"]) + reason["other_advantage"]
        assert total == pytest.approx(rival["distance"] ** 2 - own["distance"] ** 2)


def test_a_text_is_explained_by_its_words(pets):
    model, rows = pets
    reason = model.explain(rows)[1][1]
    assert {part["feature"]: part["value"] for part in reason["features"]}["note"] == "purrs"


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize("small", [[777], [777] * 2, [777] * 40, [775, 777, 779]])
def test_a_small_cluster_is_not_given_away(small, is_format_1):
    model, _ = fit(
        {"x": [*range(10), *range(20, 30), *small]}, init=[[1], [21], [777]], scale="none"
    )
    if is_format_1:
        arrays = {k: v for k, v in model.fitted.arrays.items() if k != "distinct_rows"}
        model = type(model)(model.encoding, (), replace(model.fitted, arrays=arrays))
    rows = rows_for(model, {"x": [0, 300, 700]})
    far, next_to, inside = model.explain(rows, Disclosure(shows_rows=False))[1]
    assert [entry["cluster"] for entry in far["distances"]] == [0, 1]
    assert far["features"]
    assert [entry["cluster"] for entry in next_to["distances"]] == [1, 0]
    assert (inside["features"], inside["other_advantage"]) == ([], None)


def test_centres_are_in_the_users_terms(pets):
    cats = pets[0].structure()["centroids"][0]
    assert list(cats) == list(PETS)
    assert cats == {
        "note": "purrs softly often",
        "kind": "cat",
        "weight": 4,
        "legs": 4,
        "chip": None,
    }


def test_a_centre_shows_the_words_that_set_it_apart_and_not_those_that_all_texts_hold():
    common, topics = "the of and are to in is it " * 3, ["cat", "ship", "tax"]
    notes = [f"{common} {topic}{row % 10}" for topic in topics for row in range(30)]
    start = [[" ".join(f"{topic}{n}" for n in range(10))] for topic in topics]
    model, _ = fit({"note": notes}, {"note": "text"}, init=start)
    for topic, centre in zip(topics, model.structure()["centroids"], strict=True):
        assert [word[:-1] for word in centre["note"].split()] == [topic] * 8


@pytest.mark.parametrize("k", [1, 2])
def test_where_the_texts_do_not_differ_a_centre_shows_the_heaviest_words(k):
    model, _ = fit({"note": ["elm oak oak"] * 4, "x": [0, 0, 9, 9]}, {"note": "text"}, k=k)
    assert [centre["note"] for centre in model.structure()["centroids"]] == ["oak elm"] * k


def test_a_missing_number_stands_at_the_mean():
    model, _ = fit({"x": [0, 0, 3, 9], "y": [0, 0, 0, 0]}, k=3)
    _, distances = model.predict(rows_for(model, {"x": [None], "y": [0]}))
    assert distances[0, 0] == pytest.approx(0)


def test_importance_is_the_share_of_inertia_saved():
    columns = {"c": list("aabb"), "x": [0, 2, 4, 6], "noise": [0, 1, 0, 1]}
    model, _ = fit(columns, k=2, scale="none")
    np.testing.assert_allclose(model.importance(), [2 / 18, 16 / 18, 0])
    assert not fit(columns, k=1)[0].importance().any()


def test_two_features_are_mapped_as_they_are():
    points, _ = blobs(300, 2, 3)
    model, rows = fit(points, k=3)
    drawn = model.cluster_map()
    assert drawn.axes == ("x0", "x1")
    np.testing.assert_allclose(drawn.points, points)
    np.testing.assert_allclose(drawn.centres, centres_of(model))
    np.testing.assert_array_equal(drawn.clusters, model.predict(rows).labels)


@pytest.mark.parametrize("k", [2, 3])
def test_a_projection_keeps_clusters_apart(k):
    drawn = fit(blobs(5000, 12, k)[0], k=k)[0].cluster_map()
    assert drawn.points.shape == (2000, 2)
    assert drawn.points.std(0).min() > 0.01
    nearest = squares_between(drawn.points, drawn.centres).argmin(1)
    np.testing.assert_array_equal(nearest, drawn.clusters)


@pytest.mark.parametrize(("row_count", "within"), [(40, 1e-9), (700, 1e-9), (4000, 0.02)])
def test_the_silhouette_agrees_with_scikit_learn(row_count, within):
    points, _ = blobs(row_count, 3, 4, reach=3)
    points[0] = 30
    model, rows = fit(points, k=5, scale="none")
    expected = silhouette_score(points, model.predict(rows).labels)
    assert model.assess(rows, 0)["silhouette"] == pytest.approx(expected, abs=within)


def test_the_silhouette_of_categories_is_that_of_their_one_hot_form():
    codes = np.random.default_rng(0).integers(0, 5, (3, 200))
    columns = {f"c{i}": ["abcde"[code] for code in column] for i, column in enumerate(codes)}
    model, rows = fit(columns, k=4)
    expected = silhouette_score(np.hstack(np.eye(5)[codes]), model.predict(rows).labels)
    assert model.assess(rows, 0)["silhouette"] == pytest.approx(expected)


def test_a_profile_names_what_sets_a_cluster_apart(pets):
    model, rows = pets
    assessment = model.assess(rows, 0)
    TypeAdapter(Assessment).validate_json(orjson.dumps(assessment), extra="forbid")
    assert assessment["inertia"] == pytest.approx(model.structure()["inertia"])
    dogs = assessment["clusters"][1]
    assert (dogs["rows"], dogs["share"]) == (2, 0.5)
    assert dogs["distinctive"][:3] == [
        {"feature": "kind", "category": "dog", "cluster_value": 1, "overall_value": 0.5},
        {"feature": "note", "word": "barks", "cluster_value": 1, "overall_value": 0.5},
        {"feature": "weight", "cluster_value": 22, "overall_value": 13},
    ]


def test_rows_that_all_fall_in_one_cluster(pets):
    model, rows = pets
    assessment = model.assess(rows.take(np.array([0, 1])), 0)
    assert assessment["silhouette"] is None
    assert [(c["rows"], c["distinctive"]) for c in assessment["clusters"]] == [(2, []), (0, [])]


def test_a_model_whose_parts_disagree_is_refused(pets):
    model, _ = pets
    fitted = model.fitted
    damaged = [
        replace(fitted, params=fitted.params | {"k": 3}),
        replace(fitted, facts={"map_axes": "xy"}),
        *(
            replace(fitted, arrays={**fitted.arrays, name: wrong})
            for name, array in fitted.arrays.items()
            for wrong in (array[1:], *([array + np.inf] if array.dtype.kind == "f" else []))
        ),
    ]
    for wrong in damaged:
        with pytest.raises(Problem, match="not a usable model file"):
            type(model)(model.encoding, (), wrong)


@pytest.mark.parametrize("seed", range(60))
def test_odd_tables_give_whole_models(seed):
    random = np.random.default_rng(seed)
    pools = [
        ("number", [0, 1, 2.5, None]),
        ("number", [0.1, 0.1 + 1e-17, 1e-200, -1e100, 1e100]),
        ("number", [None]),
        ("date", [0, 1.7e9, None]),
        ("category", ["a", "b", 3, None]),
        ("category", [None]),
        ("text", ["red oak", "oak", "elm elm ash", "", None]),
        ("text", [""]),
    ]
    row_count = random.choice([1, 2, 3, 9, 80])
    drawn = {f"f{i}": pools[random.integers(len(pools))] for i in range(random.integers(1, 5))}
    columns = {
        name: [pool[pick] for pick in random.integers(len(pool), size=row_count)]
        for name, (_, pool) in drawn.items()
    }
    types = {name: kind for name, (kind, _) in drawn.items()}
    scale, init = (
        ["robust", "log", "standard", "minmax", "none"][seed % 5],
        ["k-means++", "random"][seed % 2],
    )
    model, rows = fit(columns, types, scale=scale, init=init)
    (labels, _), reasons = model.explain(rows)
    assert np.bincount(labels).tolist() == model.structure()["sizes"]
    assert [reason["distances"][0]["cluster"] for reason in reasons] == labels.tolist()
    json.dumps([reasons, model.structure(), model.assess(rows, seed)], allow_nan=False)
