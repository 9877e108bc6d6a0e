"""Type inference for a whole table: `add` each block from a reader, then `describe`."""

from collections.abc import Collection

from app.datasets.context import Block, ReadContext
from app.datasets.csv_output import unescape_formula
from app.datasets.description import Description, unique_names
from app.datasets.inference.column_info import ColumnDescriber
from app.datasets.inference.column_types import ColumnInference
from app.datasets.inference.decimals import DecimalGuess, guess_decimals
from app.datasets.model_reading import DEFAULT_MISSING
from app.datasets.options import LINES_REMEDY
from models.core.problems import Problem, TooLarge


class TypeInference:
    def __init__(self, context: ReadContext, recount: Collection[int] = ()) -> None:
        self.context = context
        self._part_rows: list[int] = []
        self._recount = recount
        self._columns: list[ColumnInference] = []
        self._text_bytes = 0
        options = context.options
        context.reading.given = list(options.model_dump(exclude_none=True))
        defaults = [] if options.default_missing is False else DEFAULT_MISSING
        context.reading.missing = [*defaults, *(marker.strip() for marker in options.missing or ())]

    def add(self, block: Block) -> None:
        context, part = self.context, block.part
        context.check_width(part.width)
        self._text_bytes += part.text_bytes
        context.check_unpacked(self._text_bytes)
        self._part_rows.append(len(block.lines))
        if context.max_rows is not None and sum(self._part_rows) > context.max_rows:
            raise TooLarge(
                "too_many_rows",
                f"The file has more than {context.max_rows:,} rows. Upload it as a dataset "
                "and start a scoring job.",
            )
        if (row := part.row_with_cell_over(context.limits.max_cell_characters)) is not None:
            subject = f"The length of a cell in {context.locate([block.lines[row]])}"
            raise context.limits.exceeded("max_cell_characters", subject)
        guesses = [] if self._columns else guess_decimals(part, context)
        for index in range(len(self._columns), part.width):
            guess = guesses[index] if guesses else DecimalGuess(".")
            self._columns.append(ColumnInference(context, index, guess, index in self._recount))
        for column in self._columns:
            column.add(block)

    def to_recount(self) -> set[int]:
        """Columns that began as numbers or dates but hold strings: `recount` for a second pass."""
        rows = sum(self._part_rows)
        return {index for index, column in enumerate(self._columns) if column.needs_recount(rows)}

    def describe(self) -> Description:
        rows, context = sum(self._part_rows), self.context
        indices = self._kept_positions()
        if not rows or not indices:
            hint = " If its only row is data, set header=false." if context.headings else ""
            if context.reading.format == "delimited" and any(
                " " in h.name for h in context.headings
            ):
                hint += LINES_REMEDY
            raise Problem("no_rows", f"There are no rows of data to read.{hint}")
        given = [context.headings[index].name for index in indices]
        if context.reading.format == "delimited":
            given = [*map(unescape_formula, given)]
        names = unique_names(name or f"column_{n}" for n, name in enumerate(given, 1))
        for old, new in zip(given, names, strict=True):
            if old and old != new:
                context.warn("renamed_column", f"A second column {old!r} is now {new!r}.", new)
        columns = [
            ColumnDescriber(self._columns[index], name, rows).describe()
            for index, name in zip(indices, names, strict=True)
        ]
        return Description(
            row_count=rows,
            columns=columns,
            warnings=context.warnings,
            reading=context.reading,
            part_rows=self._part_rows,
        )

    def _kept_positions(self) -> list[int]:
        """All but the columns that have neither a name nor a value."""
        context, width = self.context, len(self._columns)
        indices = [
            index
            for index, column in enumerate(self._columns)
            if context.headings[index].name or not column.is_empty()
        ]
        if context.reading.header:
            return indices
        # Without names a column is known by its position, which an empty one must not shift.
        if (expected := context.expected) or context.reading.format == "json":
            too_wide = expected and width > len(expected.columns) and width - 1 not in indices
            return list(range(width - 1 if too_wide else width))
        return list(range(indices[0], indices[-1] + 1)) if indices else []
