"""Reads the columns that may group a dataset's rows or order them in time."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.datasets.description import Description
from app.datasets.inference import column_names
from app.datasets.storage.table import StoredTable
from app.training.examples import Examples
from app.training.splitting import SplitCandidate
from models.core.arrays import Floats, Indices
from models.core.data.table import Feature, Table
from models.core.splits import SplitKey
from models.evaluation.split_choice import SuspectedKey

_MAX_VALUES_IN_A_CYCLE = 60
"""Such as minutes, weeks or days of the month."""
_MOSTLY = 0.99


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
