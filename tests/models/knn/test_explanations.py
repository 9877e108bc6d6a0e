"""Explanations, and what a model shows of itself."""

import numpy as np
import pytest

from models.core.calibration import ClassCalibration
from models.core.disclosure import FULL_DISCLOSURE, Disclosure
from models.core.samples import sample_training
from models.knn.explanation import MAX_TIES_SHOWN
from tests.models.knn.reference import fit, fit_plain
from tests.models.tables import rows_for, training_of


def explain(model, columns, disclosure=FULL_DISCLOSURE):
    return model.explain(rows_for(model, columns), disclosure)[1]


def test_neighbours_come_in_the_users_terms():
    columns = {"note": ["far", "red apple", None], "x": [90, 3, None], "shop": ["a", "b", None]}
    model = fit_plain(training_of(columns, [1, 2, 1], {"note": "text"}), k=2)
    [reason] = explain(model, {"note": ["apple red"], "x": [0], "shop": ["b"]})
    first, second = reason["neighbours"]
    first["values"]["note"].sort()
    values = {"note": ["apple", "red"], "x": 3, "shop": "b"}
    assert first == {"row": 1, "label": 2, "distance": 3, "vote": 0.5, "values": values}
    assert second["values"] == {"note": [], "x": None, "shop": None}
    assert second["distance"] == pytest.approx((46.5**2 + 2) ** 0.5)


@pytest.mark.parametrize("weights", ["uniform", "distance", "squared_distance"])
def test_the_neighbours_votes_add_up_to_the_probabilities(weights):
    training, queries, _ = sample_training(131).fold(np.arange(100), np.arange(90, 131))
    model = fit(training, k=7, weights=weights, class_weights="balanced")
    predictions, reasons = model.explain(queries)
    for scores, reason in zip(predictions.scores, reasons, strict=True):
        labels = [training.labels[neighbour["row"]] for neighbour in reason["neighbours"]]
        votes = [neighbour["vote"] for neighbour in reason["neighbours"]]
        np.testing.assert_allclose(np.bincount(labels, votes, 3), scores, atol=1e-12)
        assert reason["votes"][0]["vote"] == scores.max()


def test_calibrated_votes_are_shared_among_their_classes_neighbours():
    calibration = ClassCalibration(scale=0.7, smoothing=[0.02] * 3, offsets=[0.5, 0, -1])
    training, queries, _ = sample_training(131).fold(np.arange(100), np.arange(100, 131))
    model = fit(training, k=7, weights="distance").with_calibration(calibration)
    predictions, reasons = model.explain(queries, FULL_DISCLOSURE)
    for scores, reason in zip(predictions.scores, reasons, strict=True):
        for vote in reason["votes"]:
            parts = [n["vote"] for n in reason["neighbours"] if n["label"] == vote["label"]]
            assert vote["vote"] == scores[model.classes.index(vote["label"])]
            assert sum(parts) == pytest.approx(vote["vote"])


def test_masses_of_ties_are_counted_but_not_all_listed():
    model = fit_plain(training_of({"x": [0, 0, 1] * 5000}, list("abc") * 5000), k=3)
    [alone] = explain(model, {"x": [0]})
    assert explain(model, {"x": [0] * 20}) == [alone] * 20
    assert alone["votes"] == [{"label": label, "rows": 5000, "vote": 0.5} for label in "ab"]
    assert len(alone["neighbours"]) == 3 + MAX_TIES_SHOWN
    assert [neighbour["row"] for neighbour in alone["neighbours"][:4]] == [0, 1, 3, 4]


def test_training_rows_can_be_kept_private():
    model = fit_plain(training_of({"x": [0, 1, 9]}, list("aab")), k=2)
    votes = [{"label": "a", "rows": 2, "vote": 1}]
    assert explain(model, {"x": [0]}, Disclosure(shows_rows=False)) == [{"k": 2, "votes": votes}]


def test_structure_and_importance():
    training = training_of(
        {"shop": list("ppqq"), "x": [0, 0, 20, 20], "flat": [1] * 4}, list("aabb")
    )
    model = fit_plain(training, k=1, scale="minmax")
    assert model.structure()["features"][:2] == [
        {"name": "shop", "weight": 1},
        {"name": "x", "weight": 1, "unit": 20, "missing_counts_as": 10},
    ]
    np.testing.assert_allclose(model.importance(), [0.5, 0.5, 0])
