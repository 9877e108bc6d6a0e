"""The one typing pass: blocks from any reader in, a description out."""

from collections.abc import Collection, Iterable

from app.datasets.cells import DEFAULT_MISSING
from app.datasets.column_info import describe_column
from app.datasets.column_survey import ColumnSurvey
from app.datasets.decimals import Choice, choose_decimals
from app.datasets.description import Description
from app.datasets.intake import Block, Intake
from models.core.problems import Problem, TooLarge


class Survey:
    def __init__(self, intake: Intake, count_words: Collection[int] = ()) -> None:
        self.intake = intake
        self.part_rows: list[int] = []
        self._count_words = count_words
        self._columns: list[ColumnSurvey] = []
        self._text_bytes = 0
        options = intake.options
        defaults = [] if options.default_missing is False else DEFAULT_MISSING
        intake.reading.missing = [*defaults, *(mark.strip() for mark in options.missing or ())]

    def add(self, block: Block) -> None:
        intake, part = self.intake, block.part
        intake.check_width(part.width)
        self._text_bytes += part.text_bytes
        intake.check_unpacked(self._text_bytes)
        self.part_rows.append(len(block.lines))
        if intake.max_rows is not None and sum(self.part_rows) > intake.max_rows:
            raise TooLarge(
                "too_many_rows",
                f"The file has more than {intake.max_rows:,} rows. Upload it as a dataset "
                "and start a scoring job.",
            )
        _check_cell_lengths(block, intake)
        choices = [Choice(".")] * part.width if self._columns else choose_decimals(part, intake)
        for place in range(len(self._columns), part.width):
            count_words = place in self._count_words
            self._columns.append(ColumnSurvey(intake, place, choices[place], count_words))
        for column in self._columns:
            column.add(block)

    def unsettled(self) -> set[int]:
        """Columns that need another pass, in which their words are counted from the start."""
        rows = sum(self.part_rows)
        return {place for place, column in enumerate(self._columns) if column.needs_words(rows)}

    def describe(self) -> Description:
        rows, intake = sum(self.part_rows), self.intake
        places = self._kept_places()
        if not rows or not places:
            hint = " If its only row is data, set header=false." if intake.headings else ""
            raise Problem("no_rows", f"There are no rows of data to read.{hint}")
        given = [intake.headings[place].name for place in places]
        names = unique_names(name or f"column_{n}" for n, name in enumerate(given, 1))
        for old, new in zip(given, names, strict=True):
            if old and old != new:
                intake.warn("renamed_column", f"A second column {old!r} is now {new!r}.", new)
        columns = [
            describe_column(self._columns[place], name, rows)
            for place, name in zip(places, names, strict=True)
        ]
        return Description(
            row_count=rows,
            columns=columns,
            warnings=intake.warnings,
            reading=intake.reading,
            part_rows=self.part_rows,
        )

    def _kept_places(self) -> list[int]:
        """All but the columns that have neither a name nor a value."""
        intake, width = self.intake, len(self._columns)
        places = [
            place
            for place, column in enumerate(self._columns)
            if intake.headings[place].name or not column.is_empty()
        ]
        if intake.reading.header:
            return places
        # Without names a column is known by its position, which an empty one must not shift.
        if (expected := intake.expected) or intake.reading.format == "json":
            too_wide = expected and width > len(expected.columns) and width - 1 not in places
            return list(range(width - 1 if too_wide else width))
        return list(range(places[0], places[-1] + 1)) if places else []


def _check_cell_lengths(block: Block, intake: Intake) -> None:
    limit, part = intake.limits.max_cell_characters, block.part
    if part.text_bytes > limit and (part.all_words.str.len_bytes().to_numpy() > limit).any():
        for cells in part.texts(range(part.width)):
            for row in (cells.str.len_chars() > limit).arg_true():
                subject = f"The length of a cell in {intake.places([block.lines[row]])}"
                raise intake.limits.exceeded("max_cell_characters", subject)


def unique_names(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    names = list(names)
    taken, counts, unique = set(names), dict.fromkeys(names, 0), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in taken:
            counts[name] += 1
        unique.append(f"{name}_{counts[name]}" if counts[name] > 1 else name)
        taken.add(unique[-1])
    return unique
