"""Resolves every `auto`, then grows and prunes the tree."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.contract import FitContext, Training
from models.core.fitted_state import FittedState
from models.decision_tree.growth.assembly import assemble_tree
from models.decision_tree.growth.columns import SortedColumns, sort_columns
from models.decision_tree.growth.grower import GrownTree, grow
from models.decision_tree.params import MAX_SHRUNK_CLASSES, STRENGTHS, TreeParams
from models.decision_tree.pruning import leaves_at
from models.decision_tree.search import search

_MIN_SEARCH_ROWS = 10
_SEARCH_SHARE = 0.7
_ROWS_SORTED_AGAIN = range(60_000, 300_000)
"""At these sizes the search's one fold is most of the table, so sorting twice saves memory."""


def learn(training: Training, params: TreeParams, context: FitContext) -> FittedState:
    if problem := params.unsuited(len(training.classes)):
        raise problem
    columns: Callable[[], SortedColumns] = partial(sort_columns, training.encoding, training.rows)
    if training.rows.size not in _ROWS_SORTED_AGAIN:
        columns = cache(columns)
    params, curves = _resolved(params, training), []
    if "auto" in params.model_dump().values():
        curves = search(training, columns, params, _stage(context, 0, _SEARCH_SHARE))
        params = params.model_copy(update={each["parameter"]: each["chosen"] for each in curves})
        context = _stage(context, _SEARCH_SHARE, 1)
    growth = grow(training, columns(), params, context.progress)
    del columns
    tree = assemble_tree(growth, training, params)
    root_gains = _root_gains(growth, params, tree.weights[0])
    del growth
    if strength := STRENGTHS.get(params.pruning):
        tree = tree.pruned(leaves_at(tree, params.pruning, getattr(params, strength)))
    context.progress(1)
    return FittedState(params.model_dump(), tree.arrays() | root_gains, curves=curves)


def _stage(context: FitContext, start: float, end: float) -> FitContext:
    """The context for a part of the fit, whose progress runs from `start` to `end`."""
    return replace(context, progress=lambda share: context.progress(start + (end - start) * share))


def _resolved(params: TreeParams, training: Training) -> TreeParams:
    """With every `auto` replaced, except those that are to be searched for."""
    tiny, class_count = training.rows.size < _MIN_SEARCH_ROWS, len(training.classes)
    pruning, safeguards = params.implied_pruning, params.safeguards
    if pruning == "auto":
        pruning = "none" if tiny else "mdl" if class_count else "cost_complexity"
    if safeguards == "auto":
        safeguards = pruning != "none" and not params.is_textbook
    shrinks = safeguards and not tiny and class_count <= MAX_SHRUNK_CLASSES
    usual: dict[str, Any] = {
        "splits": "binary",
        "criterion": "information_gain" if class_count else "variance",
        "pruning": pruning,
        "min_rows_leaf": 1,
        "safeguards": safeguards,
        "shrinkage": "auto" if shrinks else 0.0,
        "leaf_cost": "auto" if not tiny else 0.5 if class_count else 0.0,
        "leaf_bits": 2.0 if tiny else "auto",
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
