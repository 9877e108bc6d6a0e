"""Chooses a job's target and features from what is known of a dataset without reading it."""

from collections.abc import Mapping, Sequence

from app.datasets.description import ColumnInfo, ColumnType, Description
from models.core.data.table import Feature
from models.core.messages import hint, listed
from models.core.problems import Location, Notice, Problem
from models.tasks.classification.labels import check_class_count

_FEW_VALUES = 20
_MAX_CODES = 40
_ROWS_PER_CODE = 8


class ColumnSelector:
    def __init__(self, description: Description, types: Mapping[str, ColumnType]) -> None:
        self._row_count = description.row_count
        self._columns = {column.name: column for column in description.columns}
        self._overrides = types
        for name in types:
            self.named(name, ["types", name])

    def named(self, name: str, loc: Location) -> ColumnInfo:
        if name not in self._columns:
            message = f"The dataset has no column {name!r}. {hint(name, list(self._columns))}"
            raise Problem("unknown_column", message, loc)
        return self._columns[name]

    def type_of(self, name: str) -> ColumnType:
        return self._overrides.get(name, self._columns[name].type)

    def as_feature(self, name: str) -> Feature:
        kind = self.type_of(name)
        return self._columns[name].feature if kind == "id" else Feature(name, kind)

    def time(self, name: str) -> Feature:
        loc: Location = ["evaluation", "time_by"]
        feature = self.as_feature(self.named(name, loc).name)
        if not feature.is_numeric:
            message = f"{name!r} holds neither dates nor numbers, so it gives the rows no order."
            raise Problem("invalid_evaluation", message, loc)
        return feature

    def check_target(self, name: str) -> None:
        column = self.named(name, ["target"])
        distinct, rows = column.profile.distinct, self._row_count - column.missing
        if self._overrides.get(name) != "category" and (reason := _not_classes(column, rows)):
            raise Problem(
                "target_not_classes",
                f"The target {name!r} holds {reason} ({distinct:,} different values in {rows:,} "
                "rows), and these algorithms predict classes. Choose another column, or group its "
                f'values into bands. If they are classes, send "types": {{"{name}": "category"}}.',
                ["target"],
            )
        # The profile counts floats, which run long integers together; the job counts exactly.
        if column.type != "number" or distinct > 1 or abs(float(column.profile.max or 0)) < 2**53:
            check_class_count(name, distinct)

    def features(
        self, asked: Sequence[str] | None, target: str | None, splitters: set[str | None]
    ) -> tuple[list[Feature], list[Notice]]:
        if asked is not None:
            self._check_asked(asked, target)
            return [*map(self.as_feature, asked)], []
        names = [name for name in self._columns if name != target and name not in splitters]
        filled = [name for name in names if self._columns[name].missing < self._row_count]
        if not filled:
            message = "The dataset has no column to learn from; check how it was split in columns."
            raise Problem("no_features", message, ["features"])
        warnings, kept = [], [name for name in filled if self.type_of(name) not in ("id", "date")]
        if not kept:
            message = f"Only ids and dates are there to learn from: {listed(filled)}."
            warnings, kept = [Notice(code="only_ids", message=message)], filled
        if left_out := sorted({*names} - {*kept}):
            message = (
                f"Left out as ids, dates or empty: {listed(left_out)}. `features` can name them."
            )
            warnings.append(Notice(code="columns_left_out", message=message))
        return [*map(self.as_feature, kept)], warnings

    def _check_asked(self, asked: Sequence[str], target: str | None) -> None:
        seen = {target}
        for position, name in enumerate(asked):
            self.named(name, ["features", position])
            if name in seen:
                reason = "is the target" if name == target else "is named twice"
                message = f"{name!r} {reason}; remove it from `features`."
                raise Problem("invalid_features", message, ["features", position])
            seen.add(name)


def _not_classes(column: ColumnInfo, rows: int) -> str | None:
    """What the column holds, if that is not classes."""
    profile, count = column.profile, column.profile.distinct
    is_few, repeats = count <= _FEW_VALUES, rows >= 2 * count
    if column.type == "id" or (column.type == "date" and not (is_few and repeats)):
        return f"{column.type}s"
    if column.type == "text" and not (is_few or repeats):
        return "free text"
    if column.type != "number" or count <= 2:
        return None
    low, high = float(profile.min or 0), float(profile.max or 0)
    is_numbering = low in (0, 1) and high - low + 1 == count
    if not profile.whole:
        are_classes = count <= _FEW_VALUES // 2 and repeats
    elif is_few:
        are_classes = is_numbering or count < max(5, 0.8 * rows)
    else:
        are_classes = rows >= _ROWS_PER_CODE * count and (is_numbering or count <= _MAX_CODES)
    return None if are_classes else "measurements"
