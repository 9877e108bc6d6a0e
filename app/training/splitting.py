"""Finds the columns that may group rows or order them in time, from their profiles."""

from typing import Literal, NamedTuple

from app.datasets.description import ColumnInfo, Description
from app.datasets.inference import column_names
from models.core.data.table import Feature
from models.evaluation.spec import EvaluationSpec

_MAX_GROUPINGS, _MAX_TIMES = 4, 2
_MIN_SUBJECTS, _MIN_OTHER_GROUPS = 5, 30
_MIN_ROWS_PER_GROUP = 1.2
_MIN_TIMES = 5


class SplitCandidate(NamedTuple):
    kind: Literal["group_by", "time_by"]
    feature: Feature


def split_candidates(
    description: Description, target: str | None, spec: EvaluationSpec
) -> list[SplitCandidate]:
    """The likeliest first; none if the user has said how to evaluate."""
    if target is None or spec.asked_method or spec.group_by or spec.time_by:
        return []
    rows = description.row_count
    columns = [c for c in description.columns if c.name != target and c.missing < rows / 2]
    columns.sort(key=lambda c: (not column_names.names_subject(c.name), -c.profile.distinct))
    groupings = [c for c in columns if _may_group(c, rows - c.missing)][:_MAX_GROUPINGS]
    times = [c for c in columns if _may_order(c)][:_MAX_TIMES]
    return [
        *(SplitCandidate("group_by", Feature(c.name, "category")) for c in groupings),
        *(SplitCandidate("time_by", c.feature) for c in times),
    ]


def _may_group(column: ColumnInfo, rows: int) -> bool:
    if rows < _MIN_ROWS_PER_GROUP * column.profile.distinct:
        return False
    if column_names.names_subject(column.name):
        return column.profile.distinct >= _MIN_SUBJECTS
    is_ordinary = column.type != "category" or column_names.names_place_or_product(column.name)
    return not is_ordinary and _MIN_OTHER_GROUPS <= column.profile.distinct <= rows / 2


def _may_order(column: ColumnInfo) -> bool:
    if column.type == "date":
        is_time = not column_names.names_birth(column.name)
    else:
        is_time = column.used_as == "number" and column_names.names_time(column.name)
    return is_time and column.profile.distinct >= _MIN_TIMES
