"""Settles every `auto`, then grows and prunes the tree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from models.core.contract import Run, Training
from models.core.folds import stratified_folds
from models.core.learnt import Learnt
from models.core.scores import merit, resolve_metric
from models.core.threads import spread
from models.core.views import Curve
from models.decision_tree.columns import Columns, sort_columns
from models.decision_tree.growth import grow
from models.decision_tree.params import STRENGTHS, TreeParams
from models.decision_tree.pruning import leaves_at, spare_rare_classes
from models.decision_tree.tree import tree_of_growth
from models.decision_tree.walk import Walker

_FOLD_COUNT = 5
_MIN_SEARCH_ROWS = 10
_MAX_SEARCH_ROWS = 200_000
_ENOUGH_HELD_OUT_ROWS = 20_000
_MAX_PARALLEL_ENTRIES = 2_000_000
_CONFIDENCES = (0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0.02, 0.01, 1e-3, 1e-4, 1e-6)
_USUAL_STRENGTH = {"pessimistic": 0.25, "cost_complexity": 0.5}


def learn(training: Training, params: TreeParams, run: Run) -> Learnt:
    columns = sort_columns(training.encoding, training.rows)
    params, curves, searched = _settled(params), [], 0.0
    name = STRENGTHS.get(params.pruning)
    if name and getattr(params, name) == "auto":
        strength = _USUAL_STRENGTH[params.pruning]
        if training.rows.size >= _MIN_SEARCH_ROWS:
            searched = 0.7
            curves.append(
                _search(
                    training, columns, params, run, lambda share: run.progress(share * searched)
                )
            )
            strength = curves[0]["chosen"]
        params = params.model_copy(update={name: strength})
    everything = np.ones(training.rows.size, np.bool_)
    growth = grow(
        training,
        columns,
        everything,
        params,
        lambda share: run.progress(searched + (1 - searched) * share),
    )
    del columns
    tree = tree_of_growth(growth, training, params)
    if name:
        leaves = leaves_at(tree, params.pruning, getattr(params, name))
        if params.safeguards:
            leaves = spare_rare_classes(tree, Walker.of(tree).nodes["label"][:-1], leaves)
        tree = tree.cut(leaves)
    candidates = growth.root_candidates
    root_gains = {
        "root_columns": candidates["column"].astype(np.int32),
        "root_gains": np.maximum(candidates["gain"], 0) / tree.weights[0],
        "root_scores": candidates["score"] / tree.weights[0],
    }
    run.progress(1)
    return Learnt(params.model_dump(), tree.arrays() | root_gains, curves=curves)


def _settled(params: TreeParams) -> TreeParams:
    """With every `auto` replaced but the strength of the pruning."""
    pruning = "pessimistic" if params.pruning == "auto" else params.pruning
    usual: dict[str, Any] = {
        "splits": "binary",
        "criterion": "information_gain",
        "pruning": pruning,
        "min_rows_leaf": 1,
        "safeguards": pruning != "none" and params.criterion != "entropy_sum",
    }
    usual |= {name: None for kind, name in STRENGTHS.items() if kind != pruning}
    return params.model_copy(
        update={name: value for name, value in usual.items() if getattr(params, name) == "auto"}
    )


def _search(
    training: Training,
    columns: Columns,
    params: TreeParams,
    run: Run,
    progress: Callable[[float], None],
) -> Curve:
    """Cross-validation, in which each fold's one tree scores every strength."""
    size = training.rows.size
    metric = resolve_metric(run.metric, training.labels, balanced=params.class_weights != "none")
    strengths = (
        list(_CONFIDENCES)
        if params.pruning == "pessimistic"
        else [0.0, *(2 ** np.arange(-1, np.log2(size / 8), 0.5)).round(1).tolist()]
    )
    fold_count = max(_FOLD_COUNT, _FOLD_COUNT * size // _MAX_SEARCH_ROWS)
    folds = stratified_folds(training.labels, fold_count, run.seed)
    tested = range(min(_FOLD_COUNT, -(-_ENOUGH_HELD_OUT_ROWS * fold_count // size)))

    def score(fold: int) -> list[float]:
        kept, held_out = (folds != fold) & (folds < _FOLD_COUNT), np.flatnonzero(folds == fold)
        tree = tree_of_growth(grow(training, columns.of_rows(kept), kept, params), training, params)
        walker, rows, truth = (
            Walker.of(tree),
            training.rows.take(held_out),
            training.labels[held_out],
        )
        progress((fold + 1) / len(tested))
        return [
            merit(
                metric,
                truth,
                *walker.stopping_at(leaves_at(tree, params.pruning, strength)).walk(rows)[0],
            )
            for strength in strengths
        ]

    parallel = len(columns.entries) <= _MAX_PARALLEL_ENTRIES
    scores = np.mean(spread(score, tested) if parallel else [*map(score, tested)], axis=0)
    best = len(scores) - 1 - int(np.argmax(scores[::-1]))
    shown = -scores if metric == "log_loss" else scores
    return Curve(
        parameter=STRENGTHS[params.pruning],
        metric=metric,
        values=strengths,
        scores=shown.tolist(),
        chosen=strengths[best],
    )
