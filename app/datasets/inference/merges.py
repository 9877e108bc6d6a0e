"""Finds cells that differ as written but not as numbers, such as the versions 1.1 and 1.10."""

import re

import numpy as np

from app.datasets.inference.cells import Cells, StringCells
from app.datasets.inference.stats import stratified_rows
from app.datasets.options import DecimalMark
from app.datasets.storage.parts import Part
from models.core.arrays import Floats

_SAMPLE_CELLS = 40_000
_MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS = 400, 5000
_PAIRS = 50
_CURRENCY = "[$€£¥₹]"


class MergeSearch:
    """Looks in a sample of each part of one column."""

    def __init__(self, position: int, decimal: DecimalMark) -> None:
        self._position, self._decimal = position, decimal
        self.pair: tuple[str, str] | None = None
        """Two cells that are read as one number."""
        self.currencies: set[str] = set()

    def add(self, part: Part, cells: Cells, values: Floats) -> None:
        if (size := min(_SAMPLE_CELLS // part.width, _MAX_SAMPLE_ROWS)) < _MIN_SAMPLE_ROWS:
            return
        rows = stratified_rows(len(values) // size + 1, len(values))
        if isinstance(cells, StringCells):
            texts = cells.values.gather(np.unique(cells.indices[rows[np.isfinite(values[rows])]]))
            self.currencies.update(texts.str.extract(_CURRENCY, 0).drop_nulls().unique())
        rows = rows[values[rows].argsort()]
        codes, values = part.codes(self._position, rows), values[rows]
        starts = np.flatnonzero((values[1:] == values[:-1]) & (codes[1:] != codes[:-1]))
        if self.pair or not len(starts):
            return
        _, firsts = np.unique(values[starts], return_index=True)
        starts = starts[firsts[:: len(firsts) // _PAIRS + 1]]
        ones, others = (part.texts([self._position], rows[at])[0] for at in (starts, starts + 1))
        pairs = (sorted(map(str.strip, pair)) for pair in zip(ones, others, strict=True))
        self.pair = next(((a, b) for a, b in pairs if self._may_be_codes(a, b)), None)

    def _may_be_codes(self, one: str, other: str) -> bool:
        """Whether they have other digits in one notation. 7 and 7.0, or 100 and 1e2, have not."""
        notations = {re.sub("[^e%]", "", text.lower()) for text in (one, other)}
        padding = rf"{re.escape(self._decimal)}0*(?![0-9])|[^0-9]"
        digits = {re.sub(padding, "", text).lstrip("0") for text in (one, other)}
        return len(notations) == 1 and len(digits) == 2
