"""Learns a model's `ModelReading` from its training data, and applies it to other data.

An option given with a file comes first, then what the file's own cells prove, then the model.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from app.datasets.description import CellRules, ColumnInfo, Description
from app.datasets.inference.cells import StringCells, extra_markers, typed_labels
from app.datasets.inference.dates import AMBIGUOUS_DATE, SHORT_YEAR, dates_in
from app.datasets.inference.decimals import decimal_evidence
from app.datasets.model_reading import (
    DEFAULT_MISSING,
    USUAL_LAST_YEAR,
    Booleans,
    ModelReading,
    booleans_among,
)
from app.datasets.model_schema import ModelSchema
from app.datasets.options import DateOrder, DecimalMark
from models.core.data.labels import Label

Sample = Callable[[list[ColumnInfo]], Mapping[str, StringCells]]
"""Gives the first cells of these columns, by name."""


def learn_reading(description: Description, schema: ModelSchema, sample: Sample) -> ModelReading:
    """`description` is the training data's, after `apply_reading`; `schema` is the new model's."""
    earlier, file, types = schema.reading or ModelReading(), description.reading, schema.types
    reading = ModelReading(
        missing=extra_markers(file.missing), delimiter=file.delimiter or earlier.delimiter
    )
    words = [marker for marker in DEFAULT_MISSING if marker not in file.missing]
    for column in description.columns:
        name, rules, kind = column.name, column.rules, types[column.name]
        if booleans := _booleans(column, kind, schema):
            reading.booleans[name] = booleans
        if kind in ("category", "text") and (words or rules.kept):
            reading.kept[name] = sorted({*words, *rules.kept})
        if kind == "number" and (
            rules.decimal == "," or (not file.delimiter and name in earlier.decimal_commas)
        ):
            reading.decimal_commas.append(name)
        if kind == "date":
            cells = sample([column])[name].values
            if "date_order" in file.given or cells.str.contains(AMBIGUOUS_DATE).any():
                reading.date_orders[name] = rules.date_order
            elif name in earlier.date_orders:
                reading.date_orders[name] = earlier.date_orders[name]
            if rules.last_year or cells.str.contains(SHORT_YEAR).any():
                reading.last_years[name] = rules.last_year or USUAL_LAST_YEAR
        if rules.percent == "points" and not _holds_fractions(column, sample):
            reading.percent_points.append(name)
        if name == schema.target and _are_strings_of_numbers(schema.classes or (), rules):
            reading.string_labels.append(name)
    return reading


def _are_strings_of_numbers(classes: Sequence[Label], rules: CellRules) -> bool:
    """Whether all are strings, and some would be numbers in a file that had none of the others."""
    texts = [label for label in classes if isinstance(label, str)]
    return len(texts) == len(classes) and typed_labels(texts, rules.decimal, rules.percent) != texts


def _booleans(column: ColumnInfo, kind: str, schema: ModelSchema) -> Booleans | None:
    if kind != "number":
        is_target = column.name == schema.target
        values = schema.classes if is_target else (schema.categories or {}).get(column.name)
        return booleans_among(values or ())
    profile = column.profile
    is_flag = profile.whole and (profile.min, profile.max) == (0, 1)
    return (0, 1) if is_flag or column.rules.booleans else None


def _holds_fractions(column: ColumnInfo, sample: Sample) -> bool:
    """Whether it is plain numbers from -1 to 1, which is how a workbook stores percentages."""
    low, high = column.profile.min, column.profile.max
    if column.used_as != "number" or float(low or 0) < -1 or float(high or 0) > 1:
        return False
    return not sample([column])[column.name].values.str.contains("[%％]").any()


def apply_reading(description: Description, schema: ModelSchema, sample: Sample) -> Description:
    """`description`, which is from `ModelSchema.match`, with the model's rules for its cells."""
    if (reading := schema.reading) is None:
        return description
    file, types = description.reading, schema.types
    marks = _remembered_marks(description, schema, reading, sample)
    columns, settled = [], set()
    for column in description.columns:
        name, rules = column.name, column.rules.model_copy()
        rules.booleans = reading.booleans.get(name)
        if name in reading.string_labels and file.format not in ("json", "parquet"):
            rules.literals = False
        kept = {*rules.kept, *reading.kept.get(name, ())}
        rules.kept = sorted(kept.difference(extra_markers(file.missing), reading.missing))
        if name == schema.id_column:
            rules.kept += reading.missing
        if "percent" not in file.given:
            rules.percent = reading.percent_of(name)
        if name in marks:
            rules.decimal = marks[name]
            settled.add(("ambiguous_numbers", name))
        if types[name] == "date" and name in reading.last_years:
            rules.last_year = reading.last_years[name]
            settled.add(("two_digit_years", name))
        is_open = rules.date_order_guessed or column.used_as != "date"
        if types[name] == "date" and is_open and "date_order" not in file.given:
            fitting = _fitting_orders(sample([column])[name])
            order = fitting[0] if len(fitting) == 1 else reading.date_orders.get(name)
            rules.date_order, rules.date_order_guessed = order or rules.date_order, not order
            if order:
                settled.add(("ambiguous_dates", name))
        columns.append(column.model_copy(update={"rules": rules}))
    warnings = [w for w in description.warnings if (w["code"], w["loc"][-1]) not in settled]
    missing = [*file.missing, *(m for m in reading.missing if m not in extra_markers(file.missing))]
    file = file.model_copy(update={"missing": missing})
    return description.model_copy(
        update={"columns": columns, "reading": file, "warnings": warnings}
    )


def _remembered_marks(
    description: Description, schema: ModelSchema, reading: ModelReading, sample: Sample
) -> dict[str, DecimalMark]:
    """The model's decimal mark, for each column whose cells, such as 1,234, fit either mark."""
    file, types = description.reading, schema.types
    # Commas between cells go with a decimal point, and semicolons with a decimal comma.
    is_other_dialect = file.delimiter in (",", ";") and file.delimiter != reading.delimiter
    if "decimal" in file.given or is_other_dialect:
        return {}
    numbers = [column for column in description.columns if types[column.name] == "number"]
    marks = {column.name: mark for column in numbers if (mark := reading.decimal_of(column.name))}
    if all(marks.get(c.name, c.rules.decimal) == c.rules.decimal for c in numbers):
        return {c.name: marks[c.name] for c in numbers if c.name in marks}
    evidence = {name: decimal_evidence(cells) for name, cells in sample(numbers).items()}
    if any(mark and mark != marks.get(name, mark) for name, (mark, _) in evidence.items()):
        return {}
    # Other formats store numbers as such, and those were written out with a point.
    return {
        name: marks[name]
        for name, (_, example) in evidence.items()
        if name in marks and example and (file.delimiter or "," in example)
    }


def _fitting_orders(cells: StringCells) -> list[DateOrder]:
    """Both orders if the cells need one and fit either equally well; otherwise one."""
    orders: list[DateOrder] = list(get_args(DateOrder))
    if not cells.values.str.contains(AMBIGUOUS_DATE).any():
        return orders[:1]
    unparsed = {order: len(dates_in(cells, order, (), None).unparsed) for order in orders}
    return [order for order in orders if unparsed[order] == min(unparsed.values())]
