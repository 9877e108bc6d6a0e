"""Chooses the shrinkage, and then the strength of pruning, by cross-validation."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.compute.threads import parallel_map
from models.core.contract import FitContext, Training
from models.core.data.encoding import Rows
from models.core.metrics import CLASS_METRICS, LOG_LOSS, RMSE, VALUE_METRICS, Metric
from models.core.views import Curve
from models.decision_tree.growth.assembly import assemble_tree
from models.decision_tree.growth.columns import SortedColumns
from models.decision_tree.growth.grower import grow
from models.decision_tree.params import STRENGTHS, TreeParams
from models.decision_tree.pruning import leaves_at
from models.decision_tree.tree import Tree

_FOLD_COUNT = 5
_MAX_KEPT_ROWS, _MAX_TESTED_ROWS = 80_000, 20_000
_ENOUGH_HELD_OUT_ROWS = 12_000
_ROWS_FOR_FEWER_FOLDS, _FEWER_FOLDS = 500, 3
_ENTRIES_FOR_PARALLEL_FOLDS = range(20_000, 500_000)
_CONFIDENCES = (0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0.02, 0.01, 1e-3, 1e-4, 1e-6)
_SHRINKAGES = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)
_LEAF_BITS = (0.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 20.0, 40.0)
_PRUNING_TOLERANCE = 0.005
"""The share by which the loss may grow for a smaller tree, which is often several times smaller."""


class _Fold(NamedTuple):
    tree: Tree
    """Unpruned."""
    rows: Rows
    truth: NDArray[Any]


def search(
    training: Training,
    columns: Callable[[], SortedColumns],
    params: TreeParams,
    context: FitContext,
) -> list[Curve]:
    """A curve for each `auto` in `params`. Each fold's one tree scores every value."""
    metric: Metric = VALUE_METRICS.get(context.metric, RMSE)
    if training.classes:
        metric = CLASS_METRICS.get(context.metric, LOG_LOSS)
    folds, curves = _grown_folds(training, columns, params, context), []
    class_weights, strength = training.class_weights(params), STRENGTHS.get(params.pruning, "")

    def score(fold: _Fold, tree: Tree, strength: float | str | None) -> float:
        if isinstance(strength, float):
            tree.walker.stop_at(leaves_at(fold.tree, params.pruning, strength))
        labels, scores = tree.estimate(fold.rows)[0]
        if not training.classes:
            return VALUE_METRICS[metric.name].score(fold.truth, scores[:, 0])
        if params.class_weights != "none":  # The held-out rows are not weighted.
            scores /= class_weights
            scores /= scores.sum(1, keepdims=True)
        return CLASS_METRICS[metric.name].score(fold.truth, labels, scores)

    def shrunk(fold: _Fold, shrinkage: float) -> Tree:
        return replace(fold.tree, params=params.model_copy(update={"shrinkage": shrinkage}))

    given, shrinkage = getattr(params, strength, None), params.shrinkage
    if shrinkage == "auto":
        scores = [[score(fold, shrunk(fold, s), given) for s in _SHRINKAGES] for fold in folds]
        curves.append(_curve("shrinkage", metric, list(_SHRINKAGES), scores, tolerance=0))
        shrinkage = curves[0]["chosen"]
    if given == "auto":
        values, scores = _strengths(params.pruning, training), []
        for fold in folds:
            tree = shrunk(fold, shrinkage)
            scores.append([score(fold, tree, value) for value in values])
        curves.append(_curve(strength, metric, values, scores, _PRUNING_TOLERANCE))
    return curves


def _grown_folds(
    training: Training,
    columns: Callable[[], SortedColumns],
    params: TreeParams,
    context: FitContext,
) -> list[_Fold]:
    """Large tables need fewer folds, and a sample. Of folds in time, the last know the most."""
    splits = training.validation_splits(_FOLD_COUNT, context.seed)
    splits = splits._replace(max_kept=_MAX_KEPT_ROWS, max_tested=_MAX_TESTED_ROWS)
    needed = ceil(_ENOUGH_HELD_OUT_ROWS * splits.fold_count / training.rows.size)
    if training.rows.size >= _ROWS_FOR_FEWER_FOLDS:
        needed = min(needed, _FEWER_FOLDS)
    tested, finished = range(splits.fold_count)[-needed:], count(1)

    def grown(fold: int) -> _Fold:
        kept, held_out = splits.sides(fold)
        is_kept = np.zeros(training.rows.size, np.bool_)
        is_kept[kept] = True
        growth = grow(training, columns().of_rows(is_kept), params, lambda share: None)
        tree = assemble_tree(growth, training, params)
        context.progress(next(finished) / len(tested))
        return _Fold(tree, training.rows.take(held_out), training.truth[held_out])

    # A large tree uses every core by itself, and two at once would take too much memory.
    side_by_side = len(tested) > 1 and len(columns().entries) in _ENTRIES_FOR_PARALLEL_FOLDS
    return parallel_map(grown, tested) if side_by_side else [*map(grown, tested)]


def _curve(
    parameter: str,
    metric: Metric,
    values: list[float],
    by_fold: list[list[float]],
    tolerance: float,
) -> Curve:
    """`values` begins with the mildest. The strongest within `tolerance` of the best wins."""
    scores = np.mean(by_fold, axis=0)
    losses = np.abs(1 - scores if metric.higher_is_better else scores)
    best = np.flatnonzero(losses <= losses.min() * (1 + tolerance + 1e-12))[-1]
    return Curve(
        parameter=parameter,
        metric=metric.name,
        values=values,
        scores=scores.tolist(),
        chosen=values[best],
    )


def _strengths(pruning: str, training: Training) -> list[float]:
    """The values to try, from the one that prunes least."""
    if pruning != "cost_complexity":
        return list(_CONFIDENCES if pruning == "pessimistic" else _LEAF_BITS)
    most = np.log2(training.rows.size / 8)
    if training.classes:
        return [0.0, *(2 ** np.arange(-1, most, 0.5)).round(1).tolist()]
    costs = training.values.var() * 2 ** np.arange(-9, most + 1)
    return [0.0, *(float(f"{cost:.2g}") for cost in costs)]
