"""A dataset's rows as examples to learn from or to test on."""

from typing import NamedTuple

import numpy as np

from app.datasets.description import Description
from app.datasets.ingest import warnings_for_model
from app.datasets.model_schema import ModelSchema
from app.datasets.storage.table import StoredTable
from models.core.arrays import Floats, Indices
from models.core.contract import Target
from models.core.data.table import Categorical, Feature, Table
from models.core.problems import Notice
from models.tasks.contract import Task


class Examples(NamedTuple):
    table: Table
    target: Target
    kept: Indices | slice
    """Which of the dataset's rows these are."""
    warnings: list[Notice]


def read_examples(
    dataset: StoredTable, schema: ModelSchema, task: Task, parts: range | None = None
) -> Examples:
    """Rows with no target are left out."""
    dataset = dataset.matched(schema, with_target=True)
    examples = _examples(dataset, schema, task, parts)
    uploaded = _upload_warnings(dataset.description, schema)
    said = {(notice["code"], notice["loc"][-1]) for notice in uploaded}
    found = [n for n in examples.warnings if (n["code"], n.get("loc", [""])[-1]) not in said]
    return examples._replace(warnings=uploaded + found)


def _upload_warnings(matched: Description, schema: ModelSchema) -> list[Notice]:
    """What the upload said of these columns, less what it said of a type that is not used."""
    if schema.categories is not None:
        return warnings_for_model(matched)
    types = dict(schema.features)
    retyped = {c.name for c in matched.columns if types.get(c.name, c.used_as) != c.used_as}
    return [notice for notice in matched.warnings if notice["loc"][-1] not in retyped]


def _examples(
    dataset: StoredTable, schema: ModelSchema, task: Task, parts: range | None
) -> Examples:
    target = schema.target
    if target is None:
        table, warnings = dataset.table(schema.features, parts, categories=schema.categories)
        return Examples(table, None, slice(None), warnings)
    # The target is read as one more column, so that the parts are parsed once.
    known = {**(schema.categories or {}), **({target: schema.classes} if schema.classes else {})}
    both, warnings = dataset.table(
        [*schema.features, Feature(target, task.target_type)], parts, categories=known
    )
    truth: Categorical | Floats
    if task.target_type == "category":
        table = Table(schema.features, both.numbers, both.categories[:-1], both.texts)
        truth = both.categories[-1]
        is_known = truth.codes >= 0
    else:
        table = Table(schema.features, both.numbers[:, :-1].copy(), both.categories, both.texts)
        truth = both.numbers[:, -1].copy()
        is_known = ~np.isnan(truth)
    if is_known.all():
        return Examples(table, truth, slice(None), warnings)
    kept = np.flatnonzero(is_known)
    message = f"{len(table) - len(kept):,} rows have no {target!r}, and are left out."
    warnings = [*warnings, Notice(code="rows_without_target", message=message)]
    return Examples(table.take(kept), truth.take(kept), kept, warnings)
