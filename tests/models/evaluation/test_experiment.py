import numpy as np
import orjson
import pytest
from pydantic import TypeAdapter
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from models.core.contract import Algorithm, Training
from models.core.data.table import Categorical
from models.core.problems import Problem
from models.core.samples import sample_training
from models.core.splits import stratified_folds
from models.evaluation.evaluate import evaluate
from models.evaluation.experiment import Experiment
from models.evaluation.result import Evaluation, LeaderboardEntry
from models.evaluation.spec import Plan, candidates
from models.evaluation.trial import Trial
from tests.algorithms import CLASSIFIERS
from tests.models.evaluation.experiments import (
    NEAREST,
    blobs,
    codes,
    defaults,
    outcome_of,
)
from tests.models.tables import table_of, training_of

PLAIN_KNN = {"weights": "uniform", "feature_weights": "none", "scale": "none"}


def knn_grid(*ks):
    return candidates("knn", PLAIN_KNN, {"k": ks})


@pytest.fixture
def fitted_on(monkeypatch):
    """The training of every fit that is made."""
    trainings, fit = [], Algorithm.fit

    def recording_fit(algorithm, training, *rest):
        trainings.append(training)
        return fit(algorithm, training, *rest)

    monkeypatch.setattr(Algorithm, "fit", recording_fit)
    return trainings


def test_cross_validation_agrees_with_scikit_learn():
    points, labels = blobs(200, gap=1)
    folds = PredefinedSplit(stratified_folds(labels, 5, seed=3))
    expected = confusion_matrix(
        labels, cross_val_predict(KNeighborsClassifier(3), points, labels, cv=folds)
    )
    evaluation = outcome_of(knn_grid(3), points, labels, seed=3).evaluation
    assert (evaluation["method"], evaluation["folds"]) == ("cross_validation", 5)
    assert evaluation["confusion_matrix"]["counts"] == expected.tolist()


@pytest.mark.parametrize(
    ("evaluation", "sizes"),
    [({}, [80] * 5 + [100]), ({"test_share": 0.3}, [70, 100]), ({"method": "none"}, [80, 100])],
)
def test_the_kept_model_learns_from_all_the_rows(fitted_on, evaluation, sizes):
    outcome = outcome_of(NEAREST, *blobs(100), evaluation=evaluation)
    assert [training.rows.size for training in fitted_on] == sizes
    assert (outcome.evaluation is None) == (evaluation == {"method": "none"})
    assert outcome.leaderboard is None


def test_a_fold_knows_nothing_of_its_held_out_rows(fitted_on):
    columns = {
        "x": [1e9, *range(19)],
        "colour": ["mauve"] + ["red"] * 19,
        "note": ["zebra"] + ["cat"] * 19,
    }
    outcome_of(NEAREST, columns, list("ab") * 10, types={"note": "text"})
    known = [
        (
            training.rows.numbers.max() == 1e9,
            "mauve" in training.encoding.levels[0],
            "zebra" in training.encoding.vocabularies[0].words,
        )
        for training in fitted_on
    ]
    assert sorted(known) == [(False,) * 3] + [(True,) * 3] * 5


@pytest.mark.parametrize("names", [*([name] for name in CLASSIFIERS), CLASSIFIERS])
def test_shuffled_labels_score_at_chance(names):
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.normal(size=300) for i in range(40)}
    columns["code"] = [f"c{code}" for code in random.integers(0, 100, 300)]
    outcome = outcome_of(defaults(*names), columns, random.permutation(300) % 2)
    assert outcome.evaluation["accuracy"] == pytest.approx(0.5, abs=0.08)
    assert "no_better_than_baseline" in codes(outcome.warnings)


def test_the_score_of_a_search_is_not_the_winners_lucky_one():
    outcomes = [outcome_of(knn_grid(*range(1, 16, 2)), *blobs(60, 0, seed)) for seed in range(8)]
    reported = np.mean([outcome.evaluation["accuracy"] for outcome in outcomes])
    ranked_by = np.mean([outcome.leaderboard[0]["score"] for outcome in outcomes])
    assert reported == pytest.approx(0.5, abs=0.04)
    assert ranked_by > reported + 0.03


