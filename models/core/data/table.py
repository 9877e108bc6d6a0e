"""Typed columns as they come from a file or a request, before anything is learnt from them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.data.labels import MISSING, UNSEEN, Label, label_text, sort_labels

FeatureType = Literal["number", "category", "text", "date"]


class Feature(NamedTuple):
    name: str
    type: FeatureType

    @property
    def is_numeric(self) -> bool:
        return self.type in ("number", "date")


class Categorical(NamedTuple):
    """A column of categories: each row's position in `values`, or `MISSING`."""

    codes: Codes
    values: Sequence[Label]

    @classmethod
    def of(cls, cells: Iterable[Label | None]) -> Self:
        positions: dict[str, int] = {}
        values: list[Label] = []
        codes = []
        for cell in cells:
            code = MISSING if cell is None else positions.setdefault(label_text(cell), len(values))
            if cell is not None and code == len(values):
                values.append(cell)
            codes.append(code)
        return cls(np.array(codes, np.int32), values)

    def take(self, rows: Indices) -> "Categorical":
        return Categorical(self.codes[rows], self.values)

    def between(self, start: int, end: int) -> "Categorical":
        """These rows, with only the values that occur in them."""
        used, codes = np.unique(np.append(MISSING, self.codes[start:end]), return_inverse=True)
        values = [self.values[code] for code in used[1:].tolist()]
        return Categorical(codes[1:].astype(np.int32) - 1, values)

    def mapped(self, change: Callable[[Label], Label | None]) -> "Categorical":
        """With each value changed. Those that become equal are merged, and None is missing."""
        merged = Categorical.of([*map(change, self.values), None])
        return Categorical(merged.codes[self.codes], merged.values)

    def in_order(self) -> "Categorical":
        """Recoded so that `values` are sorted and all occur, whatever the order of the rows."""
        counts = np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]
        values = sort_labels(self.values[code] for code in np.flatnonzero(counts).tolist())
        position = {label_text(value): code for code, value in enumerate(values)}
        codes = [position.get(label_text(value), UNSEEN) for value in self.values]
        return Categorical(np.array([*codes, MISSING], np.int32)[self.codes], values)


@dataclass(slots=True)
class Table:
    """Columns grouped by type. Within a group they follow the order of `features`."""

    features: Sequence[Feature]
    numbers: Floats
    """(rows, numeric features), C order; NaN is missing; a date is seconds since 1970 UTC."""
    categories: Sequence[Categorical] = ()
    texts: Sequence[Sequence[str | None]] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def without_category(self, name: str) -> "Table":
        features = [feature for feature in self.features if feature != (name, "category")]
        names = [feature.name for feature in self.features if feature.type == "category"]
        categories = [c for c, each in zip(self.categories, names, strict=True) if each != name]
        return Table(features, self.numbers, categories, self.texts)

    def take(self, rows: Indices) -> "Table":
        categories = [column.take(rows) for column in self.categories]
        texts = [[column[row] for row in rows.tolist()] for column in self.texts]
        return Table(self.features, self.numbers[rows], categories, texts)

    def between(self, start: int, end: int) -> "Table":
        categories = [column.between(start, end) for column in self.categories]
        texts = [column[start:end] for column in self.texts]
        return Table(self.features, self.numbers[start:end], categories, texts)
