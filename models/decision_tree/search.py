"""Chooses the strength of pruning by cross-validation."""

from collections.abc import Callable
from itertools import count
from math import ceil

import numpy as np

from models.core.compute.threads import parallel_map
from models.core.contract import FitContext, Training
from models.core.metrics import resolve_metric
from models.core.splits import stratified_folds
from models.core.views import Curve
from models.decision_tree.growth.assembly import assemble_tree
from models.decision_tree.growth.columns import SortedColumns
from models.decision_tree.growth.grower import grow
from models.decision_tree.params import STRENGTHS, TreeParams
from models.decision_tree.pruning import leaves_at

_FOLD_COUNT = 5
_MAX_ROWS = 100_000
_ENOUGH_HELD_OUT_ROWS = 12_000
_ENTRIES_FOR_PARALLEL_FOLDS = range(20_000, 500_000)
_CONFIDENCES = (0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0.02, 0.01, 1e-3, 1e-4, 1e-6)


def search_strength(
    training: Training,
    columns: Callable[[], SortedColumns],
    params: TreeParams,
    context: FitContext,
) -> Curve:
    """Each fold's one tree scores every strength. Large tables need fewer folds, and a sample."""
    size, strengths = training.rows.size, _strengths(params.pruning, training.rows.size)
    metric = resolve_metric(
        context.metric, training.labels, balanced=params.class_weights != "none"
    )
    fold_count = max(_FOLD_COUNT, _FOLD_COUNT * size // _MAX_ROWS)
    folds = stratified_folds(training.labels, fold_count, context.seed)
    folds = folds.clip(max=_FOLD_COUNT).astype(np.int8)  # Rows in later folds are left out.
    tested = range(min(_FOLD_COUNT, ceil(_ENOUGH_HELD_OUT_ROWS * fold_count / size)))
    finished = count(1)

    def score(fold: int) -> list[float]:
        kept, held_out = (folds != fold) & (folds < _FOLD_COUNT), np.flatnonzero(folds == fold)
        growth = grow(training, columns().of_rows(kept), params, lambda share: None)
        tree = assemble_tree(growth, training, params)
        del growth
        rows, truth, scores = training.rows.take(held_out), training.labels[held_out], []
        context.progress(next(finished) / len(tested))
        for strength in strengths:
            leaves = leaves_at(tree, params.pruning, strength)
            tree.walker.columns[:] = np.where(leaves, -1, tree.nodes.columns)
            scores.append(metric.score(truth, *tree.classify(rows)[0]))
        return scores

    # A large tree uses every core by itself, and two at once would take too much memory.
    side_by_side = len(tested) > 1 and len(columns().entries) in _ENTRIES_FOR_PARALLEL_FOLDS
    scores = np.mean(parallel_map(score, tested) if side_by_side else [*map(score, tested)], axis=0)
    strongest_first = [*map(metric.signed, scores.round(12)[::-1])]  # It wins a tie.
    return Curve(
        parameter=STRENGTHS[params.pruning],
        metric=metric.name,
        values=strengths,
        scores=scores.tolist(),
        chosen=strengths[-1 - int(np.argmax(strongest_first))],
    )


def _strengths(pruning: str, row_count: int) -> list[float]:
    """The values to try, from the one that prunes least."""
    if pruning == "pessimistic":
        return list(_CONFIDENCES)
    return [0.0, *(2 ** np.arange(-1, np.log2(row_count / 8), 0.5)).round(1).tolist()]
