"""Tells whether shuffled rows would flatter a model, because rows come in groups or in time.

Two quick models that remember their rows are tested twice on the same rows: once with shuffled
folds, and once with whole groups, or the latest rows, held out.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np

from models import algorithm_named
from models.core.arrays import Indices
from models.core.compute.threads import parallel_map
from models.core.contract import HeldOut, Json, Predictions, Training
from models.core.problems import Problem
from models.core.splits import SplitKey, Splits, cross_validation, holdout, thinned
from models.evaluation.trial import in_classes
from models.tasks import task_named
from models.tasks.contract import Objective, SupervisedTask
from models.tasks.uncertainty import design_effect

_PROBES: dict[str, Json] = {
    "decision-tree": {"splits": "binary", "pruning": "none", "min_rows_leaf": 3},
    "knn": {"k": 5, "weights": "uniform", "scale": "standard", "feature_weights": "none"},
}
_MIN_ROWS = 60
_SAMPLE_ROWS, _MAX_SAMPLE_ROWS = 2500, 30_000
_MAX_TESTED_PER_FOLD = 500
_MAX_GROUPINGS = 2
_FOLDS = 3
_LATEST_SHARE = 0.35
# Of the target's variance, the share that lies between groups.
_LEAST_SHARE_OF_SUBJECTS, _LEAST_SHARE, _WHOLE_SHARE = 0.1, 0.25, 0.98
_STANDARD_ERRORS = 2.5
_ERROR_RATIO = 1.5
_LEAST_RISE = 0.02
"""Of the baseline's error."""


class SuspectedKey(NamedTuple):
    key: SplitKey
    is_subject: bool
    """Whether its groups are people or the like, of whom a model will meet new ones."""


def choose_split_key(
    training: Training, suspects: Iterable[SuspectedKey], seed: int
) -> SplitKey | None:
    """The first of the `suspects` by which held-out rows score clearly worse than shuffled ones."""
    groupings = 0
    for key, is_subject in suspects if training.rows.size >= _MIN_ROWS else ():
        probed = training
        if key.kind == "group_by":
            share = _share_between_groups(training, key)
            least = _LEAST_SHARE_OF_SUBJECTS if is_subject else _LEAST_SHARE
            if share < least or (groupings := groupings + 1) > _MAX_GROUPINGS:
                continue
            if not is_subject and share < _WHOLE_SHARE:
                # Any useful category scores worse when it is new, and that is no leak.
                probed = _with_blank(training, key.column)
        with suppress(Problem):  # It has too few values to split by.
            sample = _sample(replace(probed, split_key=key), seed)
            if any(_scores_worse(sample, name, seed) for name in _PROBES):
                return key
    return None


def _share_between_groups(training: Training, key: SplitKey) -> float:
    """The intraclass correlation of the target; for classes, of their indicators together."""
    _, groups, sizes = np.unique(key.values, return_inverse=True, return_counts=True)
    size = len(groups)
    if training.classes:
        cells, counts = np.unique(
            groups * len(training.classes) + training.labels, return_counts=True
        )
        within = size - (counts**2 / sizes[cells // len(training.classes)]).sum()
        total = size - (np.bincount(training.labels) ** 2).sum() / size
    else:
        centred = training.values - training.values.mean()
        total = centred @ centred
        within = total - (np.bincount(groups, centred) ** 2 / sizes).sum()
    return float(1 - within / max(size - len(sizes), 1) / (total / (size - 1)))


def _with_blank(training: Training, column: str) -> Training:
    names = [feature.name for feature in training.encoding.category_features]
    codes = np.where([name == column for name in names], np.int32(-1), training.rows.categories)
    return replace(training, rows=training.rows._replace(categories=codes.astype(np.int32)))


def _sample(training: Training, seed: int) -> Training:
    """Of a large table, some whole groups, or rows from all of its time."""
    key, size = training.split_key, training.rows.size
    assert key
    wanted = int(np.clip(size // 10, _SAMPLE_ROWS, _MAX_SAMPLE_ROWS))
    rows = thinned(np.arange(size), wanted)
    if key.kind == "group_by" and size > wanted:
        distinct, groups = np.unique(key.values, return_inverse=True)
        count = max(len(distinct) * wanted // size, 10 * _FOLDS)
        drawn = np.random.default_rng(seed).permutation(len(distinct)) < count
        rows = thinned(np.flatnonzero(drawn[groups]), 2 * wanted)
    return training.fold(rows, rows[:0])[0]


def _scores_worse(training: Training, probe: str, seed: int) -> bool:
    task, key, algorithm = task_named(training.task), training.split_key, algorithm_named(probe)
    assert key and isinstance(task, SupervisedTask)
    if training.task not in algorithm.tasks:
        return False
    if key.kind == "time_by":
        splits = holdout(training.strata, key, seed, _LATEST_SHARE)
    else:
        splits = cross_validation(training.strata, key, seed, _FOLDS)
    splits = splits._replace(max_tested=_MAX_TESTED_PER_FOLD * _FOLDS // splits.fold_count)
    tested = np.concatenate([splits.sides(fold)[1] for fold in range(splits.fold_count)])
    keyed = _estimates(training, probe, splits, tested)
    shuffled = _estimates(
        training, probe, cross_validation(training.strata, None, seed, _FOLDS), tested
    )
    # Both get the calibration that a job on shuffled rows would store.
    objective, model_class = Objective(calibrate=True, costs={}), algorithm.model_for(training.task)
    calibration = task.calibrate(model_class, training, shuffled, objective, {})
    truth = training.truth[keyed.rows]
    answers = [Predictions(*calibration.apply(*each.predictions)) for each in (keyed, shuffled)]
    keyed_errors, errors = (task.squared_errors(truth, each) for each in answers)
    mean = np.broadcast_to(answers[1].scores.mean(0), answers[1].scores.shape)
    baseline = task.squared_errors(truth, answers[1]._replace(scores=mean)).mean()
    rises = keyed_errors - errors
    noise = rises.std() * sqrt(design_effect(training, keyed.rows, rises) / len(rises))
    # Either the error grows by half, or a third of the gain over the baseline is lost.
    needed = min((_ERROR_RATIO - 1) * errors.mean(), (baseline - errors.mean()) / 3)
    return bool(rises.mean() > max(needed, _LEAST_RISE * baseline, _STANDARD_ERRORS * noise))


def _estimates(training: Training, probe: str, splits: Splits, tested: Indices) -> HeldOut:
    """For the `tested` rows, in ascending order."""
    algorithm = algorithm_named(probe)
    params = algorithm.params.model_validate(_PROBES[probe])
    tested = np.sort(tested)
    folds = splits.fold_of_row[tested].astype(np.int32)

    def on_fold(fold: int) -> Predictions:
        part, rows, class_codes = training.fold(splits.sides(fold)[0], tested[folds == fold])
        found = algorithm.fit(replace(part, split_key=None), params).estimate(rows)
        return in_classes(found, class_codes, len(training.classes))

    parts = parallel_map(on_fold, range(splits.fold_count))
    places = np.argsort(np.argsort(folds, kind="stable"))
    labels, scores = (np.concatenate(each)[places] for each in zip(*parts, strict=True))
    return HeldOut(tested, folds, Predictions(labels, scores))
