"""The stored form of a run of rows: one line of JSON, then the cells as delimited text.

Text loses nothing, so a column can be given another type later. A regular stretch of a CSV file is
stored as it came, and parsing it again costs little more than decoding a binary format would.
"""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import orjson
import polars as pl

from app.datasets.cells import DEFAULT_MISSING
from app.datasets.options import DecimalMark

PART_BYTES = 8 << 20
_HEAD_ROWS = 100
_SCAN_BYTES = 1 << 18


class Part:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.form: dict[str, Any] = orjson.loads(data[: data.index(b"\n")])
        self.width: int = self.form["width"]

    @classmethod
    def of_text(
        cls, text: bytes, width: int, delimiter: str = ",", quote: str | None = '"', **notes: object
    ) -> Self:
        form = {"width": width, "delimiter": delimiter, "quote": quote, **notes}
        line_end = b"" if text.endswith(b"\n") else b"\n"
        return cls(b"".join((orjson.dumps(form), b"\n", text, line_end)))

    @classmethod
    def of_rows(cls, rows: Iterable[Iterable[object]], width: int) -> Self:
        output = io.StringIO()
        csv.writer(output).writerows(rows)
        return cls.of_text(output.getvalue().encode(), width)

    @classmethod
    def of_frame(cls, frame: pl.DataFrame, **notes: Any) -> Self:
        output = io.BytesIO()
        frame.write_csv(output, include_header=False)
        return cls.of_text(output.getvalue(), frame.width, **notes)

    @cached_property
    def decimal(self) -> DecimalMark:
        """The mark with which floats are parsed."""
        start = self.data.index(b"\n")
        has_comma = self.form["delimiter"] != "," and self.data.find(b",", start) > 0
        return "," if has_comma and self.data.find(b".", start) < 0 else "."

    @cached_property
    def texts(self) -> list[pl.Series]:
        """Every column as text."""
        return self._parse(range(self.width))

    @cached_property
    def head(self) -> list[pl.Series]:
        """The first rows of every column as text."""
        return self._parse(range(self.width), rows=_HEAD_ROWS)

    @cached_property
    def columns(self) -> list[pl.Series]:
        """Every column: as floats where that hides nothing about its type, else as text."""
        plain = self._plain(range(self.width))
        whole = [place for place, values in plain.items() if not (values > np.floor(values)).any()]
        if whole and self._may_hold_codes():
            for place in whole:
                del plain[place]
        return self._parse_numbers(range(self.width), plain)

    def floats_follow(self, decimal: DecimalMark, missing: Sequence[str]) -> bool:
        """Whether the floats that this part gives are right for a column with these rules."""
        return decimal == self.decimal and self._gap in missing

    def read(self, positions: Iterable[int], numbers: Collection[int] = ()) -> dict[int, pl.Series]:
        """Some columns as text, or as floats where they are among `numbers` and plainly written."""
        wanted = set(positions)
        # JSON rows may bring new keys after this part was written.
        stored = sorted(place for place in wanted if place < self.width) or [0]
        plain = self._plain(place for place in stored if place in numbers)
        found = dict(zip(stored, self._parse_numbers(stored, plain), strict=True))
        empty = pl.Series(dtype=pl.String).clear(len(found[stored[0]]))
        return {place: found.get(place, empty) for place in wanted}

    @cached_property
    def _gap(self) -> str:
        """The one mark of a gap that the parser is told to expect among numbers."""
        cells = pl.concat(self.head, rechunk=True)
        seen = Counter(cells.filter(cells.is_in(DEFAULT_MISSING)))
        return max(seen, key=seen.__getitem__, default="NA")

    def _plain(self, positions: Iterable[int]) -> dict[int, Any]:
        """The first values of those columns that start with nothing but numbers and gaps."""
        if not (positions := list(positions)):
            return {}
        cells = pl.concat([self.head[place] for place in positions], rechunk=True)
        cells = cells.str.strip_chars_start(" ").str.replace(self.decimal, ".", literal=True)
        values = cells.cast(pl.Float64, strict=False).to_numpy().reshape(len(positions), -1)
        gaps = cells.is_in(["", self._gap]).fill_null(True).to_numpy().reshape(values.shape)
        finite = np.isfinite(values)
        plain = (finite | gaps).all(axis=1) & finite.any(axis=1)
        return {positions[row]: values[row] for row in np.flatnonzero(plain).tolist()}

    def _may_hold_codes(self) -> bool:
        """Whether a cell could be an integer with a plus sign or a leading zero."""
        if b"+" in self.data:
            return True
        data = np.frombuffer(self.data, np.uint8)
        for start in range(0, len(data), _SCAN_BYTES):
            piece = data[start : start + _SCAN_BYTES + 3]
            # Line ends, spaces and quotes all sort before the minus sign.
            opens = (piece[:-3] < ord("-")) | (piece[:-3] == ord(self.form["delimiter"]))
            padded = opens & (piece[1:-2] == ord("0")) & (piece[2:-1] - ord("0") < 10)
            # Dates and times have leading zeros too.
            if padded.any() and piece[3:][padded].tobytes().strip(b"-./:"):
                return True
        return False

    def _parse_numbers(self, positions: Sequence[int], plain: Collection[int]) -> list[pl.Series]:
        if plain:
            try:
                columns = self._parse(positions, plain)
            except pl.exceptions.ComputeError:
                pass  # Some later cell is not a plain number.
            else:
                floats = [column for column in columns if column.dtype == pl.Float64]
                if pl.concat(floats).is_finite().all():
                    return columns
        return self.texts if len(positions) == self.width else self._parse(positions)

    def _parse(
        self, positions: Sequence[int], floats: Collection[int] = (), rows: int | None = None
    ) -> list[pl.Series]:
        return pl.read_csv(
            self.data,
            skip_lines=1,
            has_header=False,
            separator=self.form["delimiter"],
            quote_char=self.form["quote"],
            schema={str(n): pl.Float64 if n in floats else pl.String for n in range(self.width)},
            columns=None if len(positions) == self.width else positions,
            null_values={str(n): self._gap for n in floats} or None,
            decimal_comma=self.decimal == ",",
            n_rows=rows,
        ).get_columns()
