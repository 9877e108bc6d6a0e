"""Answers together the one-row requests that arrive in the same turn of the event loop.

Most of what one row costs is the calls into NumPy and the kernels, which a batch makes once. No
request waits for others to come: a lone one is a batch of one.
"""

import asyncio
from functools import cached_property
from typing import Any

import numpy as np

from app.serving.cell_warnings import OddCells
from app.serving.served import ServedModel
from models.core.contract import Json
from models.core.data.table import Categorical, Table

_MAX_MICROSECONDS = 2000
_FIRST_ROW = np.zeros(1, np.int64)


class _Batch:
    def __init__(self, served: ServedModel) -> None:
        self.served = served
        self.tables: list[Table] = []
        self.microseconds = 0.0

    @cached_property
    def answers(self) -> tuple[list[Json], dict[int, list[OddCells]]]:
        """Each row's prediction; and its odd cells, as if it were the only row."""
        answers = self.served.answer(_joined(self.tables))
        odd_cells: dict[int, list[OddCells]] = {}
        for found in answers.odd_cells:
            for place, row in enumerate(found.rows.tolist()):
                value: list[Any] = [found.values[place]]
                alone = found._replace(rows=_FIRST_ROW, values=value)
                odd_cells.setdefault(row, []).append(alone)
        return self.served.as_objects(answers), odd_cells


class Batcher:
    """Used from the event loop only."""

    def __init__(self) -> None:
        self._open: dict[ServedModel, _Batch] = {}

    async def answer(
        self, served: ServedModel, row: Table, microseconds: float
    ) -> tuple[Json, list[OddCells] | None]:
        batch = self._open.get(served)
        if batch is None or batch.microseconds > _MAX_MICROSECONDS:
            batch = self._open[served] = _Batch(served)
        place = len(batch.tables)
        batch.tables.append(row)
        batch.microseconds += microseconds
        try:
            await asyncio.sleep(0)
        finally:
            self._open.pop(served, None)
        predictions, odd_cells = batch.answers
        return predictions[place], odd_cells.get(place)


def _joined(rows: list[Table]) -> Table:
    first = rows[0]
    if len(rows) == 1:
        return first
    categories = []
    for column in range(len(first.categories)):
        cells = [row.categories[column] for row in rows]
        is_given = np.concatenate([cell.codes for cell in cells]) >= 0
        codes = np.where(is_given, is_given.cumsum(dtype=np.int32) - 1, np.int32(-1))
        values = [cell.values[cell.codes[0]] for cell in cells if cell.codes[0] >= 0]
        categories.append(Categorical(codes, values))
    texts = [[row.texts[column][0] for row in rows] for column in range(len(first.texts))]
    return Table(first.features, np.concatenate([row.numbers for row in rows]), categories, texts)
