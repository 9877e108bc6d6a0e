"""Finds the columns that may group a dataset's rows or order them in time, and reads them."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from app.datasets.description import ColumnInfo, Description
from app.datasets.inference import column_names
from app.datasets.storage.table import StoredTable
from app.training.examples import Examples
from models.core.arrays import Floats, Indices
from models.core.data.table import Feature, Table
from models.core.splits import SplitKey
from models.evaluation.spec import EvaluationSpec
from models.evaluation.split_choice import SuspectedKey

_MAX_GROUPINGS, _MAX_TIMES = 4, 2
_MIN_SUBJECTS, _MIN_OTHER_GROUPS = 5, 30
_MIN_ROWS_PER_GROUP = 1.2
_MIN_TIMES = 5
_MAX_VALUES_IN_A_CYCLE = 60
"""Such as minutes, weeks or days of the month."""
_MOSTLY = 0.99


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


def read_key(dataset: StoredTable, candidate: SplitCandidate, kept: Indices | slice) -> SplitKey:
    kind, feature = candidate
    if kind == "group_by":
        return SplitKey(kind, feature.name, dataset.labels(feature.name).codes[kept])
    return SplitKey(kind, feature.name, dataset.table([feature])[0].numbers[kept, 0])


def suspected_keys(
    dataset: StoredTable, candidates: Sequence[SplitCandidate], examples: Examples
) -> Iterator[SuspectedKey]:
    for candidate in candidates:
        key = read_key(dataset, candidate, examples.kept)
        if key.kind == "group_by" or _orders_rows(key, candidate.feature, examples.table.features):
            yield SuspectedKey(key, column_names.names_subject(key.column))


def _orders_rows(key: SplitKey, column: Feature, features: Sequence[Feature]) -> bool:
    if _is_sorted(key.values):
        return True
    # A date that the user left out is often the outcome's, such as that of a cancellation.
    if column not in features:
        return False
    # A car's year or a booking's month is no count of time.
    is_count = len(np.unique(key.values)) > _MAX_VALUES_IN_A_CYCLE
    return column.type == "date" or (is_count and "year" not in column.name.lower())


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return len(steps) > 0 and bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) >= _MOSTLY)


def ever_changing(description: Description, table: Table, key: SplitKey | None) -> set[str]:
    """The ids and the counts of time, whose new values are no sign of drift."""
    numbers = (feature.name for feature in table.features if feature.is_numeric)
    return {
        *([key.column] if key else ()),
        *(column.name for column in description.columns if column.type == "id"),
        *(
            name
            for column, name in enumerate(numbers)
            if column_names.names_time(name) and _is_sorted(table.numbers[:, column])
        ),
    }
