"""The stored form of a run of rows. It keeps each cell's text, so a column can be typed again.

One line of JSON; the words, a line each; then each column, little-endian: cell codes in the
narrowest unsigned type that holds them, or floats that never were text. Another part with more
columns of the same rows may follow.
"""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from app.datasets import cell_codes
from app.datasets.cell_codes import EMPTY, FORM_BITS, FORM_MASK, WORD, Bytes, CellCodes
from app.datasets.cells import DEFAULT_MISSING, Cells, Words, plain_figures
from app.datasets.options import DecimalMark
from app.datasets.packing import Packed, pack
from models.core.arrays import Floats, Indices

PART_BYTES = 8 << 20
"""Of text, before it is packed."""

_NO_CELL = pl.Series([None], dtype=pl.String)


class Part:
    def __init__(self, data: bytes, start: int = 0) -> None:
        self.data = data
        form_end = data.index(b"\n", start)
        self.form: dict[str, Any] = orjson.loads(data[start:form_end])
        self.row_count: int = self.form["rows"]
        self.text_bytes: int = self.form["text_bytes"]
        self.decimal: DecimalMark = self.form["decimal"]
        self._word_counts: list[int] = self.form["word_counts"]
        self.width = len(self._word_counts)
        self._word_starts = list(accumulate(self._word_counts, initial=0))
        self._words = np.frombuffer(data, np.uint8, self.form["word_bytes"], form_end + 1)
        self._columns: list[NDArray[Any]] = []
        self.end = form_end + 1 + len(self._words)
        for kind in self.form["types"]:
            self._columns.append(np.frombuffer(data, kind, self.row_count, self.end))
            self.end += self._columns[-1].nbytes

    @classmethod
    def of(cls, packed: Packed, floats: Sequence[Floats] = (), **notes: object) -> Self:
        columns = [
            codes.astype(np.min_scalar_type(largest).newbyteorder("<"))
            for codes, largest in zip(packed.codes, packed.codes.max(axis=1).tolist(), strict=True)
        ]
        columns += [values.astype("<f8") for values in floats]
        form = {
            "rows": packed.codes.shape[1],
            "text_bytes": packed.text_bytes,
            "delimiter": packed.delimiter,
            "quote": packed.quote,
            "decimal": packed.decimal,
            "word_bytes": len(packed.words),
            "word_counts": packed.word_counts.tolist() + [0] * len(floats),
            "types": [column.dtype.str for column in columns],
            **notes,
        }
        pieces = (array.data for array in (packed.words, *columns))
        return cls(b"".join([orjson.dumps(form), b"\n", *pieces]))

    @classmethod
    def of_rows(cls, rows: Iterable[Iterable[object]], width: int) -> Self:
        output = io.StringIO()
        csv.writer(output).writerows(rows)
        return cls.of(pack(output.getvalue().encode(), width))

    @classmethod
    def of_frame(cls, frame: pl.DataFrame, floats: Sequence[Floats] = (), **notes: object) -> Self:
        output = io.BytesIO()
        frame.write_csv(output, include_header=False)
        return cls.of(pack(output.getvalue(), frame.width), floats, **notes)

    @cached_property
    def columns(self) -> list[Cells]:
        """Every column: as floats where that hides nothing about its type, else as text."""
        everything = range(self.width)
        return list(self.read(everything, everything, DEFAULT_MISSING).values())

    @cached_property
    def all_words(self) -> pl.Series:
        """Those of the first column, then those of the next."""
        return _lines(self._words, self.form["delimiter"], self.form["quote"])

    def floats_follow(self, place: int, decimal: DecimalMark, missing: Sequence[str]) -> bool:
        """Whether a column's floats in `columns` are right under these rules."""
        has_no_marks = not self._word_counts[place]
        return decimal == self.decimal and (has_no_marks or set(DEFAULT_MISSING) <= set(missing))

    def read(
        self, positions: Collection[int], numbers: Collection[int], missing: Sequence[str]
    ) -> dict[int, Cells]:
        """Some columns: as floats where they are among `numbers` and plainly written."""
        floats = self._floats([p for p in positions if p in numbers and p < self.width], missing)
        found = floats | self.words([place for place in positions if place not in floats])
        return {place: found[place] for place in positions}

    def words(self, positions: Collection[int]) -> dict[int, Words]:
        """Some columns as text, with each decimal listed once."""
        distinct, rows = {}, {}
        for place in positions:
            column = self._column(place)
            if column.dtype == float or (column & FORM_MASK).min() < EMPTY:
                column, rows[place] = np.unique(column, return_inverse=True)
            distinct[place] = column
        found = self._spelt(distinct)
        return found | {p: Words(found[p].values, found[p].places[rows[p]]) for p in rows}

    def texts(self, positions: Sequence[int], rows: slice = slice(None)) -> list[pl.Series]:
        found = self._spelt({place: self._column(place)[rows] for place in positions})
        return [found[place].cells() for place in positions]

    def coded(self, place: int) -> tuple[CellCodes, pl.Series]:
        """A column's cell codes, and the words that they refer to. Floats count as words."""
        column = self._column(place)
        if column.dtype == float:
            codes = np.arange(self.row_count) << FORM_BITS | WORD
            return codes, pl.Series(column, nan_to_null=True)
        return column, self._words_of(place)

    def _column(self, place: int) -> NDArray[Any]:
        # JSON rows may bring new keys after this part was written.
        if place >= self.width:
            return np.full(self.row_count, EMPTY)
        column = self._columns[place]
        return column.astype(np.int64 if column.dtype.kind == "u" else np.float64)

    def _spelt(self, columns: dict[int, NDArray[Any]]) -> dict[int, Words]:
        found = {
            place: Words(
                pl.Series(values, nan_to_null=True).cast(pl.String), np.arange(len(values))
            )
            for place, values in columns.items()
            if values.dtype == float
        }
        decimals = {p: codes & FORM_MASK < EMPTY for p, codes in columns.items() if p not in found}
        written = self._written([columns[place][chosen] for place, chosen in decimals.items()])
        for (place, chosen), texts in zip(decimals.items(), written, strict=True):
            codes, values = columns[place], self._words_of(place)
            places = codes >> FORM_BITS
            if len(texts):
                places[chosen] = np.arange(len(values), len(values) + len(texts))
                values = values.append(texts)
            if (is_empty := codes == EMPTY).any():
                places[is_empty] = len(values)
                values = values.append(_NO_CELL)
            found[place] = Words(values, places)
        return found

    def _words_of(self, place: int) -> pl.Series:
        count = self._word_counts[place] if place < self.width else 0
        return self.all_words.slice(self._word_starts[place], count) if count else _NO_CELL.clear()

    def _written(self, columns: list[CellCodes]) -> list[pl.Series]:
        starts = list(accumulate(map(len, columns), initial=0))
        lines, size = np.empty(starts[-1] * cell_codes.MAX_LINE_BYTES, np.uint8), 0
        for codes in columns:
            size = cell_codes.write_decimals(codes, ord(self.decimal), lines, size)
        texts = _lines(lines[:size])
        return [texts.slice(start, end - start) for start, end in pairwise(starts)]

    def _floats(self, positions: Sequence[int], missing: Sequence[str]) -> dict[int, Floats]:
        """Leaves out the columns with a word that is neither a gap nor plainly a number."""
        found: dict[int, Floats] = {}
        mixed: dict[int, tuple[Indices, Indices]] = {}
        for place in positions:
            column = self._column(place)
            if column.dtype == float:
                found[place] = column
                continue
            if self._word_counts[place]:
                forms = column & FORM_MASK
                if forms.min() >= EMPTY:
                    continue
                rows = np.flatnonzero(forms == WORD)
                mixed[place] = rows, column[rows] >> FORM_BITS
            cell_codes.decode(column, found.setdefault(place, np.empty(len(column))))
        if mixed:
            # All at once, since each call to Polars costs as much as thousands of cells.
            words = pl.concat([self._words_of(place) for place in mixed], rechunk=True)
            values, is_plain = plain_figures(words, self.decimal, missing)
            spans = pairwise(accumulate((self._word_counts[p] for p in mixed), initial=0))
            for (place, (rows, places)), (start, end) in zip(mixed.items(), spans, strict=True):
                found[place][rows] = values[start + places]
                if not is_plain[start:end].all():
                    del found[place]
        return found


def side_by_side(data: bytes, positions: Iterable[int]) -> Iterator[tuple[Part, dict[int, int]]]:
    """Each part in the data, with the place in it of each of these columns that it holds."""
    part, left = Part(data), {position: position for position in positions}
    while part.end < len(data):
        yield part, {position: place for position, place in left.items() if place < part.width}
        left = {p: place - part.width for p, place in left.items() if place >= part.width}
        part = Part(data, part.end)
    yield part, left


def _lines(text: Bytes, delimiter: str = ";", quote: str | None = None) -> pl.Series:
    if not len(text):
        return _NO_CELL.clear()
    # The header keeps Polars from taking a cell for a byte-order mark or a file's magic.
    lines, schema = b"".join([b"0\n", text.data]), {"0": pl.String}
    return pl.read_csv(lines, separator=delimiter, quote_char=quote, schema=schema).to_series()
