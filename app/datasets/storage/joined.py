"""A dataset with more rows: its own parts as they are, and new ones written to suit its rules."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from app.datasets.description import ColumnInfo, Description, Profile
from app.datasets.inference.cells import Cells, StringCells, json_number
from app.datasets.inference.column_info import top_values
from app.datasets.inference.dates import iso_date
from app.datasets.inference.stats import NumberStats, StringStats
from app.datasets.ingest import PutPart, warnings_for_model
from app.datasets.model_schema import ModelSchema, name_key
from app.datasets.options import DecimalMark
from app.datasets.storage.builders import json_values, parsed_cells
from app.datasets.storage.parts import Part, read_columns
from app.datasets.storage.table import StoredTable
from models.core.data.labels import MISSING, Label, Matcher, label_text
from models.core.data.table import FeatureType, Table
from models.core.messages import listed
from models.core.problems import Notice

_Values = Sequence[Label | None]
_SETTLED_BY_MODEL = {"decimal", "date_order", "last_year", "percent"}


def join(
    base: StoredTable,
    added: Sequence[StoredTable],
    schema: ModelSchema,
    put_part: PutPart,
    get_part: Callable[[int], bytes],
) -> StoredTable:
    """`base`, and then the rows of `added`. Only those are stored, as parts from 0.

    Every table must have the schema's features, which are read as its model reads them. The base's
    other columns are filled where an added table has them.
    """
    writer = _RowWriter(base, schema)
    description, base_parts = writer.description, len(base.description.part_rows)
    for table in added:
        for part in writer.parts_of(table):
            put_part(len(description.part_rows) - base_parts, part.data)
            description.part_rows.append(part.row_count)
    description.row_count = sum(description.part_rows)
    joined = StoredTable(
        description, lambda i: base.get_part(i) if i < base_parts else get_part(i - base_parts)
    )
    _profile_columns(joined)
    return joined


class _RowWriter:
    def __init__(self, base: StoredTable, schema: ModelSchema) -> None:
        self.description = base.description.model_copy(deep=True)
        self._schema = schema
        inputs = base.matched(schema, with_target=False)
        by_position = {column.rules.position: column for column in self.description.columns}
        self._width = max(by_position) + 1
        self._inputs = {}
        for read in inputs.description.columns:
            column = self._inputs[read.name] = by_position.pop(read.rules.position)
            column.rules = column.rules.model_copy(
                update=read.rules.model_dump(include=_SETTLED_BY_MODEL)
            )
        self._others = {name_key(column.name): column for column in by_position.values()}
        self._others |= {column.name: column for column in by_position.values()}
        coded = [feature for feature in schema.features if feature.type == "category"]
        found = inputs.table(coded)[0].categories
        self._categories = {f.name: each.values for f, each in zip(coded, found, strict=True)}
        self._matchers = {name: Matcher(known) for name, known in self._categories.items()}

    def parts_of(self, added: StoredTable) -> Iterator[Part]:
        features = self._schema.features
        inputs = added.matched(self._schema, with_target=False)
        others = self._other_columns(added.description, inputs.description)
        self._warn(warnings_for_model(inputs.description))
        for index, rows in enumerate(added.description.part_rows):
            table, notices = inputs.table(
                features, range(index, index + 1), categories=self._categories
            )
            self._warn(notices)
            cells = [pl.Series([None] * rows, dtype=pl.String)] * self._width
            for (name, kind), values in zip(features, self._values_of(table), strict=True):
                column = self._inputs[name]
                cells[column.rules.position] = _written(values, kind, column)
            strings = added.strings(index, [theirs for theirs, _ in others])
            for theirs, column in others:
                values = json_values(
                    strings[theirs.name], theirs, added.description.reading.missing
                )
                cells[column.rules.position] = _written(values, theirs.used_as, column)
            yield Part.of_frame(pl.DataFrame({str(n): each for n, each in enumerate(cells)}))

    def _other_columns(
        self, added: Description, inputs: Description
    ) -> list[tuple[ColumnInfo, ColumnInfo]]:
        """The added columns that are no features, each with the base's of that name or place."""
        used, ours = {c.rules.position for c in inputs.columns}, self.description.columns
        names = [column.name for column in added.columns]
        if not added.reading.header and len(names) == len(ours):
            names = [column.name for column in ours]
        pairs = [
            (column, self._others.get(name) or self._others.get(name_key(name)))
            for column, name in zip(added.columns, names, strict=True)
            if column.rules.position not in used
        ]
        if extra := [theirs.name for theirs, column in pairs if not column]:
            message = f"Left out of the added rows, as the dataset lacks them: {listed(extra)}."
            self.description.warnings.append(Notice(code="columns_left_out", message=message))
        return [(theirs, column) for theirs, column in pairs if column]

    def _values_of(self, table: Table) -> Iterator[_Values]:
        numbers, categories, texts = map(iter, (table.numbers.T, table.categories, table.texts))
        for name, kind in table.features:
            if kind == "category":
                codes, values = next(categories)
                known, found = self._categories[name], map(self._matchers[name].code, values)
                labels = [v if i < 0 else known[i] for v, i in zip(values, found, strict=True)]
                yield [None if code == MISSING else labels[code] for code in codes.tolist()]
            elif kind == "text":
                yield next(texts)
            else:
                show = iso_date if kind == "date" else json_number
                yield [None if value != value else show(value) for value in next(numbers).tolist()]

    def _warn(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            message, name = f"Of the added rows: {notice['message']}", str(notice["loc"][-1])
            place = ["columns", self._inputs[name].name]
            self.description.warnings.append(
                Notice(code=notice["code"], message=message, loc=[*place])
            )


def _written(values: _Values, kind: FeatureType, column: ColumnInfo) -> pl.Series:
    """The values as cells of that column, which becomes a category if they do not fit its type."""
    kinds = {type(value) for value in values if value is not None}
    fits = kinds <= {int, float} if column.used_as == "number" else kind == "date" or not kinds
    if column.feature.is_numeric and not fits:
        column.type, column.used_as = "id" if column.type == "id" else "category", "category"
    return pl.Series(map(partial(_cell, column.rules.decimal), values), dtype=pl.String)


def _cell(decimal: DecimalMark, value: Label | None) -> str | None:
    if isinstance(value, float):
        return label_text(value).replace(".", decimal)
    return None if value is None else label_text(value)


def _profile_columns(table: StoredTable) -> None:
    """Brings each column's `missing` and `profile` up to date."""
    description, missing = table.description, table.description.reading.missing
    columns = {column.rules.position: column for column in description.columns}
    stats = {
        position: NumberStats()
        if column.feature.is_numeric
        else StringStats([*{*missing} - {*column.rules.kept}])
        for position, column in columns.items()
    }
    marks = {p: c.rules.decimal if c.used_as == "number" else None for p, c in columns.items()}
    for index, rows in enumerate(description.part_rows):
        for position, cells in read_columns(table.get_part(index), marks, missing).items():
            _add(stats[position], cells, columns[position], missing, rows)
    for position, column in columns.items():
        column.missing = description.row_count - stats[position].count
        column.profile = _profile(stats[position], column)


def _add(
    stats: NumberStats | StringStats,
    cells: Cells,
    column: ColumnInfo,
    missing: Sequence[str],
    rows: int,
) -> None:
    if isinstance(stats, NumberStats):
        stats.add(parsed_cells(cells, column.used_as, column.rules, missing), cells, range(rows))
    else:
        assert isinstance(cells, StringCells)
        stats.add(cells)


def _profile(stats: NumberStats | StringStats, column: ColumnInfo) -> Profile:
    if isinstance(stats, NumberStats):
        if column.used_as == "date":
            return stats.profile(iso_date)
        return stats.profile(json_number).model_copy(update={"whole": stats.whole})
    rules, counts = column.rules, Counter[str]()
    for text, count in stats.counts.items():
        counts[rules.spellings.get(text, text)] += count
    profile = Profile(distinct=stats.distinct() - (len(stats.counts) - len(counts)))
    if column.type == "category":
        profile.top = top_values(counts, rules)
    return profile
