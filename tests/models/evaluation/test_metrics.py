"""The reported figures agree with scikit-learn's."""

import numpy as np
import orjson
import pytest
from pydantic import TypeAdapter
from sklearn import metrics as peer

from models.core.contract import Predictions
from models.core.metrics import CLASS_METRICS
from models.evaluation.evaluate import is_better
from models.evaluation.result import Evaluation
from models.evaluation.trial import Trial
from models.tasks.classification.evaluation import classifier_evaluation, wilson_interval
from models.tasks.classification.tally import tally_of, total
from models.tasks.classification.task import TASK as CLASSIFICATION


def predictions(class_count, seed, rows=300):
    """With many tied probabilities, as trees and kNN give."""
    random = np.random.default_rng(seed)
    truth = random.integers(0, class_count, rows).astype(np.int32)
    votes = random.integers(0, 4, (rows, class_count)) + np.eye(class_count)[truth] * (1 + seed % 2)
    votes[:, 0] += 1
    probabilities = votes / votes.sum(1, keepdims=True)
    return truth, probabilities.argmax(1).astype(np.int32), probabilities


def evaluation_of(truth, predicted, probabilities):
    tally = tally_of(np.array(truth), np.array(predicted), np.array(probabilities, float))
    return classifier_evaluation(tally, list(range(len(tally.pairs))))


def peer_auc(truth, probabilities):
    if probabilities.shape[1] == 2:
        return peer.roc_auc_score(truth, probabilities[:, 1])
    return peer.roc_auc_score(truth, probabilities, multi_class="ovr")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("class_count", [2, 3, 7])
def test_every_figure_agrees(class_count, seed):
    truth, predicted, probabilities = predictions(class_count, seed)
    result = evaluation_of(truth, predicted, probabilities)
    expected = {
        "accuracy": peer.accuracy_score(truth, predicted),
        "balanced_accuracy": peer.balanced_accuracy_score(truth, predicted),
        "macro_f1": peer.f1_score(truth, predicted, average="macro"),
        "log_loss": peer.log_loss(truth, probabilities),
        "roc_auc": peer_auc(truth, probabilities),
    }
    for name, value in expected.items():
        assert result[name] == pytest.approx(value)
        assert CLASS_METRICS[name].score(truth, predicted, probabilities) == pytest.approx(value)
    assert result["error_rate"] == pytest.approx(peer.zero_one_loss(truth, predicted))
    assert result["confusion_matrix"]["counts"] == peer.confusion_matrix(truth, predicted).tolist()
    per_class = peer.precision_recall_fscore_support(truth, predicted)
    for name, values in zip(("precision", "recall", "f1", "rows"), per_class, strict=True):
        assert [scores[name] for scores in result["per_class"]] == pytest.approx(values)
    commonest = np.bincount(truth).argmax()
    assert result["baseline"] == {"label": commonest, "accuracy": np.mean(truth == commonest)}


def test_thinned_curves_lie_on_the_roc_curve():
    truth, predicted, probabilities = predictions(3, 0, rows=5000)
    for curve in evaluation_of(truth, predicted, probabilities)["roc_curves"]:
        exact = peer.roc_curve(truth == curve["label"], probabilities[:, curve["label"]])[:2]
        expected = np.interp(curve["false_positive_rates"][1:], *exact)
        assert curve["true_positive_rates"][1:] == pytest.approx(expected, abs=1e-3)
        assert len(expected) < 50


def test_folds_add_up():
    folds = [predictions(3, seed) for seed in range(4)]
    truth, predicted, probabilities = map(np.concatenate, zip(*folds, strict=True))
    tally = total(tally_of(*fold) for fold in folds)
    np.testing.assert_array_equal(tally.counts, peer.confusion_matrix(truth, predicted))
    assert tally.log_loss == pytest.approx(peer.log_loss(truth, probabilities))
    assert tally.roc_auc == pytest.approx(np.mean([peer_auc(t, p) for t, _, p in folds]), abs=2e-3)


def test_what_is_undefined_is_null():
    result = evaluation_of([0, 0], [0, 1], [[1, 0, 0], [0, 1, 0]])
    assert result["roc_auc"] is None
    assert [
        [scores[name] for name in ("precision", "recall", "f1")] for scores in result["per_class"]
    ] == [[1, 0.5, 2 / 3], [0, None, 0], [None, None, None]]
    assert TypeAdapter(Evaluation).validate_json(orjson.dumps(result), extra="forbid") == result


def test_the_interval_is_wilsons():
    assert wilson_interval(81, 263) == pytest.approx({"low": 0.2553, "high": 0.3662}, abs=5e-5)
    assert wilson_interval(0, 20) == pytest.approx({"low": 0, "high": 0.1611}, abs=5e-5)
    assert wilson_interval(20, 20)["high"] == 1


def test_a_trial_travels_whole():
    for trial in Trial(Predictions(*predictions(200, 0)[1:]), np.ones(3)), Trial(failure="Why."):
        np.testing.assert_equal(Trial.from_bytes(trial.to_bytes()), trial)


@pytest.mark.parametrize("metric", ["auto", "accuracy", "macro_f1", "log_loss", "roc_auc"])
def test_only_a_strictly_better_result_is_better(metric):
    weak, strong = (evaluation_of(*predictions(3, seed)) for seed in (0, 1))
    assert is_better(CLASSIFICATION, strong, weak, metric)
    assert not is_better(CLASSIFICATION, weak, strong, metric)
    assert not is_better(CLASSIFICATION, strong, strong, metric)


def test_finding_a_rare_class_beats_ignoring_it():
    truth = [0] * 98 + [1] * 2
    ignores, finds = (
        evaluation_of(truth, guesses, np.eye(2)[guesses])
        for guesses in ([0] * 100, [0] * 95 + [1] * 5)
    )
    assert is_better(CLASSIFICATION, finds, ignores, "macro_f1")
    assert is_better(CLASSIFICATION, ignores, finds, "accuracy")
