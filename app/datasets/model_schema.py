"""The columns that a trained model needs, and how to find them in another table."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.datasets.csv_output import unescape_formula
from app.datasets.description import ColumnInfo, Description, missing_column
from app.datasets.model_reading import ModelReading
from app.datasets.options import LINES_REMEDY, SPACES
from models.core.data.labels import Label, label_text, loose_text
from models.core.data.table import Feature, FeatureType
from models.core.messages import shown
from models.core.problems import Problem


class ModelSchema(NamedTuple):
    features: Sequence[Feature]
    target: str | None
    columns: Sequence[str]
    """All of the training table's columns, in order."""
    categories: Mapping[str, Sequence[Label]] | None = None
    classes: Sequence[Label] | None = None
    reading: ModelReading | None = None
    id_column: str | None = None
    """A feature that holds the caller's ids, to which the model's missing markers do not apply."""

    @property
    def types(self) -> dict[str, FeatureType]:
        """Those of the features and the target."""
        types = dict(self.features)
        if self.target is not None:
            types[self.target] = (
                "number" if self.categories is not None and not self.classes else "category"
            )
        return types

    @property
    def is_one_text(self) -> bool:
        return [feature.type for feature in self.features] == ["text"]

    def check_unlabelled(self, description: Description) -> None:
        """Refuses rows to predict that lack a feature, or that may be texts cut into cells."""
        reading = description.reading
        may_be_lines = self.is_one_text and reading.format == "delimited"
        try:
            matched = self.match(description, with_target=False)
        except Problem as problem:
            problem.message += LINES_REMEDY if may_be_lines else ""
            raise
        is_told = reading.header or {"format", "delimiter"} & {*reading.given}
        if not may_be_lines or is_told or reading.delimiter in ("\t", "none"):
            return
        is_table = any(map(self._is_no_prose, description.columns)) or all(
            _holds_few_words(column, description.row_count)
            for column in description.columns
            if column.rules.position != matched.columns[0].rules.position
        )
        if reading.delimiter == SPACES or not is_table:
            raise Problem(
                "ambiguous_texts",
                f"The lines of this file may be texts, or cells split by {reading.delimiter!r}."
                f"{LINES_REMEDY} Set format=delimited if it is a table with no header.",
            )

    def _is_no_prose(self, column: ColumnInfo) -> bool:
        """Whether it holds what pieces of sentences do not: numbers, ids, classes or nothing."""
        if column.type not in ("category", "text") or not column.profile.distinct:
            return True
        classes = {loose_text(label_text(label)) for label in self.classes or ()}
        return any(loose_text(label_text(top.value)) in classes for top in column.profile.top or ())

    def match(self, description: Description, *, with_target: bool) -> Description:
        """The description with only the model's columns and their warnings, under its names."""
        names = [feature.name for feature in self.features]
        names += [self.target] if with_target and self.target is not None else []
        present = [column.name for column in description.columns]
        if self.is_one_text and description.reading.format in ("lines", "text", "zip"):
            # The file gave its texts no name, and an upload calls them `text`.
            called = [names[0] if name == "text" else name for name in present]
            indices = _by_name(names, called, self.columns)
        elif description.reading.header:
            indices = _by_name(names, present, self.columns)
        elif self.id_column is not None and self.id_column not in self.columns:
            message = f"The data has no header, so no column is called {shown(self.id_column)}. "
            raise Problem("missing_column", message + "Add a header, or set header=true.")
        else:
            indices = _by_position(names, len(present), self.columns, self.target)
        columns = [
            description.columns[index].model_copy(update={"name": name})
            for name, index in zip(names, indices, strict=True)
        ]
        renamed = {present[index]: name for name, index in zip(names, indices, strict=True)}
        warnings = [
            notice | {"loc": ["columns", renamed[str(loc[1])]]}
            for notice in description.warnings
            if (loc := notice.get("loc", []))[:1] == ["columns"] and loc[1] in renamed
        ]
        return description.model_copy(update={"columns": columns, "warnings": warnings})


def target_as_feature(schema: ModelSchema, kind: FeatureType) -> ModelSchema:
    """For reading the target as one more column, of that type."""
    if schema.target is None:
        return schema
    return schema._replace(features=[*schema.features, Feature(schema.target, kind)], target=None)


def name_key(name: str) -> str:
    """What is left of a column's name without letter case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", loose_text(unescape_formula(name)))


def _holds_few_words(column: ColumnInfo, rows: int) -> bool:
    """Whether it repeats a few single words, as a column of labels does."""
    top = [label_text(each.value) for each in column.profile.top or ()]
    return len(top) == column.profile.distinct <= rows / 4 and " " not in "".join(top)


def _by_name(names: list[str], present: list[str], known_columns: Sequence[str]) -> list[int]:
    exact = {name: index for index, name in enumerate(present)}
    taken = {*known_columns, *names}
    spare = [name for name in present if name not in taken]
    loose: dict[str, list[str]] = {}
    for name in spare:
        loose.setdefault(name_key(name), []).append(name)
    indices = []
    for name in names:
        matches = [name] if name in exact else loose.pop(name_key(name), [])
        if len(matches) != 1:
            raise missing_column(name, spare or present)
        indices.append(exact[matches[0]])
    return indices


def _by_position(
    names: list[str], width: int, known_columns: Sequence[str], target: str | None
) -> list[int]:
    without_target = [name for name in known_columns if name != target]
    for order in (known_columns, names, without_target):
        indices = {name: index for index, name in enumerate(order)}
        if len(order) == width and all(name in indices for name in names):
            return [indices[name] for name in names]
    raise Problem(
        "wrong_width",
        f"The data has {width} column{'s' * (width != 1)} and no header. Add a header, or send "
        f"the columns in order: the {len(names)} needed, or the training table's "
        f"{len(known_columns)}.",
    )
