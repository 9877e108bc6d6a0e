"""What each `auto` stands for, before any held-out row has had a say."""

from typing import Any

import numpy as np

from models.boosted_trees.params import BoosterSettings, BoostParams
from models.core.splits import DEFAULT_FOLDS

_PLAIN = {"rounds": 500, "leaves": 31, "min_rows_leaf": 20, "l2": 1.0}
_FOR_MANY_ROWS = _PLAIN | {"leaves": 63, "l2": 5.0, "row_share": 0.5, "column_share": 0.7}
# Deep trees, small corrections to a linear model, and smooth trees: each suits other tables.
_SHAPES: list[dict[str, Any]] = [
    {"rounds": 400, "leaves": 32, "min_rows_leaf": 10, "row_share": 0.8, "column_share": 0.4},
    {"rounds": 600, "leaves": 8, "row_share": 0.7, "column_share": 0.3, "start": "linear"},
    {"rounds": 500, "leaves": 32, "min_rows_leaf": 4, "l2": 1.0, "cuts": "random"},
]
_COMMON = {
    "weight": 1.0,
    "learning_rate": 0.1,
    "min_rows_leaf": 10,
    "l2": 2.0,
    "row_share": 1.0,
    "column_share": 1.0,
    "cuts": "best",
}
_MANY_ROWS = 100_000
_MAX_LINEAR_COLUMNS = 1000
_LEAST_ROUNDS = 20
_LEAST_LEAVES_IN_TABLE = 25


def bag_count(params: BoostParams, row_count: int) -> int:
    if params.bags != "auto":
        return params.bags
    return DEFAULT_FOLDS if row_count <= _MANY_ROWS else 2


def boosters_to_try(
    params: BoostParams, row_count: int, column_count: int, score_count: int, has_texts: bool
) -> list[BoosterSettings]:
    """Where `rounds` is `auto`, theirs is the most that may be grown, which bounds the model."""
    names = BoosterSettings.model_fields
    given = {name: value for name, value in params if name in names and value != "auto"}
    shapes = _SHAPES if row_count <= _MANY_ROWS else [_FOR_MANY_ROWS]
    tried = []
    for shape in shapes if params.blend == params.leaves == "auto" else [_PLAIN]:
        fields: dict[str, Any] = _COMMON | {"start": "linear" if has_texts else "constant"} | shape
        fields["rounds"] = max(int(fields["rounds"] / np.sqrt(score_count)), _LEAST_ROUNDS)
        most = max(row_count // _LEAST_LEAVES_IN_TABLE, 1)
        fields["min_rows_leaf"] = min(fields["min_rows_leaf"], most)
        if column_count > _MAX_LINEAR_COLUMNS:
            fields["start"] = "constant"
        tried.append(BoosterSettings(**fields | given))
    if params.blend == "auto":
        return tried
    left = 1 - sum(booster.weight for booster in params.blend)
    return [tried[0].model_copy(update={"weight": left}), *params.blend]
