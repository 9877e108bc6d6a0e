import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from benchmarks.tables import TABLES, our_training
from models.core.data.hashing import row_hashes
from models.core.data.table import Categorical
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Plan, candidates
from models.tasks.leaks import leaking_features
from tests.algorithms import CLASSIFIERS
from tests.models.evaluation.experiments import (
    NEAREST,
    blobs,
    codes,
    defaults,
    outcome_of,
)
from tests.models.tables import table_of, training_of
from tests.shared_data import shared_file

LABELS = (np.arange(3000) % 50 == 0).astype(int)
NOISE = np.random.default_rng(0).random(3000)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_iris_raises_no_warning(name):
    assert outcome_of(defaults(name), *load_iris(return_X_y=True)).warnings == []


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize(
    "features",
    [
        "Pclass Sex",
        "Pclass Sex SibSp Parch Fare Embarked",
        "Pclass Sex Age SibSp Parch Fare Embarked",
        "Pclass Sex Age SibSp Parch Ticket Fare Cabin Embarked",
    ],
)
def test_titanic_raises_no_warning(name, features):
    frame = pd.read_csv(shared_file("titanic/train.csv"))
    training = our_training(frame[features.split()], frame["Survived"])
    assert Experiment(Plan(candidates=defaults(name)), training).run().warnings == []


@pytest.mark.parametrize("table", ["vote", "mushroom"])
def test_typical_rows_and_strong_features_raise_no_warning(table):
    shared_file(".")
    training = our_training(*TABLES[table]()[:2])
    assert Experiment(Plan(candidates=defaults("naive-bayes")), training).run().warnings == []


@pytest.mark.parametrize(
    "leak",
    [
        LABELS + NOISE,
        np.where(LABELS, NOISE, np.nan),
        [f"code {int(noise * 8) * 2 + label}" for label, noise in zip(LABELS, NOISE, strict=True)],
    ],
    ids=["threshold", "gap", "category"],
)
def test_a_feature_that_gives_a_rare_class_away_is_named(leak):
    columns = {"noise": NOISE, "id": [f"n{row}" for row in range(3000)], "flat": [1] * 3000}
    [warning] = leaking_features(training_of({**columns, "refund": leak}, LABELS), 0)
    assert "alone: 'refund'." in warning["message"]


def test_a_leak_is_warned_of_with_the_outcome():
    assert "target_leak" in codes(outcome_of(NEAREST, *blobs(60, gap=20)).warnings)


@pytest.mark.parametrize("copies", [60, 300, 3000])
def test_duplicates_that_inflate_the_score_are_warned_of(copies):
    points, labels = blobs(300, gap=0.3)
    rows = np.arange(300 + copies) % 300
    assert "duplicate_rows" in codes(outcome_of(NEAREST, points[rows], labels[rows]).warnings)
    grouped = outcome_of(
        NEAREST, points[rows], labels[rows], key=rows, evaluation={"group_by": "g"}
    )
    assert "duplicate_rows" not in codes(grouped.warnings)


def test_testing_on_the_training_rows_is_warned_of():
    points, labels = blobs(100)
    test = table_of(points), Categorical.of(labels.tolist())
    assert "duplicate_rows" in codes(outcome_of(NEAREST, points, labels, test=test).warnings)


def test_row_hashes_tell_rows_apart():
    bits = (np.arange(2**15)[:, None] >> np.arange(15)) & 1
    assert len(set(row_hashes(training_of(bits).rows))) == 2**15
    texts = {"note": ["red fox", "red", "red red fox", "", "red fox"]}
    hashes = row_hashes(training_of(texts, types={"note": "text"}).rows)
    assert len(set(hashes)) == 4
    assert hashes[0] == hashes[4]


def test_a_class_that_is_never_predicted_is_warned_of():
    outcome = outcome_of(
        candidates("knn", {"k": 200, "weights": "uniform"}), {"x": NOISE}, LABELS, metric="accuracy"
    )
    assert codes(outcome.warnings) == {"class_never_predicted", "no_better_than_baseline"}


def test_giving_up_accuracy_to_find_a_rare_class_is_no_fault():
    balanced = candidates("naive-bayes", {"class_weights": "balanced"})
    outcome = outcome_of(balanced, {"x": NOISE + LABELS * 0.6}, LABELS)
    assert outcome.evaluation["accuracy"] < outcome.evaluation["baseline"]["accuracy"]
    assert outcome.warnings == []
