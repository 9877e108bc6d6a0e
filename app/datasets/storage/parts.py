"""A part: the stored form of some consecutive rows, and the interface to the packed format.

It keeps each cell's text, so a column can be given another type later. The byte layout is in
docs/stored-formats.md.
"""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from app.datasets.inference.cells import Cells, StringCells, cast_numbers
from app.datasets.model_reading import DEFAULT_MISSING
from app.datasets.options import DecimalMark
from app.datasets.storage import cell_codes
from app.datasets.storage.cell_codes import EMPTY, FORM_BITS, FORM_MASK, STRING, CellCodes
from app.datasets.storage.packing import IrregularText, PackedCells, pack
from app.datasets.swar import Bytes
from models.core.arrays import Floats, Indices, Mask

PART_BYTES = 8 << 20
"""About how much text a reader puts in one part."""

_Column = NDArray[Any]
"""Cell codes, or floats."""

_FLOAT_BYTES = 8
_NO_CELL = pl.Series([None], dtype=pl.String)


class Part:
    """Made by `of_text`, `of_rows` or `of_frame`; stored as `data`; opened as `Part(data)`."""

    def __init__(self, data: bytes, start: int = 0) -> None:
        self.data = data
        header_end = data.index(b"\n", start)
        self.header: dict[str, Any] = orjson.loads(data[start:header_end])
        self.row_count: int = self.header["rows"]
        self.text_bytes: int = self.header["text_bytes"]
        self.decimal: DecimalMark = self.header["decimal"]
        self._string_counts: list[int] = self.header["word_counts"]
        self.width = len(self._string_counts)
        self._starts = list(accumulate(self._string_counts, initial=0))
        self._strings = np.frombuffer(data, np.uint8, self.header["word_bytes"], header_end + 1)
        self._arrays: list[_Column] = []
        self.end = header_end + 1 + len(self._strings)
        for kind in self.header["types"]:
            self._arrays.append(np.frombuffer(data, kind, self.row_count, self.end))
            self.end += self._arrays[-1].nbytes

    @classmethod
    def _of(cls, packed: PackedCells, numbers: Mapping[int, _Column], **extra: object) -> Self:
        """The packed columns, with `numbers` put among them at their positions."""
        rows, string_counts = packed.codes.shape[1], packed.string_counts.tolist()
        columns: list[_Column] = list(packed.codes)
        for position in sorted(numbers):
            columns.insert(position, numbers[position])
            string_counts.insert(position, 0)
        columns = [_narrowed(column) for column in columns]
        header = {
            "rows": rows,
            "text_bytes": packed.text_bytes + _FLOAT_BYTES * rows * len(numbers),
            "delimiter": packed.delimiter,
            "quote": packed.quote,
            "decimal": packed.decimal,
            "word_bytes": len(packed.strings),
            "word_counts": string_counts,
            "types": [column.dtype.str for column in columns],
            **extra,
        }
        pieces = (array.data for array in (packed.strings, *columns))
        return cls(b"".join([orjson.dumps(header), b"\n", *pieces]))

    @classmethod
    def of_text(
        cls, text: bytes, width: int, delimiter: str, quote: str | None
    ) -> tuple[Self, Indices] | None:
        """Pack delimited text that ends with a newline; None unless all rows have this width.

        With the part come the line on which each row starts, from 0, and then the number of lines.
        """
        try:
            packed = pack(text, width, delimiter, quote)
        except IrregularText:
            return None
        return cls._of(packed, {}), packed.lines

    @classmethod
    def of_rows(cls, rows: Iterable[Iterable[object]], width: int) -> Self:
        output = io.StringIO()
        csv.writer(output).writerows(rows)
        return cls._of(pack(output.getvalue().encode(), width), {})

    @classmethod
    def of_frame(cls, frame: pl.DataFrame, **extra: object) -> Self:
        """Floats are packed directly, and other columns through their text."""
        found = enumerate(map(_without_text, frame))
        numbers = {position: column for position, column in found if column is not None}
        if len(numbers) == frame.width:
            del numbers[0]  # `pack` needs a column.
        others = frame[:, [position for position in range(frame.width) if position not in numbers]]
        output = io.BytesIO()
        others.write_csv(output, include_header=False)
        return cls._of(pack(output.getvalue(), others.width), numbers, **extra)

    def read(
        self, decimals: Mapping[int, DecimalMark | None], missing: Sequence[str]
    ) -> dict[int, Cells]:
        """Read the columns in `decimals`: {position: its decimal mark, or None for strings}.

        Floats stand in for a column's text only if they hide nothing about its type: the mark is
        the one that the part was packed with, and every cell is missing or a plain number. 007 and
        +44 are not plain, since they may be identifiers.
        """
        numbers = [p for p, mark in decimals.items() if mark == self.decimal and p < self.width]
        floats = self._floats(numbers, missing)
        found = floats | self.strings([index for index in decimals if index not in floats])
        return {index: found[index] for index in decimals}

    @cached_property
    def columns(self) -> list[Cells]:
        """Every column, read with the part's own decimal mark and the default missing markers."""
        decimals = dict.fromkeys(range(self.width), self.decimal)
        return list(self.read(decimals, DEFAULT_MISSING).values())

    def column(self, position: int, decimal: DecimalMark | None, missing: Sequence[str]) -> Cells:
        """One of `columns`, as strings if its floats could be wrong under these options."""
        cells = self.columns[position]
        markers_agree = not self._string_counts[position] or set(DEFAULT_MISSING) <= set(missing)
        if isinstance(cells, StringCells) or (decimal == self.decimal and markers_agree):
            return cells
        return self.strings([position])[position]

    @cached_property
    def all_strings(self) -> pl.Series:
        """The cells that are not packed as decimals, column after column."""
        return _lines(self._strings, self.header["delimiter"], self.header["quote"])

    def row_with_cell_over(self, characters: int) -> int | None:
        """A row that has a longer cell, if there is one."""
        if self.text_bytes > characters and (self.all_strings.str.len_bytes() > characters).any():
            for cells in self.texts(range(self.width)):
                for row in (cells.str.len_chars() > characters).arg_true():
                    return int(row)
        return None

    def strings(self, positions: Collection[int]) -> dict[int, StringCells]:
        """Columns by position, as dictionary-encoded strings."""
        distinct, rows = {}, {}
        for index in positions:
            column = self._array(index)
            if column.dtype == float or (column & FORM_MASK).min() < EMPTY:
                # By their bits, which tell 0.0 from -0.0.
                bits, rows[index] = np.unique(
                    column.view(f"u{column.itemsize}"), return_inverse=True
                )
                column = bits.view(column.dtype)
            distinct[index] = column
        found = self._decoded(distinct)
        return found | {p: StringCells(found[p].values, found[p].indices[rows[p]]) for p in rows}

    def texts(
        self, positions: Sequence[int], rows: slice | Indices = slice(None)
    ) -> list[pl.Series]:
        """Columns by position, as one string for each of these rows; null for an empty cell."""
        found = self._decoded({index: self._array(index)[rows] for index in positions})
        return [found[index].cells() for index in positions]

    def codes(self, position: int, rows: Indices) -> NDArray[Any]:
        """A number for each of these cells. Cells whose texts differ have different numbers."""
        return self._arrays[position][rows]

    def coded(self, index: int) -> tuple[CellCodes, pl.Series]:
        """For `csv_rows`: a column's cell codes, and the strings (or floats) that they index."""
        column = self._array(index)
        if column.dtype == float:
            codes = np.arange(self.row_count) << FORM_BITS | STRING
            return codes, pl.Series(column, nan_to_null=True)
        return column, self.strings_of(index)

    def _array(self, index: int) -> _Column:
        # JSON rows may bring new keys after this part was stored.
        if index >= self.width:
            return np.full(self.row_count, EMPTY)
        column = self._arrays[index]
        return column.astype(np.int64 if column.dtype.kind == "u" else np.float64)

    def _decoded(self, columns: dict[int, _Column]) -> dict[int, StringCells]:
        found = {
            index: StringCells(
                pl.Series(values, nan_to_null=True).cast(pl.String), np.arange(len(values))
            )
            for index, values in columns.items()
            if values.dtype == float
        }
        decimals = {p: codes & FORM_MASK < EMPTY for p, codes in columns.items() if p not in found}
        all_texts = self._decimal_texts(
            [columns[index][chosen] for index, chosen in decimals.items()]
        )
        for (index, chosen), texts in zip(decimals.items(), all_texts, strict=True):
            codes, values = columns[index], self.strings_of(index)
            indices = codes >> FORM_BITS
            if len(texts):
                indices[chosen] = np.arange(len(values), len(values) + len(texts))
                values = values.append(texts)
            if (is_empty := codes == EMPTY).any():
                indices[is_empty] = len(values)
                values = values.append(_NO_CELL)
            found[index] = StringCells(values, indices)
        return found

    def strings_of(self, index: int) -> pl.Series:
        count = self._string_counts[index] if index < self.width else 0
        return self.all_strings.slice(self._starts[index], count) if count else _NO_CELL.clear()

    def _decimal_texts(self, columns: list[CellCodes]) -> list[pl.Series]:
        starts = list(accumulate(map(len, columns), initial=0))
        lines, size = np.empty(starts[-1] * cell_codes.MAX_LINE_BYTES, np.uint8), 0
        for codes in columns:
            size = cell_codes.write_decimals(codes, ord(self.decimal), lines, size)
        texts = _lines(lines[:size])
        return [texts.slice(start, end - start) for start, end in pairwise(starts)]

    def _floats(self, positions: Sequence[int], missing: Sequence[str]) -> dict[int, Floats]:
        """Those of the columns that pass the rule in `read`, as floats."""
        found: dict[int, Floats] = {}
        mixed: dict[int, tuple[Indices, Indices]] = {}
        for index in positions:
            column = self._array(index)
            if column.dtype == float:
                found[index] = column
                continue
            if self._string_counts[index]:
                forms = column & FORM_MASK
                if forms.min() >= EMPTY:
                    continue
                rows = np.flatnonzero(forms == STRING)
                mixed[index] = rows, column[rows] >> FORM_BITS
            cell_codes.decode(column, found.setdefault(index, np.empty(len(column))))
        if mixed:
            # All at once, since each call to Polars costs as much as thousands of cells.
            strings = pl.concat([self.strings_of(index) for index in mixed], rechunk=True)
            values, is_plain = self._plain_numbers(strings, missing)
            spans = pairwise(accumulate((self._string_counts[p] for p in mixed), initial=0))
            for (index, (rows, indices)), (start, end) in zip(mixed.items(), spans, strict=True):
                found[index][rows] = values[start + indices]
                if not is_plain[start:end].all():
                    del found[index]
        return found

    def _plain_numbers(self, strings: pl.Series, missing: Sequence[str]) -> tuple[Floats, Mask]:
        """The strings' values, and which of the strings are missing or plain numbers."""
        values = cast_numbers(strings, self.decimal)
        is_number = np.isfinite(values) & strings.str.contains("[.,eE]").to_numpy()
        is_missing = strings.str.strip_chars(" ").is_in(missing).to_numpy()
        return np.where(is_number & ~is_missing, values, np.nan), is_number | is_missing


