"""Finds, by their content, the rows of a test dataset that a model learnt from."""

import numpy as np

from app.datasets.storage.table import StoredTable
from app.training.evaluate import examples_for
from models.core.arrays import Indices, Mask
from models.core.data.encoding import Encoding
from models.core.data.hashing import Hashes, is_among, row_hashes
from models.core.data.table import Feature, Table
from models.core.model_file import ModelFile

_MAX_COPIES = 4


def learnt_rows(
    saved: ModelFile, training: StoredTable, test: StoredTable, *, are_kept: bool = False
) -> Mask:
    """For each row of `test`, whether it is a row of `training`, the model's own dataset.

    Equal features make it so, whatever the label: to keep the rows whose label differs would keep
    just those on which the model is wrong. Features that several training rows share do not name
    a row, and there the other columns that both datasets have, such as an id, must be equal too.
    Kept rows have no such columns, but are new events if their features are common ones.
    """
    encoding = saved.model.encoding
    learnt, tested = examples_for(saved, training), examples_for(saved, test)
    known, asked = _hashes(encoding, learnt.table), _hashes(encoding, tested.table)
    found = is_among(asked, known)
    distinct, counts = np.unique(known, return_counts=True)
    used = {saved.about["target"], *(feature.name for feature in encoding.inputs)}
    if are_kept:
        found &= is_among(asked, distinct[counts <= _MAX_COPIES])
    elif counts.max() > 1 and (others := _shared_columns(training, test, used)):
        theirs, ours = _rows_of(training, others, learnt.kept), _rows_of(test, others, tested.kept)
        encoding, rows = Encoding.learn(theirs)
        is_same = is_among(3 * asked + _hashes(encoding, ours), 3 * known + row_hashes(rows))
        found &= is_same | ~is_among(asked, distinct[counts > 1])
    is_learnt = np.zeros(test.description.row_count, bool)
    is_learnt[tested.kept] = found
    return is_learnt


def _hashes(encoding: Encoding, table: Table) -> Hashes:
    return row_hashes(encoding.encode(table)[0])


def _rows_of(dataset: StoredTable, features: list[Feature], kept: Indices | slice) -> Table:
    table = dataset.table(features)[0]
    return table if isinstance(kept, slice) else table.take(kept)


def _shared_columns(first: StoredTable, second: StoredTable, but: set[str | None]) -> list[Feature]:
    """Those of the same name and type, as features that are compared whole."""
    types = {column.name: column.type for column in second.description.columns}
    return [
        Feature(column.name, column.type if column.type in ("number", "date") else "category")
        for column in first.description.columns
        if column.name not in but and types.get(column.name) == column.type
    ]
