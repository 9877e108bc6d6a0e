"""A fitted model, scored on another table, and compared with another model there."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from models.core.contract import Clusterer, Model
from models.core.data.encoding import Rows, Unseen
from models.core.data.hashing import row_hashes
from models.core.data.labels import UNSEEN, Label, Matcher
from models.core.data.table import Categorical, Table
from models.core.messages import listed
from models.core.metrics import Metric, MetricName, resolve_metric
from models.core.problems import Notice, Problem
from models.evaluation.cautions import unpredicted_classes, weak_scores
from models.evaluation.copies import copied, inflating_copies
from models.evaluation.metrics import classifier_evaluation, cluster_evaluation
from models.evaluation.result import Evaluation
from models.evaluation.tally import tally_model

_MAX_UNKNOWN_LABELS = 20
_OTHER_UNKNOWN_LABELS = "(other unknown labels)"


def evaluate(
    model: Model,
    table: Table,
    target: Categorical | None,
    seed: int,
    *,
    metric: MetricName = "auto",
    training_rows: Rows | None = None,
) -> tuple[Evaluation, list[Notice]]:
    """The table has the model's features, and a classifier's target has no gaps.

    What is known of the training, its `metric` and its rows, only sharpens the warnings.
    """
    check_test(model.classes, table, target)
    rows, unseen = model.encoding.encode(table)
    warnings = list(_unseen_categories(unseen))
    if isinstance(model, Clusterer):
        return cluster_evaluation(model, rows, seed, "dataset"), warnings

    truth, unknown = _match_labels(model.classes, target)
    known_count = len(model.classes)
    places = np.arange(known_count, dtype=np.int32)
    tally, right = tally_model(model, rows, truth.codes, places, len(truth.values))
    evaluation = classifier_evaluation(tally, truth.values, "dataset")
    if unknown:
        message = (
            f"{tally.counts[known_count:].sum():,} of the {rows.size:,} tested rows have a label "
            f"that the model does not know, and count as errors: {listed(unknown)}."
        )
        warnings.append({"code": "unknown_labels", "message": message})
    balanced = model.fitted.params.get("class_weights") == "balanced"
    warnings += weak_scores(evaluation, resolve_metric(metric, truth.codes, balanced=balanced))
    warnings += unpredicted_classes(evaluation, known_count)
    if training_rows is not None:
        is_copy = copied(row_hashes(rows), row_hashes(training_rows))
        warnings += inflating_copies(training_rows, is_copy, right)
    return evaluation, warnings


def check_test(classes: Sequence[Label], table: Table, target: Categorical | None) -> None:
    """Refuse a table on which a model of these classes cannot be scored."""
    if not len(table):
        raise Problem("empty_dataset", "The dataset has no row to test on; choose another.")
    if classes:
        _match_labels(classes, target)


def _match_labels(
    classes: Sequence[Label], target: Categorical | None
) -> tuple[Categorical, list[Label]]:
    """The target over the classes and then the labels that match none; and those labels."""
    if target is None:
        message = "A classifier is scored against the right answers; add the target column."
        raise Problem("missing_target", message)
    codes, labels = target.in_order()
    places = np.array([*map(Matcher(classes).code, labels)], np.int32)
    unknown = [label for label, place in zip(labels, places, strict=True) if place == UNSEEN]
    if len(unknown) == len(labels):
        raise Problem(
            "labels_match_no_class",
            f"No label in the test dataset ({listed(labels)}) is one of the model's classes "
            f"({listed(classes)}). Spell them the same way, and check the target column.",
        )
    ranks = np.minimum(np.arange(len(unknown)), _MAX_UNKNOWN_LABELS)
    places[places == UNSEEN] = len(classes) + ranks
    shown = [*classes, *unknown[:_MAX_UNKNOWN_LABELS]]
    if len(unknown) > _MAX_UNKNOWN_LABELS:
        shown.append(_OTHER_UNKNOWN_LABELS)
    return Categorical(places[codes], shown), unknown


def _unseen_categories(unseen: Sequence[Unseen]) -> Iterator[Notice]:
    for feature, rows, values in unseen:
        distinct = list(dict.fromkeys(values))
        yield {
            "code": "unseen_category",
            "message": f"In {len(rows):,} of the tested rows, {listed([feature])} holds a category "
            f"that the model has not seen, which counts as missing: {listed(distinct)}.",
        }


def is_better(challenger: Mapping[str, Any], holder: Mapping[str, Any], metric: MetricName) -> bool:
    """Whether one evaluation strictly beats another of the same task, on the same rows."""
    figure = Metric("silhouette")
    if "per_class" in challenger:
        sizes = [scores["rows"] for scores in challenger["per_class"]]
        figure = resolve_metric(metric, np.arange(len(sizes), dtype=np.int32).repeat(sizes))
    new, old = challenger.get(figure.name), holder.get(figure.name)
    if new is None or old is None:
        return False
    return bool(figure.signed(new) > figure.signed(old))