def _without_text(cells: pl.Series) -> _Column | None:
    """Floats as cell codes, which mostly take less room, or else as they are; None for others."""
    if cells.dtype != pl.Float64 or np.isinf(values := cells.to_numpy(writable=True)).any():
        return None
    codes = np.empty(len(values), np.int64)
    return codes if cell_codes.encode(values, codes) else values


def _narrowed(column: _Column) -> _Column:
    """In the smallest little-endian type that holds it."""
    kind = column.dtype if column.dtype == float else np.min_scalar_type(int(column.max()))
    return column.astype(kind.newbyteorder("<"))


def read_columns(
    data: bytes, decimals: Mapping[int, DecimalMark | None], missing: Sequence[str]
) -> dict[int, Cells]:
    """`Part.read` for stored data, by position in the dataset."""
    found: dict[int, Cells] = {}
    for part, indices in locate_columns(data, decimals):
        cells = part.read({index: decimals[at] for at, index in indices.items()}, missing)
        found.update(zip(indices, cells.values(), strict=True))
    return found


def locate_columns(data: bytes, positions: Iterable[int]) -> Iterator[tuple[Part, dict[int, int]]]:
    """Each part in the data, with {position in the dataset: index in the part} for its columns.

    A scored dataset stores two parts together: the predictions, and then the input.
    """
    part, left = Part(data), {position: position for position in positions}
    while part.end < len(data):
        yield part, {position: index for position, index in left.items() if index < part.width}
        left = {p: index - part.width for p, index in left.items() if index >= part.width}
        part = Part(data, part.end)
    yield part, left


def _lines(text: Bytes, delimiter: str = ";", quote: str | None = None) -> pl.Series:
    if not len(text):
        return _NO_CELL.clear()
    # The header keeps Polars from taking a cell for a byte-order mark or a file's magic.
    lines, schema = b"".join([b"0\n", text.data]), {"0": pl.String}
    return pl.read_csv(lines, separator=delimiter, quote_char=quote, schema=schema).to_series()
