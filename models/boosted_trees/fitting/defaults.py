"""What each `auto` stands for, from the size of the table."""

from typing import Any

import numpy as np

from models.boosted_trees.params import BoosterSettings, BoostParams
from models.core.splits import DEFAULT_FOLDS

_MAX_ROWS_FOR_ALL_BAGS = 100_000
_PLAIN = {"leaves": 31, "min_rows_leaf": 20, "l2": 1.0, "row_share": 1.0, "column_share": 1.0}
_SHAPES: list[dict[str, Any]] = [
    {"leaves": 40, "min_rows_leaf": 10, "l2": 2.0, "row_share": 0.8, "column_share": 0.5},
    {
        "leaves": 8,
        "min_rows_leaf": 10,
        "l2": 2.0,
        "row_share": 0.7,
        "column_share": 0.3,
        "start": "linear",
    },
    {
        "leaves": 32,
        "min_rows_leaf": 4,
        "l2": 1.0,
        "row_share": 1.0,
        "column_share": 1.0,
        "cuts": "random",
    },
]
_MAX_TREES = 1000


def bag_count(params: BoostParams, row_count: int) -> int:
    if params.bags != "auto":
        return params.bags
    return DEFAULT_FOLDS if row_count <= _MAX_ROWS_FOR_ALL_BAGS else 2


def boosters_to_try(
    params: BoostParams, row_count: int, column_count: int, score_count: int, has_texts: bool
) -> list[BoosterSettings]:
    """Where `rounds` is `auto`, theirs is the most that may be grown."""
    given = {
        name: value
        for name, value in params
        if name in BoosterSettings.model_fields and value != "auto"
    }
    blends = params.blend == "auto" and params.leaves == "auto"
    common = {
        "weight": 1.0,
        "rounds": max(int(_MAX_TREES / score_count**0.7), 20),
        "learning_rate": round(
            float(np.clip(0.05 * (row_count / 2000) ** 0.25 * score_count**0.3, 0.04, 0.3)), 3
        ),
        "cuts": "best",
        "start": "linear" if has_texts else "constant",
    }
    tried = []
    for shape in _SHAPES if blends else [_PLAIN]:
        fewest = {"min_rows_leaf": int(np.clip(row_count // 25, 1, shape["min_rows_leaf"]))}
        tried.append(BoosterSettings(**common | shape | fewest | given))
    if params.blend == "auto":
        return tried
    left = 1 - sum(booster.weight for booster in params.blend)
    return [tried[0].model_copy(update={"weight": left}), *params.blend]
