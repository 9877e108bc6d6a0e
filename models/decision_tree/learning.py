"""Resolves every `auto`, then grows and prunes the tree."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.contract import FitContext, Training
from models.core.fitted_state import FittedState
from models.core.problems import Notice
from models.decision_tree.growth.assembly import assemble_tree
from models.decision_tree.growth.columns import SortedColumns, sort_columns
from models.decision_tree.growth.grower import GrownTree, grow
from models.decision_tree.params import STRENGTHS, TreeParams
from models.decision_tree.pruning import leaves_at
from models.decision_tree.rare_classes import favour_rare_class, spare_rare_classes
from models.decision_tree.search import search_strength

_MIN_SEARCH_ROWS = 10
_SEARCH_SHARE = 0.7
_ROWS_SORTED_AGAIN = range(60_000, 300_000)
"""At these sizes the search's one fold is most of the table, so sorting twice saves memory."""


def learn(training: Training, params: TreeParams, context: FitContext) -> FittedState:
    columns: Callable[[], SortedColumns] = partial(sort_columns, training.encoding, training.rows)
    if training.rows.size not in _ROWS_SORTED_AGAIN:
        columns = cache(columns)
    params, curves = _resolved(params, training.rows.size), []
    strength = STRENGTHS.get(params.pruning)
    if strength and getattr(params, strength) == "auto":
        curves = [search_strength(training, columns, params, _stage(context, 0, _SEARCH_SHARE))]
        params = params.model_copy(update={strength: curves[0]["chosen"]})
        context = _stage(context, _SEARCH_SHARE, 1)
    growth = grow(training, columns(), params, context.progress)
    del columns
    tree = assemble_tree(growth, training, params)
    root_gains, plain_weights = _root_gains(growth, params, tree.weights[0]), tree.class_weights
    del growth
    if params.safeguards:
        tree = favour_rare_class(tree)
    if strength:
        leaves = leaves_at(tree, params.pruning, getattr(params, strength))
        tree = tree.pruned(spare_rare_classes(tree, leaves) if params.safeguards else leaves)
    context.progress(1)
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


def _stage(context: FitContext, start: float, end: float) -> FitContext:
    """The context for a part of the fit, whose progress runs from `start` to `end`."""
    return replace(context, progress=lambda share: context.progress(start + (end - start) * share))


def _resolved(params: TreeParams, row_count: int) -> TreeParams:
    """With every `auto` replaced, except a strength of pruning that is to be searched for."""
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


def _root_gains(growth: GrownTree, params: TreeParams, weight: float) -> dict[str, NDArray[Any]]:
    """The arrays that keep each column's best split of the root, whose weight is `weight`."""
    candidates = growth.root_candidates
    unit = candidates["split_information"] if params.criterion == "gain_ratio" else weight
    return {
        "root_columns": candidates["column"].astype(np.int32),
        "root_gains": np.maximum(candidates["gain"], 0) / weight,
        "root_scores": candidates["score"] / unit,
    }
