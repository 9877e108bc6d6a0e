"""Cases whose answers are known."""

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks import tables
from models.core.problems import Problem
from models.knn.params import KnnParams
from tests.models.knn.reference import fit_plain
from tests.models.tables import labels_for, rows_for, training_of
from tests.shared_data import shared_file


def probabilities(model, columns):
    scores = model.predict(rows_for(model, columns)).scores[0]
    return dict(zip(model.classes, scores, strict=True))


def test_the_textbook_example():
    model = fit_plain(training_of({"x": [1, 1, 0, 0], "y": [1.1, 1, 0, 0.1]}, list("AABB")), k=3)
    assert probabilities(model, {"x": [0], "y": [0]}) == pytest.approx({"A": 1 / 3, "B": 2 / 3})


@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
def test_a_tied_vote_goes_to_the_nearest_row(labels):
    assert labels_for(fit_plain(training_of({"x": [0, 3]}, labels), k=2), {"x": [1]}) == labels[:1]


@pytest.mark.parametrize(("labels", "winner"), [("abbb", "b"), ("baaa", "a"), ("baba", "a")])
def test_then_to_the_commoner_class_then_the_first(labels, winner):
    model = fit_plain(training_of({"x": [-1, 1, 50, 60]}, list(labels)), k=2)
    assert labels_for(model, {"x": [0]}) == [winner]


@pytest.mark.parametrize("seed", range(3))
def test_rows_tied_at_the_last_distance_share_its_votes(seed):
    labels = np.random.default_rng(seed).permutation(["no"] * 3 + ["yes"] * 7)
    model = fit_plain(training_of({"x": [0] * 10}, labels), k=3)
    assert probabilities(model, {"x": [0]}) == pytest.approx({"no": 0.3, "yes": 0.7})


@pytest.mark.parametrize(
    ("weights", "share"), [("uniform", 1 / 2), ("distance", 3 / 4), ("squared_distance", 9 / 10)]
)
def test_nearer_rows_can_count_for_more(weights, share):
    model = fit_plain(training_of({"x": [1, 3]}, ["near", "far"]), k=2, weights=weights)
    assert probabilities(model, {"x": [0]})["near"] == pytest.approx(share)


def test_a_missing_number_counts_as_the_mean():
    model = fit_plain(training_of({"x": [0, 4, 11, None]}, list("abcd")), k=1)
    assert labels_for(model, {"x": [None, 4.9, 4.4]}) == ["d", "d", "b"]


def test_k_may_not_exceed_the_rows():
    with pytest.raises(Problem, match="k is 9 but there are 2 rows; use 2 or fewer"):
        fit_plain(training_of({"x": [0, 1]}, ["a", "b"]), k=9)


@pytest.mark.parametrize("k", [0, 2.5, True, "3"])
def test_k_is_a_positive_whole_number(k):
    with pytest.raises(ValidationError):
        KnnParams(k=k)


def errors(split, **params):
    model = fit_plain(tables.our_training(split.train, split.train_labels), **params)
    predicted = model.predict(model.encoding.encode(tables.our_table(split.test))[0]).labels
    return np.count_nonzero(np.array(model.classes)[predicted] != split.test_labels)


def test_dating():
    cells = np.loadtxt(shared_file("mlia/datingTestSet.txt"), str)
    numbers, labels = cells[:, :3].astype(float), cells[:, 3]
    split = tables.Split(numbers[100:], labels[100:], numbers[:100], labels[:100])
    assert errors(split, k=3, scale="minmax") == 5


def test_handwriting():
    shared_file("mlia/digits.zip")
    assert errors(tables.digits(), k=3) == 10
