import pytest

from models.core.data.table import Categorical
from models.core.problems import Problem
from models.evaluation.evaluate import evaluate, is_better
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Plan, candidates
from models.tasks import task_named
from models.tasks.classification import tally
from tests.models.evaluation.experiments import NEAREST, blobs, codes, defaults, outcome_of
from tests.models.tables import table_of, training_of


def evaluated(labels, classes=("no", "yes")):
    """The model answers its first class for the first row, and its second for the others."""
    model = outcome_of(NEAREST, {"x": [0, 1]}, classes).model
    return evaluate(model, table_of({"x": range(len(labels))}), Categorical.of(labels), 0)


@pytest.mark.parametrize(
    ("labels", "classes"), [(["No", "YES "], ["no", "yes"]), (["0", "1.0"], [0, 1])]
)
def test_labels_match_classes_as_categories_do(labels, classes):
    evaluation, _ = evaluated(labels, classes)
    assert evaluation["confusion_matrix"] == {"labels": classes, "counts": [[1, 0], [0, 1]]}


def test_labels_that_match_no_class_are_refused_before_any_training():
    with pytest.raises(Problem, match=r"'no\.', 'yes\.'.*'no', 'yes'"):
        evaluated(["no.", "yes."])
    test = table_of({"x": [0]}), Categorical.of(["c"])
    with pytest.raises(Problem, match="No label"):
        Experiment(Plan(candidates=NEAREST), training_of({"x": [0, 1]}, "ab"), test)


def test_unknown_labels_count_as_errors():
    evaluation, warnings = evaluated(["no", "yes", "yes", "maybe"])
    assert evaluation["accuracy"] == 0.75
    assert evaluation["confusion_matrix"]["labels"] == ["no", "yes", "maybe"]
    assert "unknown_labels" in codes(warnings)


def test_many_unknown_labels_do_not_swell_the_matrix():
    evaluation, _ = evaluated(["no", *range(999)])
    assert evaluation["accuracy"] == 0.001
    assert len(evaluation["per_class"]) < 30


def test_an_empty_table_is_refused():
    with pytest.raises(Problem, match="no row"):
        evaluated([])


def test_unseen_categories_are_reported():
    model = outcome_of(NEAREST, {"colour": ["red", "blue"]}, "ab").model
    _, warnings = evaluate(model, table_of({"colour": ["red", "green"]}), Categorical.of("ab"), 0)
    assert "'green'" in next(w["message"] for w in warnings if w["code"] == "unseen_category")


def test_a_sorted_table_scored_in_blocks_gets_the_same_figures(monkeypatch):
    model = outcome_of(defaults("naive-bayes"), *blobs(200, 1)).model
    points, labels = blobs(2000, 1, seed=1)
    test = table_of(points[labels.argsort()]), Categorical.of(sorted(labels.tolist()))
    whole, _ = evaluate(model, *test, 0)
    monkeypatch.setattr(tally, "_MAX_PROBABILITIES", 1500)
    blocks, _ = evaluate(model, *test, 0)
    assert blocks["confusion_matrix"] == whole["confusion_matrix"]
    assert blocks["log_loss"] == pytest.approx(whole["log_loss"])
    assert blocks["roc_auc"] == pytest.approx(whole["roc_auc"], abs=1e-3)


def test_clusterings_are_compared_on_other_rows():
    points, other = blobs(100, 8)[0], table_of(blobs(60, 8, seed=1)[0])
    two, five = (
        evaluate(outcome_of(candidates("kmeans", {"k": k}), points).model, other, None, 0)[0]
        for k in (2, 5)
    )
    assert (two["method"], two["rows"]) == ("dataset", 60)
    assert is_better(task_named("clustering"), two, five, "auto")
    assert not is_better(task_named("clustering"), five, two, "auto")
