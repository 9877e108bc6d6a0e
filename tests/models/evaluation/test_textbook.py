import pytest

from models.evaluation.spec import Plan, auto_candidates, candidates
from models.evaluation.textbook import with_default_calibration

PLAIN_BOOSTING = {"rounds": 300, "leaves": 31, "learning_rate": 0.1, "bags": 1}


def calibrates(tried, row_count=1000, **plan):
    return with_default_calibration(Plan(candidates=tried, **plan), row_count)[0].calibrate


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("knn", {"k": 3, "scale": "minmax", "feature_weights": "none"}),
        ("knn", {"k": 3, "weights": "uniform"}),
        ("decision-tree", {"splits": "multiway", "criterion": "gini", "pruning": "none"}),
        ("decision-tree", {"criterion": "entropy_sum"}),
        ("decision-tree", {"safeguards": False, "max_depth": 2}),
        ("naive-bayes", {"alpha": 1.0}),
        ("naive-bayes", {"text": "bernoulli", "feature_weights": "auto"}),
        ("naive-bayes", {"feature_weights": "none"}),
        ("boosted-trees", PLAIN_BOOSTING),
    ],
)
def test_a_textbook_model_is_calibrated_only_on_request(algorithm, params):
    assert calibrates(candidates(algorithm, params)) is False
    assert calibrates(candidates(algorithm, params), calibrate=True)


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("knn", {"k": 3}),
        ("knn", {"k": "auto", "weights": "uniform"}),
        ("knn", {"k": 3, "weights": "uniform", "feature_weights": "relevance"}),
        ("decision-tree", {"max_depth": 3}),
        ("decision-tree", {"pruning": "none", "safeguards": True}),
        ("naive-bayes", {"alpha": 1.0, "feature_weights": "fitted"}),
        ("boosted-trees", {"rounds": 50}),
        ("boosted-trees", PLAIN_BOOSTING | {"bags": 5}),
    ],
)
def test_other_parameters_leave_calibration_on(algorithm, params):
    assert calibrates(candidates(algorithm, params))
    assert calibrates(candidates(algorithm, params), calibrate=False) is False


def test_a_search_is_calibrated_unless_what_it_holds_fixed_is_the_textbooks():
    assert calibrates(auto_candidates({"class_weights": "balanced"}))
    assert calibrates(candidates("naive-bayes", {}, {"alpha": [0.1, 1.0]}))
    assert not calibrates(candidates("decision-tree", {"pruning": "none"}, {"max_depth": [1, 2]}))


def test_a_worked_example_of_a_few_rows_keeps_its_own_probabilities():
    assert not calibrates(candidates("knn", {"k": 3}), row_count=4)
    assert calibrates(candidates("knn", {"class_weights": "balanced"}), row_count=4)


def test_a_regression_is_left_alone():
    assert calibrates(candidates("knn", {"k": 3}), task="regression") is None
