import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from benchmarks.tables import TABLES, our_training
from models.core.contract import Predictions, Training
from models.core.data.hashing import row_hashes
from models.core.data.table import Categorical
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Plan, candidates
from models.tasks import task_named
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


def numbers_to_predict(count):
    random = np.random.default_rng(0)
    points = random.normal(size=(count, 3))
    return points, points.sum(1) + random.standard_t(3, count)


def regression_of(columns, values, types=None, test=None):
    training = Training.of(table_of(columns, types), values)
    return Experiment(Plan(candidates=NEAREST, task="regression"), training, test).run()


@pytest.mark.parametrize("copies", [0, 60, 300, 3000])
def test_a_regression_is_warned_of_duplicates_too(copies):
    points, values = numbers_to_predict(300)
    rows = np.arange(300 + copies) % 300
    warnings = regression_of(points[rows], values[rows]).warnings
    found = [each["message"] for each in warnings if each["code"] == "duplicate_rows"]
    assert len(found) == bool(copies)
    assert copies != 60 or "rows, the RMSE is 2." in found[0]


def test_testing_a_regression_on_its_training_rows_is_warned_of():
    points, values = numbers_to_predict(100)
    outcome = regression_of(points, values, test=(table_of(points), values))
    assert "duplicate_rows" in codes(outcome.warnings)


def test_rows_of_the_same_day_are_no_duplicates():
    days = np.arange(3650) // 10
    sales = days % 7 + np.random.default_rng(0).normal(size=3650)
    outcome = regression_of({"day": days * 86_400.0}, sales, {"day": "date"})
    assert outcome.model.encoding.date_parts
    assert "duplicate_rows" not in codes(outcome.warnings)


@pytest.mark.parametrize("has_skill", [True, False])
def test_a_long_tailed_target_is_judged_rightly_against_the_baseline(has_skill):
    random, warned = np.random.default_rng(0), 0
    for _ in range(100):
        sizes = random.lognormal(0, 2, 300)
        truth = sizes * random.lognormal(0, 0.2, 300)
        values = sizes if has_skill else random.lognormal(1.5, 0.3, 300)
        answers = Predictions(np.zeros(300, np.int32), np.tile(values[:, None], 3))
        warned += len(task_named("regression").evaluate_answers((), truth, answers, "auto")[1])
    assert warned == 0 if has_skill else warned >= 95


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
