"""Regression: a number, and an interval that holds the true one at a stated rate."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import partial

import numpy as np

from models.core.arrays import Floats
from models.core.calibration import IntervalCalibration
from models.core.contract import HeldOut, Json, Model, Predictions, Regressor, Target, Training
from models.core.data.encoding import Rows
from models.core.data.labels import Label
from models.core.metrics import VALUE_METRICS, Metric, MetricName
from models.core.problems import Notice, Problem
from models.core.splits import Splits
from models.tasks.contract import Evaluated, Figures, Objective, Output, SupervisedTask
from models.tasks.duplicates import Duplicates
from models.tasks.leaks import leaking_features
from models.tasks.regression.conformal import fit_intervals
from models.tasks.regression.evaluation import (
    duplicate_warnings,
    regression_evaluation,
    weak_scores,
)
from models.tasks.regression.markers import suspected_marker
from models.tasks.regression.schemas import PredictionInterval, RegressionEvaluation
from models.tasks.uncertainty import design_effect, is_clearly_lower

_DEFAULT_COVERAGE = 0.9
LARGEST_TARGET = 1e100
"""The largest size of a value that can be learnt from or scored."""


class Regression(SupervisedTask):
    name = "regression"
    evaluation_type = RegressionEvaluation
    metrics = VALUE_METRICS
    target_type = "number"
    options = ("metric", "coverage")

    def outputs(self, classes: Sequence[Label] = ()) -> tuple[Output, Output]:
        return (
            Output("value", "prediction", "predict", float, lambda found: found.scores[:, 0]),
            Output(
                "interval",
                "{}",
                "interval",
                PredictionInterval,
                lambda found: found.scores[:, 1:],
                keys=("low", "high"),
            ),
        )

    def card_fields(self, model: Model) -> Json:
        assert isinstance(model, Regressor)
        return {"coverage": model.calibration.coverage}

    def check_training(self, training: Training, target_name: str, objective: Objective) -> None:
        if not len(training.values) or np.ptp(_numbers(training.values)) == 0:
            message = f"The target {target_name!r} needs two different values or more."
            raise Problem("invalid_target", message, ["target"])

    def check_test(self, training: Training, target: Target) -> None:
        _numbers(target)

    def training_warnings(self, training: Training, seed: int) -> Iterator[Notice]:
        yield from suspected_marker(training.values)
        yield from leaking_features(training, seed)

    def paired_lists(self, evaluation: Json) -> Iterator[tuple[Sized, Sized]]:
        yield evaluation["sample"]["predicted"], evaluation["sample"]["actual"]

    def needs_held_out_rows(self, objective: Objective) -> bool:
        return True

    def calibrate(
        self,
        model_class: type[Model],
        training: Training,
        estimates: HeldOut | None,
        objective: Objective,
        params: Json,
    ) -> IntervalCalibration:
        truth = training.values
        if estimates:
            truth, scores = truth[estimates.rows], estimates.predictions.scores
        else:  # Nothing is known of the model's errors, so they are taken as the baseline's.
            scores = np.tile([truth.mean(), 0], (len(truth), 1))
        coverage = objective.coverage or _DEFAULT_COVERAGE
        return fit_intervals(truth, scores, coverage, non_negative=bool(training.values.min() >= 0))

    def score(self, metric: Metric, truth: Floats, answers: Predictions) -> float:
        return VALUE_METRICS[metric.name].score(truth, answers.scores[:, 0])

    def squared_errors(self, truth: Floats, estimates: Predictions) -> Floats:
        return (truth - estimates.scores[:, 0]) ** 2

    def confirms_gain(self, earlier: Json, truth: Floats, answers: Predictions) -> bool:
        """The MAE, which a long tail sways far less than the RMSE, must be clearly lower too."""
        errors = np.abs(truth - answers.scores[:, 0])
        return is_clearly_lower(errors, earlier["mae"], earlier["rmse"] ** 2, earlier["rows"])

    def evaluate_held_out(
        self,
        training: Training,
        answers: HeldOut,
        splits: Splits,
        metric: MetricName,
        selection_bias: Figures,
    ) -> Evaluated:
        truth, scores = training.values[answers.rows], answers.predictions.scores
        effect = partial(design_effect, training, answers.rows)
        evaluation = regression_evaluation(truth, scores, selection_bias, effect)
        return dict(evaluation), [
            *weak_scores(evaluation, truth, scores[:, 0], metric, effect),
            *duplicate_warnings(Duplicates.in_folds(training, splits), truth, scores[:, 0]),
        ]

    def evaluate(
        self,
        model: Model,
        rows: Rows,
        target: Target,
        seed: int,
        metric: MetricName = "auto",
        training_rows: Iterable[Rows] | None = None,
    ) -> Evaluated:
        answers = model.predict(rows)
        evaluation, warnings = self.evaluate_answers((), target, answers, metric)
        if training_rows is not None:
            duplicates = Duplicates.in_test(model.encoding, training_rows, rows)
            warnings += duplicate_warnings(duplicates, _numbers(target), answers.scores[:, 0])
        return evaluation, warnings

    def align(
        self, classes: Sequence[Label], target: Target, answers: Predictions
    ) -> tuple[Floats, Predictions]:
        return _numbers(target), answers

    def evaluate_answers(
        self, classes: Sequence[Label], target: Target, answers: Predictions, metric: MetricName
    ) -> Evaluated:
        truth, scores = _numbers(target), answers.scores
        evaluation = regression_evaluation(truth, scores)
        return dict(evaluation), [*weak_scores(evaluation, truth, scores[:, 0], metric)]


def _numbers(target: Target) -> Floats:
    if not isinstance(target, np.ndarray):
        message = "A regression is scored against the true numbers; add the target column."
        raise Problem("missing_target", message)
    if np.abs(target).max() > LARGEST_TARGET:
        message = f"The target holds a value beyond {LARGEST_TARGET:g}. Use a larger unit."
        raise Problem("invalid_target", message, ["target"])
    return target


TASK = Regression()