def test_the_test_dataset_has_no_say_in_the_choice():
    points, labels = blobs(200, gap=1)
    test = table_of(points), Categorical.of(labels.tolist())
    outcome = outcome_of(knn_grid(1, 25), points, labels, test=test, evaluation={"dataset": "d"})
    assert outcome.model.fitted.params["k"] == 25
    assert (outcome.evaluation["method"], outcome.evaluation["dataset"]) == ("dataset", "d")
    assert outcome.evaluation["accuracy"] < 1


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "roc_auc"])
@pytest.mark.parametrize("method", ["cross_validation", "holdout", "none"])
def test_a_search_keeps_the_best_by_its_metric(metric, method):
    outcome = outcome_of(
        knn_grid(1, 25), *blobs(300, 1), metric=metric, evaluation={"method": method}
    )
    best, worst = outcome.leaderboard
    assert best["params"]["k"] == outcome.model.fitted.params["k"] == 25
    assert best["metric"] == metric
    assert (best["score"] < worst["score"]) == (metric == "log_loss")


def test_trials_run_apart_and_in_any_order_give_the_same_outcome():
    def experiment():
        return Experiment(Plan(candidates=defaults(*CLASSIFIERS), seed=5), sample_training(90))

    def sent(trial):
        return Trial.from_bytes(trial.to_bytes())

    indices = range(experiment().trial_count)
    results = [sent(experiment().run_trial(index)) for index in reversed(indices)]
    shares = []
    apart, together = experiment().conclude(results[::-1]), experiment().run(shares.append)
    np.testing.assert_equal(apart[2:], together[2:])
    assert apart.algorithm.name == apart.leaderboard[0]["algorithm"]
    assert 0 <= min(shares) < max(shares) == shares[-1] == 1
    TypeAdapter(tuple[Evaluation, list[LeaderboardEntry]]).validate_json(
        orjson.dumps(apart[2:4]), extra="forbid"
    )


def test_a_candidate_that_cannot_fit_does_not_sink_a_search():
    outcome = outcome_of(knn_grid(500, 19, 3), *blobs(20))
    assert [entry["params"]["k"] for entry in outcome.leaderboard if not entry["error"]] == [3]
    assert outcome.leaderboard[-1]["score"] is None
    assert outcome.evaluation["accuracy"] > 0.8
    assert "candidates_unscored" in codes(outcome.warnings)


def test_with_no_candidate_scored_the_first_that_fits_is_kept():
    outcome = outcome_of(knn_grid(500, 19), *blobs(20))
    assert outcome.model.fitted.params["k"] == outcome.leaderboard[0]["params"]["k"] == 19


@pytest.mark.parametrize(("rows", "k"), [(4, 3), (20, 19)])
def test_an_evaluation_that_cannot_run_is_skipped_unless_asked_for(rows, k):
    outcome = outcome_of(knn_grid(k), *blobs(rows))
    assert outcome.evaluation is None
    assert "evaluation_skipped" in codes(outcome.warnings)
    with pytest.raises(Problem) as raised:
        outcome_of(knn_grid(k), *blobs(rows), evaluation={"method": "cross_validation"})
    assert raised.value.code == "invalid_evaluation"


@pytest.mark.parametrize("rows", [2, 3, 9, 10])
def test_the_classifiers_are_compared_on_the_tiniest_tables(rows):
    assert len(outcome_of(defaults(*CLASSIFIERS), *blobs(rows)).leaderboard) == len(CLASSIFIERS)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_class_of_one_row_is_warned_of_and_known(name):
    labels = ["a"] * 10 + ["b"] * 10 + ["c"]
    outcome = outcome_of(defaults(name), {"x": range(21)}, labels, evaluation={"folds": 5})
    assert outcome.model.classes == ["a", "b", "c"]
    assert outcome.evaluation["per_class"][2]["recall"] == 0
    assert "'c'" in next(w["message"] for w in outcome.warnings if w["code"] == "rare_class")


def test_the_comparison_does_not_end_in_ignoring_a_rare_class():
    labels = (np.arange(2000) % 50 == 0).astype(int)
    points = np.random.default_rng(0).normal(labels[:, None] * 1.3, 1, (2000, 3))
    outcome = outcome_of(defaults(*CLASSIFIERS), points, labels)
    assert outcome.leaderboard[0]["metric"] == "log_loss"
    assert outcome.evaluation["per_class"][1]["recall"] > 0.1


