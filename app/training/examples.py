"""A dataset's rows as examples to learn from or to test on."""

from typing import NamedTuple

import numpy as np

from app.datasets.model_schema import ModelSchema
from app.datasets.storage.table import StoredTable
from models.core.arrays import Indices
from models.core.data.table import Categorical, Feature, Table
from models.core.problems import Notice


class Examples(NamedTuple):
    table: Table
    target: Categorical | None
    kept: Indices | slice
    """Which of the dataset's rows these are."""
    warnings: list[Notice]


def read_examples(dataset: StoredTable, schema: ModelSchema) -> Examples:
    """Rows with no target are left out."""
    target = schema.target
    dataset = dataset.matched(schema.match(dataset.description, with_target=True))
    if target is None:
        table, warnings = dataset.table(schema.features, categories=schema.categories)
        return Examples(table, None, slice(None), warnings)
    # The target is read as one more category, so that the parts are parsed once.
    known = {
        **(schema.categories or {}),
        **({target: schema.classes} if schema.classes else {}),
    }
    both, warnings = dataset.table(
        [*schema.features, Feature(target, "category")], categories=known
    )
    *categories, labels = both.categories
    table = Table(schema.features, both.numbers, categories, both.texts)
    if labels.codes.min() >= 0:
        return Examples(table, labels, slice(None), warnings)
    kept = np.flatnonzero(labels.codes >= 0)
    message = f"{len(table) - len(kept):,} rows have no {target!r}, and are left out."
    warnings = [*warnings, Notice(code="rows_without_target", message=message)]
    return Examples(table.take(kept), labels.take(kept), kept, warnings)
