"""What each `auto` stands for, before the search on held-out rows."""

from math import sqrt
from typing import Any, NamedTuple

from models.boosted_trees.params import BoosterSettings, BoostParams
from models.core.splits import DEFAULT_FOLDS, MAX_CROSS_VALIDATED_ROWS

_Shape = dict[str, Any]

_PLAIN: _Shape = {
    "weight": 1.0,
    "rounds": 500,
    "leaves": 31,
    "learning_rate": 0.1,
    "min_rows_leaf": 20,
    "l2": 1.0,
    "row_share": 1.0,
    "column_share": 1.0,
    "cuts": "best",
}
_SAMPLED = {"min_rows_leaf": 10, "l2": 2.0}
# Deep trees, small corrections to a linear model, and smooth trees: each suits other tables.
_BLENDED: list[_Shape] = [
    _SAMPLED | {"rounds": 400, "leaves": 32, "row_share": 0.8, "column_share": 0.4},
    _SAMPLED
    | {"rounds": 600, "leaves": 8, "row_share": 0.7, "column_share": 0.3, "start": "linear"},
    {"leaves": 32, "min_rows_leaf": 4, "cuts": "random"},
]
_FOR_LARGE_TABLES: _Shape = {"leaves": 63, "l2": 5.0, "row_share": 0.5, "column_share": 0.7}
_FOR_MANY_CLASSES: _Shape = {"leaves": 24, "min_rows_leaf": 4, "cuts": "random", "start": "linear"}

_MANY_CLASSES = 12
_MANY_ROWS, _USUAL_COLUMNS = 100_000, 50
_ROWS_WORTH_A_SEARCH = 5000
"""With fewer, a column costs more in the search for splits than in reading its rows."""
_MAX_LINEAR_COLUMNS = 1000
_MAX_TREES_PER_BAG, _LEAST_ROUNDS = 2500, 4
_LEAST_LEAVES_IN_TABLE = 25


class TableSize(NamedTuple):
    rows: int
    columns: int
    scores: int
    has_texts: bool

    @property
    def is_large(self) -> bool:
        """Whether it costs as much as `_MANY_ROWS` of a usual table."""
        rows = max(self.rows, _ROWS_WORTH_A_SEARCH)
        return rows * max(self.columns / _USUAL_COLUMNS, 1) * sqrt(self.scores) > _MANY_ROWS


def bag_count(params: BoostParams, size: TableSize) -> int:
    if params.bags != "auto":
        return params.bags
    return 2 if size.is_large and size.rows > MAX_CROSS_VALIDATED_ROWS else DEFAULT_FOLDS


def boosters_to_try(params: BoostParams, size: TableSize) -> list[BoosterSettings]:
    """Under `rounds: auto`, a booster's `rounds` is its limit, which bounds the model's size."""
    names = BoosterSettings.model_fields
    given = {name: value for name, value in params if name in names and value != "auto"}
    tried = [BoosterSettings(**_sized(shape, size) | given) for shape in _shapes(params, size)]
    if params.blend == "auto":
        return tried
    left = 1 - sum(booster.weight for booster in params.blend)
    return [tried[0].model_copy(update={"weight": left}), *params.blend]


def _shapes(params: BoostParams, size: TableSize) -> list[_Shape]:
    if params.leaves != "auto" or params.blend != "auto":
        return [_PLAIN]
    if size.scores > _MANY_CLASSES:
        return [_FOR_MANY_CLASSES]
    return [_FOR_LARGE_TABLES] if size.is_large else _BLENDED


def _sized(shape: _Shape, size: TableSize) -> _Shape:
    fields: _Shape = _PLAIN | {"start": "linear" if size.has_texts else "constant"} | shape
    rounds = min(fields["rounds"] / sqrt(size.scores), _MAX_TREES_PER_BAG / size.scores)
    return fields | {
        "rounds": max(int(rounds), _LEAST_ROUNDS),
        "min_rows_leaf": min(fields["min_rows_leaf"], max(size.rows // _LEAST_LEAVES_IN_TABLE, 1)),
        "start": "constant" if size.columns > _MAX_LINEAR_COLUMNS else fields["start"],
    }
