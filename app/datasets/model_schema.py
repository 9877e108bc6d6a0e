"""What a model needs of a table: its columns, typed as in training and never guessed again."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.datasets.description import Description
from app.datasets.matching import match_columns
from models.core.data.labels import Label
from models.core.data.table import Feature


class ModelSchema(NamedTuple):
    features: Sequence[Feature]
    target: str | None
    columns: Sequence[str]
    """All the training table's, in order."""
    categories: Mapping[str, Sequence[Label]] | None = None
    classes: Sequence[Label] | None = None

    def match(self, description: Description, *, with_target: bool) -> Description:
        target = [self.target] if with_target and self.target is not None else []
        return match_columns(description, [*self.features, *target], self.columns, self.target)
