"""Classification: a label, and a probability for each class."""

from collections.abc import Callable, Iterator, Sequence, Sized

import numpy as np

from models.core.arrays import Codes, Indices, Mask
from models.core.contract import Json, Model, Training
from models.core.data.encoding import Rows
from models.core.data.hashing import is_among, row_hashes
from models.core.data.labels import Label, label_text
from models.core.data.table import Categorical
from models.core.messages import listed
from models.core.metrics import ACCURACY, Metric, MetricName, resolve_metric
from models.core.problems import Notice
from models.tasks.classification.duplicates import duplicate_warnings
from models.tasks.classification.evaluation import classifier_evaluation
from models.tasks.classification.labels import check_class_count, match_labels
from models.tasks.classification.leaks import leaking_features
from models.tasks.classification.schemas import ClassifierEvaluation
from models.tasks.classification.tally import Tally, tally_answers, total
from models.tasks.classification.warnings import rare_classes, unpredicted_classes, weak_scores
from models.tasks.contract import Arrays, Evaluated, Output, SupervisedTask


class Classification(SupervisedTask):
    name = "classification"
    evaluation_type = ClassifierEvaluation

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

    def metric(self, name: MetricName, training: Training, params: Sequence[Json]) -> Metric:
        balanced = {each.get("class_weights") for each in params} == {"balanced"}
        return resolve_metric(name, training.labels, balanced=balanced)

    def metric_for_comparing(self, name: MetricName, evaluation: Json) -> Metric:
        sizes = [scores["rows"] for scores in evaluation["per_class"]]
        return resolve_metric(name, np.arange(len(sizes), dtype=np.int32).repeat(sizes))

    def check_training(self, training: Training, target_name: str | None) -> None:
        check_class_count(str(target_name), len(training.classes))

    def check_test(self, training: Training, target: Categorical | None) -> None:
        match_labels(training.classes, target)

    def training_warnings(self, training: Training, seed: int) -> Iterator[Notice]:
        yield from rare_classes(training)
        yield from leaking_features(training, seed)

    def paired_lists(self, evaluation: Json) -> Iterator[tuple[Sized, Sized]]:
        matrix = evaluation["confusion_matrix"]
        yield from ((matrix["labels"], row) for row in [matrix["counts"], *matrix["counts"]])
        for curve in evaluation["roc_curves"]:
            yield curve["false_positive_rates"], curve["true_positive_rates"]

    def strata(self, training: Training) -> Codes:
        return training.labels

    def test_fold(
        self, fit: Callable[[Training], Model], training: Training, kept: Indices, held: Indices
    ) -> Arrays:
        fold, rows, class_codes = training.fold(kept, held)
        truth, class_count = training.labels[held], len(training.classes)
        tally, right = tally_answers(fit(fold), rows, truth, class_codes, class_count)
        return tally.to_arrays() | {"right": right}

    def score(self, metric: Metric, folds: Sequence[Arrays]) -> Json:
        tally = total(map(Tally.from_arrays, folds))
        return {"score": tally.score(metric), "accuracy": tally.score(ACCURACY)}

    def evaluate_folds(
        self, folds: Sequence[Arrays], training: Training, metric: Metric, is_duplicate: Mask
    ) -> Evaluated:
        evaluation = classifier_evaluation(total(map(Tally.from_arrays, folds)), training.classes)
        right = np.concatenate([fold["right"] for fold in folds])
        return dict(evaluation), [
            *weak_scores(evaluation, metric),
            *unpredicted_classes(evaluation, len(training.classes)),
            *duplicate_warnings(training.rows, is_duplicate, right),
        ]

    def evaluate(
        self,
        model: Model,
        rows: Rows,
        target: Categorical | None,
        seed: int,
        metric: MetricName = "auto",
        training_rows: Rows | None = None,
    ) -> Evaluated:
        (truth, labels), unknown = match_labels(model.classes, target)
        known_count = len(model.classes)
        class_codes = np.arange(known_count, dtype=np.int32)
        tally, right = tally_answers(model, rows, truth, class_codes, len(labels))
        evaluation, warnings = classifier_evaluation(tally, labels), []
        if unknown:
            message = (
                f"{tally.counts[known_count:].sum():,} of the {rows.size:,} tested rows have a "
                f"label that the model does not know, and count as errors: {listed(unknown)}."
            )
            warnings.append(Notice(code="unknown_labels", message=message))
        balanced = model.fitted.params.get("class_weights") == "balanced"
        warnings += weak_scores(evaluation, resolve_metric(metric, truth, balanced=balanced))
        warnings += unpredicted_classes(evaluation, known_count)
        if training_rows is not None:
            is_duplicate = is_among(row_hashes(rows), row_hashes(training_rows))
            warnings += duplicate_warnings(training_rows, is_duplicate, right)
        return dict(evaluation), warnings


TASK = Classification()
