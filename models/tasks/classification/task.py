"""Classification: a label, and a probability for each class."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import compress

import numpy as np

from models.core.arrays import Codes, Floats, Mask
from models.core.calibration import ClassCalibration
from models.core.contract import Classifier, HeldOut, Json, Model, Predictions, Target, Training
from models.core.data.encoding import Rows
from models.core.data.labels import Label, label_text
from models.core.messages import listed
from models.core.metrics import CLASS_METRICS, Metric, MetricName
from models.core.problems import Notice
from models.core.splits import Splits, thinned
from models.tasks.classification.calibration import fit_calibration
from models.tasks.classification.costs import given_costs, raised_costs, rare_classes, recognisable
from models.tasks.classification.evaluation import classifier_evaluation
from models.tasks.classification.labels import check_class_count, match_labels
from models.tasks.classification.schemas import ClassifierEvaluation
from models.tasks.classification.tally import Tally, tally_answers, tally_of
from models.tasks.classification.warnings import tiny_classes, unpredicted_classes, weak_scores
from models.tasks.contract import Evaluated, Figures, Objective, Output, SupervisedTask
from models.tasks.duplicates import Duplicates
from models.tasks.leaks import leaking_features
from models.tasks.uncertainty import design_effect, is_clearly_lower

_ROWS_FOR_CHECKING_COSTS = 4000
_MANY_MISTAKES = 100


class Classification(SupervisedTask):
    name = "classification"
    evaluation_type = ClassifierEvaluation
    metrics = CLASS_METRICS
    options = ("metric", "costs", "calibrate")

    def outputs(self, classes: Sequence[Label] = ()) -> tuple[Output, Output]:
        return (
            Output("label", "prediction", "predict", Label, lambda found: found.labels, classes),
            Output(
                "probabilities",
                "probability_{}",
                "predict_proba",
                dict[str, float],
                lambda found: found.scores,
                keys=[*map(label_text, classes)],
            ),
        )

    def card_fields(self, model: Model) -> Json:
        assert isinstance(model, Classifier)
        costs = model.calibration.costs or [1.0] * len(model.classes)
        return {"costs": dict(zip(map(label_text, model.classes), costs, strict=True))}

    def check_training(self, training: Training, target_name: str, objective: Objective) -> None:
        check_class_count(target_name, len(training.classes))
        given_costs(training.classes, objective.costs or {})

    def check_test(self, training: Training, target: Target) -> None:
        match_labels(training.classes, target)

    def training_warnings(self, training: Training, seed: int) -> Iterator[Notice]:
        yield from tiny_classes(training)
        yield from leaking_features(training, seed)

    def paired_lists(self, evaluation: Json) -> Iterator[tuple[Sized, Sized]]:
        matrix = evaluation["confusion_matrix"]
        yield from ((matrix["labels"], row) for row in [matrix["counts"], *matrix["counts"]])
        for curve in evaluation["roc_curves"]:
            yield curve["false_positive_rates"], curve["true_positive_rates"]

    def needs_held_out_rows(self, objective: Objective) -> bool:
        return bool(objective.calibrate)

    def calibrate(
        self,
        model_class: type[Model],
        training: Training,
        estimates: HeldOut | None,
        objective: Objective,
        params: Json,
    ) -> ClassCalibration:
        assert issubclass(model_class, Classifier)
        sizes = np.bincount(training.labels)
        priors, calibration = sizes / sizes.sum(), ClassCalibration()
        truth, scores = training.labels[:0], np.empty((0, len(sizes)))
        if estimates:
            truth, scores = training.labels[estimates.rows], estimates.predictions.scores
        costs = given_costs(training.classes, objective.costs or {})
        if objective.calibrate:
            known = sizes[truth] > 1  # No fold that tests a class's only row has learnt the class.
            smooth = not model_class.adds_log_odds
            calibration = fit_calibration(truth[known], scores[known], sizes, costs, smooth=smooth)
        if _sets_own_costs(objective) and _is_balanced(objective, params):
            costs = priors.max() / priors
        elif _sets_own_costs(objective) and len(truth) and len(rare := rare_classes(sizes)):
            probabilities = calibration.apply(truth, scores)[1]
            known = np.array([recognisable(truth, probabilities, code) for code in rare])
            costs = raised_costs(costs, probabilities, priors, rare[known])
        return _with_costs(calibration, costs)

    def finish(
        self, model: Model, training: Training, objective: Objective, params: Json
    ) -> tuple[Model, list[Notice]]:
        assert isinstance(model, Classifier)
        costs = np.array(model.calibration.costs)
        if not len(costs) or not _sets_own_costs(objective) or _is_balanced(objective, params):
            return model, []
        # The stored model's highest probabilities may lie below those of the folds' models.
        sample = thinned(np.arange(training.rows.size), _ROWS_FOR_CHECKING_COSTS)
        probabilities, raised = model.predict(training.rows.take(sample)).scores, costs > 1
        priors = np.bincount(training.labels) / training.rows.size
        costs = raised_costs(costs, probabilities, priors, np.flatnonzero(raised))
        message = (
            f"The model would hardly ever predict {listed([*compress(model.classes, raised)])}, so "
            "the job raised the cost of missing such a row. That changes labels, not "
            "probabilities. Set `costs` to choose for yourself."
        )
        return model.with_calibration(_with_costs(model.calibration, costs)), [
            Notice(code="rare_class_lifted", message=message)
        ]

    def score(self, metric: Metric, truth: Codes, answers: Predictions) -> float:
        return CLASS_METRICS[metric.name].score(truth, *answers)

    def squared_errors(self, truth: Codes, estimates: Predictions) -> Floats:
        """The Brier score."""
        scores = estimates.scores
        return np.asarray((scores**2).sum(1) - 2 * scores[np.arange(len(truth)), truth] + 1)

    def confirms_gain(self, earlier: Json, truth: Codes, answers: Predictions) -> bool:
        """Where mistakes are few, their number sways every score, and must be clearly lower."""
        rate, rows = earlier["error_rate"], earlier["rows"]
        are_many = rate * min(rows, len(truth)) >= _MANY_MISTAKES
        return are_many or is_clearly_lower(
            (answers.labels != truth).astype(float), rate, rate, rows
        )

    def evaluate_held_out(
        self,
        training: Training,
        answers: HeldOut,
        splits: Splits,
        metric: MetricName,
        selection_bias: Figures,
    ) -> Evaluated:
        truth = training.labels[answers.rows]
        tally = tally_of(truth, *answers.predictions, answers.folds)
        right = answers.predictions.labels == truth
        effect = design_effect(training, answers.rows, right.astype(float))
        evaluation = classifier_evaluation(tally, training.classes, selection_bias, effect)
        return dict(evaluation), [
            *weak_scores(evaluation, tally, metric, effect),
            *unpredicted_classes(evaluation, len(training.classes)),
            *_duplicate_warnings(Duplicates.in_folds(training, splits), right),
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
        (truth, labels), unknown = match_labels(model.classes, target)
        tally, right = tally_answers(model, rows, truth, len(labels))
        evaluation, warnings = _evaluated(tally, labels, len(model.classes), unknown, metric)
        if training_rows is not None:
            duplicates = Duplicates.in_test(model.encoding, training_rows, rows)
            warnings += _duplicate_warnings(duplicates, right)
        return evaluation, warnings

    def align(
        self, classes: Sequence[Label], target: Target, answers: Predictions
    ) -> tuple[Codes, Predictions]:
        (truth, labels), _ = match_labels(classes, target)
        scores = np.pad(answers.scores, ((0, 0), (0, len(labels) - len(classes))))
        return truth, Predictions(answers.labels, scores)

    def evaluate_answers(
        self, classes: Sequence[Label], target: Target, answers: Predictions, metric: MetricName
    ) -> Evaluated:
        (_, labels), unknown = match_labels(classes, target)
        truth, answers = self.align(classes, target, answers)
        return _evaluated(tally_of(truth, *answers), labels, len(classes), unknown, metric)


def _evaluated(
    tally: Tally,
    labels: Sequence[Label],
    known_count: int,
    unknown: list[Label],
    metric: MetricName,
) -> Evaluated:
    """The first `known_count` of `labels` are the model's classes."""
    evaluation, warnings = classifier_evaluation(tally, labels), []
    if unknown:
        message = (
            f"{tally.counts[known_count:].sum():,} of the {evaluation['rows']:,} tested rows have "
            f"a label that the model does not know, and count as errors: {listed(unknown)}."
        )
        warnings.append(Notice(code="unknown_labels", message=message))
    warnings += weak_scores(evaluation, tally, metric)
    warnings += unpredicted_classes(evaluation, known_count)
    return dict(evaluation), warnings


def _duplicate_warnings(duplicates: Duplicates, right: Mask) -> Iterator[Notice]:
    return duplicates.warnings(right, lambda rows: f"accuracy is {right[rows].mean():.1%}")


def _sets_own_costs(objective: Objective) -> bool:
    """Costs can only lower the accuracy, and an uncalibrated model keeps its own labels."""
    return bool(objective.calibrate) and objective.costs is None and objective.metric != "accuracy"


def _is_balanced(objective: Objective, params: Json) -> bool:
    return objective.metric == "balanced_accuracy" or params.get("class_weights") == "balanced"


def _with_costs(calibration: ClassCalibration, costs: Floats) -> ClassCalibration:
    listed_costs = costs.tolist() if np.any(costs != 1) else []
    return ClassCalibration(**calibration.model_dump() | {"costs": listed_costs})


TASK = Classification()
