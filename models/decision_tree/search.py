"""Chooses the strength of pruning by cross-validation."""

from collections.abc import Callable
from itertools import count
from math import ceil

import numpy as np

from models.core.arrays import Mask
from models.core.compute.threads import parallel_map
from models.core.contract import FitContext, Training
from models.core.folds import stratified_folds
from models.core.metrics import resolve_metric
from models.core.views import Curve
from models.decision_tree.columns import Columns
from models.decision_tree.growth import grow
from models.decision_tree.params import STRENGTHS, TreeParams
from models.decision_tree.pruning import leaves_at
from models.decision_tree.tree import tree_of_growth
from models.decision_tree.walk import Walker

_FOLD_COUNT = 5
_MAX_ROWS = 100_000
_ENOUGH_HELD_OUT_ROWS = 12_000
_ENTRIES_FOR_PARALLEL_FOLDS = range(20_000, 500_000)
_CONFIDENCES = (0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0.02, 0.01, 1e-3, 1e-4, 1e-6)


def search_strength(
    training: Training, columns: Callable[[], Columns], params: TreeParams, run: FitContext
) -> Curve:
    """Each fold's one tree scores every strength. Large tables need fewer folds, and a sample."""
    size, strengths = training.rows.size, _strengths(params.pruning, training.rows.size)
    metric = resolve_metric(run.metric, training.labels, balanced=params.class_weights != "none")
    fold_count = max(_FOLD_COUNT, _FOLD_COUNT * size // _MAX_ROWS)
    folds = (
        stratified_folds(training.labels, fold_count, run.seed)
        .clip(max=_FOLD_COUNT)
        .astype(np.int8)
    )
    tested = range(min(_FOLD_COUNT, ceil(_ENOUGH_HELD_OUT_ROWS * fold_count / size)))
    finished = count(1)

    def prunings(fold: int) -> tuple[Walker, list[Mask]]:
        kept = (folds != fold) & (folds < _FOLD_COUNT)
        tree = tree_of_growth(grow(training, columns().of_rows(kept), params), training, params)
        leaves = [leaves_at(tree, params.pruning, strength) for strength in strengths]
        return Walker.of(tree), leaves

    def score(fold: int) -> list[float]:
        (walker, leaves), held_out = prunings(fold), np.flatnonzero(folds == fold)
        rows, truth = training.rows.take(held_out), training.labels[held_out]
        run.progress(next(finished) / len(tested))
        return [metric.score(truth, *each.walk(rows)[0]) for each in walker.stopping_at(leaves)]

    # A large tree uses every core by itself, and two at once would take too much memory.
    side_by_side = len(tested) > 1 and len(columns().entries) in _ENTRIES_FOR_PARALLEL_FOLDS
    scores = np.mean(parallel_map(score, tested) if side_by_side else [*map(score, tested)], axis=0)
    return Curve(
        parameter=STRENGTHS[params.pruning],
        metric=metric.name,
        values=strengths,
        scores=scores.tolist(),
        chosen=strengths[
            -1 - int(np.argmax([*map(metric.signed, scores.round(12)[::-1])]))
        ],  # On a tie, the strongest.
    )


def _strengths(pruning: str, row_count: int) -> list[float]:
    """From the weakest."""
    if pruning == "pessimistic":
        return list(_CONFIDENCES)
    return [0.0, *(2 ** np.arange(-1, np.log2(row_count / 8), 0.5)).round(1).tolist()]