@pytest.mark.parametrize("tried", [NEAREST, knn_grid(1, 3)])
@pytest.mark.parametrize("split", ["group_by", "time_by"])
def test_grouped_rows_do_not_vouch_for_each_other(tried, split):
    random, people = np.random.default_rng(0), np.arange(1000) // 5
    points = random.normal(size=(200, 3))[people] + random.normal(0, 1e-3, (1000, 3))
    labels = random.integers(0, 2, 200)[people]
    assert outcome_of(tried, points, labels).evaluation["accuracy"] > 0.95
    evaluation = outcome_of(tried, points, labels, key=people, evaluation={split: "p"}).evaluation
    assert evaluation["accuracy"] < 0.7
    assert evaluation[split] == "p"


def test_clusters_are_scored_on_their_own_rows_and_searched_by_silhouette():
    outcome = outcome_of(candidates("kmeans", {}, {"k": [500, 5, 2]}), blobs(100, gap=8)[0])
    assert [entry["params"]["k"] for entry in outcome.leaderboard] == [2, 5, 500]
    assert outcome.evaluation["silhouette"] == outcome.leaderboard[0]["score"]
    assert outcome.evaluation["method"] == "training"
    TypeAdapter(Evaluation).validate_json(orjson.dumps(outcome.evaluation), extra="forbid")


@pytest.mark.parametrize(
    ("rows", "evaluation", "fits"),
    [(300, {}, 1), (10_500, {}, 1), (300, {"method": "none"}, 1), (300, {"folds": 3}, 4)],
)
def test_a_fit_that_validates_itself_serves_the_default_folds(rows, evaluation, fits, monkeypatch):
    sizes = []
    fit = Algorithm.fit
    monkeypatch.setattr(
        Algorithm, "fit", lambda self, *given: sizes.append(given[0].rows.size) or fit(self, *given)
    )
    plan = Plan(candidates=candidates("boosted-trees", {"leaves": 4}), evaluation=evaluation)
    outcome = Experiment(plan, sample_training(rows, texts=0)).run()
    assert len(sizes) == fits
    assert sizes[-1] == rows
    assert sum(outcome.importance) == pytest.approx(1)


def test_a_fits_own_folds_do_not_flatter_noise():
    random = np.random.default_rng(0)
    columns = {"x": random.random(600), "code": [f"c{n}" for n in random.integers(200, size=600)]}
    training = training_of(columns, random.integers(2, size=600))
    evaluation = Experiment(Plan(candidates=defaults("boosted-trees")), training).run().evaluation
    assert evaluation["log_loss"] > np.log(2) - 0.01


def test_only_a_candidate_that_is_clearly_behind_skips_the_later_folds():
    # A checkerboard defeats naive Bayes, and suits kNN about as well as boosting.
    cells = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    training = training_of(cells, cells[:, 0] * cells[:, 1] > 0)
    plan = Plan(candidates=defaults("naive-bayes", "knn", "boosted-trees"), calibrate=True)
    board = Experiment(plan, training).run().leaderboard
    assert not board[0]["dropped"]
    assert (board[-1]["algorithm"], board[-1]["dropped"]) == ("naive-bayes", True)
    assert board[-1]["score"] == pytest.approx(np.log(2), abs=0.05)

    # Close neighbours in many dimensions suit kNN better, so it must meet every fold.
    random = np.random.default_rng(0)
    centres, chosen = random.normal(size=(150, 20)), random.integers(150, size=800)
    training = training_of(centres[chosen] + random.normal(0, 0.4, (800, 20)), chosen % 2)
    outcome = Experiment(plan, training).run()
    assert (outcome.algorithm.name, outcome.evaluation["rows"]) == ("knn", 800)


def test_a_model_that_validates_itself_meets_unseen_categories_as_missing_ones():
    """Each of the rare makes occurs once, so a new row's is unseen. Cheap cars have no make."""

    def cars(first):
        makes = [*(f"rare {first + n}" for n in range(100)), *[None] * 100, *["a", "b"] * 200]
        prices = np.repeat([100.0, 0.0, 50.0], [100, 100, 400])
        return table_of({"make": makes}), prices + np.random.default_rng(first).normal(size=600)

    plan = Plan(candidates=defaults("boosted-trees"), task="regression")
    outcome = Experiment(plan, Training.of(*cars(0))).run()
    tested = evaluate(outcome.model, *cars(100), 0)[0]
    assert outcome.evaluation["rmse"] == pytest.approx(tested["rmse"], rel=0.1)
