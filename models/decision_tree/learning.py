"""Settles every `auto`, then grows and prunes the tree."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.contract import FitContext, Training
from models.core.fitted_state import FittedState
from models.core.problems import Notice
from models.decision_tree.columns import Columns, sort_columns
from models.decision_tree.growth import Growth, grow
from models.decision_tree.params import STRENGTHS, TreeParams
from models.decision_tree.pruning import leaves_at
from models.decision_tree.rare import favour_rare_class, spare_rare_classes
from models.decision_tree.search import search_strength
from models.decision_tree.tree import tree_of_growth

_MIN_SEARCH_ROWS = 10
_SEARCH_SHARE = 0.7
_ROWS_SORTED_AGAIN = range(60_000, 300_000)
"""Here the search has one fold, of much of the table: a second sort spares holding both."""


def learn(training: Training, params: TreeParams, run: FitContext) -> FittedState:
    columns: Callable[[], Columns] = partial(sort_columns, training.encoding, training.rows)
    if training.rows.size not in _ROWS_SORTED_AGAIN:
        columns = cache(columns)
    params, curves = _settled(params, training.rows.size), []
    strength = STRENGTHS.get(params.pruning)
    if strength and getattr(params, strength) == "auto":
        curves = [search_strength(training, columns, params, _stage(run, 0, _SEARCH_SHARE))]
        params = params.model_copy(update={strength: curves[0]["chosen"]})
        run = _stage(run, _SEARCH_SHARE, 1)
    growth = grow(training, columns(), params, run.progress)
    del columns
    tree = tree_of_growth(growth, training, params)
    root_gains, plain_weights = _root_gains(growth, params, tree.weights[0]), tree.class_weights
    del growth
    if params.safeguards:
        tree = favour_rare_class(tree)
    if strength:
        leaves = leaves_at(tree, params.pruning, getattr(params, strength))
        tree = tree.cut(spare_rare_classes(tree, leaves) if params.safeguards else leaves)
    run.progress(1)
    warnings = [
        Notice(
            code="rare_class_lifted",
            message=f"The tree would never have predicted {label!r}, so its rows count "
            f"{factor:.3g} times, which raises its probabilities. To stop that, "
            "set safeguards: false.",
        )
        for label, factor in zip(training.classes, tree.class_weights / plain_weights, strict=True)
        if factor > 1
    ]
    return FittedState(
        params.model_dump(), tree.arrays() | root_gains, curves=curves, warnings=warnings
    )


def _stage(run: FitContext, start: float, end: float) -> FitContext:
    return replace(run, progress=lambda share: run.progress(start + (end - start) * share))


def _settled(params: TreeParams, row_count: int) -> TreeParams:
    """With every `auto` replaced, but a strength of pruning that can be searched for."""
    tiny = row_count < _MIN_SEARCH_ROWS
    pruning = params.implied_pruning
    if pruning == "auto":
        pruning = "none" if tiny else "pessimistic"
    usual: dict[str, Any] = {
        "splits": "binary",
        "criterion": "information_gain",
        "pruning": pruning,
        "min_rows_leaf": 1,
        "safeguards": pruning != "none" and params.criterion != "entropy_sum",
        "leaf_cost": 0.5 if tiny else "auto",
        "confidence": 0.25 if tiny else "auto",
    }
    usual |= {name: None for kind, name in STRENGTHS.items() if kind != pruning}
    unset = {name for name, value in params if value in ("auto", None)}
    return params.model_copy(update={name: usual[name] for name in unset & usual.keys()})


def _root_gains(growth: Growth, params: TreeParams, weight: float) -> dict[str, NDArray[Any]]:
    candidates = growth.root_candidates
    unit = candidates["split_mass"] if params.criterion == "gain_ratio" else weight
    return {
        "root_columns": candidates["column"].astype(np.int32),
        "root_gains": np.maximum(candidates["gain"], 0) / weight,
        "root_scores": candidates["score"] / unit,
    }
