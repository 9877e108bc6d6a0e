"""Chooses a job's target and features from what is known of a dataset without reading it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from app.datasets.description import ColumnInfo, ColumnType, Description
from app.datasets.inference.column_names import names_quantity
from models.core.data.table import Feature
from models.core.messages import hint, listed
from models.core.problems import Location, Notice, Problem

_MIN_COUNTED_ROWS = 50
"""An experiment may try each of a few levels once, but seldom each of this many."""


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

    def features(
        self, asked: Sequence[str] | None, target: str | None, excluded: Collection[str | None]
    ) -> tuple[list[Feature], list[Notice]]:
        """Those that were asked for, or else every useful column that is not `excluded`."""
        if asked is not None:
            self._check_asked(asked, target)
            return [*map(self.as_feature, asked)], []
        names = [name for name in self._columns if name != target and name not in excluded]
        filled = [name for name in names if self._columns[name].missing < self._row_count]
        if not filled:
            message = "The dataset has no column to learn from; check how it was split in columns."
            raise Problem("no_features", message, ["features"])
        # Without a target, nothing would keep a date from dividing the rows by their age.
        unused, words = (("id", "date"), "ids, dates") if target is None else (("id",), "ids")
        warnings, kept = [], [name for name in filled if self.type_of(name) not in unused]
        if not kept:
            message = f"There is nothing to learn from but {words}: {listed(filled)}."
            warnings, kept = [Notice(code="only_ids", message=message)], filled
        if left_out := sorted({*names} - {*kept}):
            message = f"Left out as {words} or empty: {listed(left_out)}. `features` can name them."
            warnings.append(Notice(code="columns_left_out", message=message))
        if target is not None:
            warnings += self._row_counter_warnings(kept)
        return [*map(self.as_feature, kept)], warnings

    def _row_counter_warnings(self, names: Iterable[str]) -> Iterator[Notice]:
        for name in names:
            if name not in self._overrides and _may_count_rows(
                self._columns[name], self._row_count
            ):
                message = (
                    f"{name!r} runs in even steps and never repeats. If it only numbers the rows, "
                    "it may give away how they were sorted and flatter the score. Then name it in "
                    "`exclude`."
                )
                yield Notice(code="row_counter", message=message, loc=["columns", name])

    def _check_asked(self, asked: Sequence[str], target: str | None) -> None:
        seen = {target}
        for position, name in enumerate(asked):
            self.named(name, ["features", position])
            if name in seen:
                reason = "is the target" if name == target else "is named twice"
                message = f"{name!r} {reason}; remove it from `features`."
                raise Problem("invalid_features", message, ["features", position])
            seen.add(name)


def _may_count_rows(column: ColumnInfo, rows: int) -> bool:
    """Whether it runs like 10, 20, 30. So does a quantity on a grid, which is why it is no id."""
    profile = column.profile
    if column.type != "number" or names_quantity(column.name):
        return False
    if not (profile.whole and profile.quantiles and profile.distinct == rows >= _MIN_COUNTED_ROWS):
        return False
    low, *others = (int(n or 0) for n in (profile.min, *profile.quantiles.values(), profile.max))
    step, remainder = divmod(others[-1] - low, rows - 1)
    return step > 0 and not remainder and all((n - low) % step == 0 for n in others)
