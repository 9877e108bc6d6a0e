"""What a model remembers of its training rows and answers, as a histogram for each series.

Counts are a (series + 1, SLOTS) array. A series' slots hold its missing values, the sum of its
scaled values, and then its bins. The last row's first slot holds the number of rows.
"""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from models.core.arrays import Floats

MISSING, SUM, FIRST_BIN = range(3)
UNSEEN, OTHER, FIRST_LEVEL = range(FIRST_BIN, FIRST_BIN + 3)
"""The bins of a category."""
MAX_EDGES = 24
SLOTS = FIRST_BIN + MAX_EDGES + 1
MAX_LEVELS = SLOTS - FIRST_LEVEL
MIN_LEVEL_ROWS = 2
"""A category with fewer training rows gets no bin of its own."""
MAX_SERIES = 1000

Kind = Literal["number", "category", "text", "presence"]
"""A text is measured by its share of unknown words. Of `presence`, only missing values count."""
Counts = Annotated[
    list[Annotated[float, Field(ge=-1e300, le=1e300)]], Field(min_length=SLOTS, max_length=SLOTS)
]


class Series(BaseModel):
    """A feature, or the model's answers."""

    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    kind: Kind
    column: NonNegativeInt | None
    """Among the rows' numbers, categories or texts; None for the answers."""
    importance: float = 0.0
    edges: list[float] = Field([], max_length=MAX_EDGES)
    """The bins' inclusive upper ends. A number's outer two bins lie outside the training range."""
    origin: float = 0.0
    scale: float = Field(1.0, gt=0)
    """The sum is of (value - origin) / scale."""
    deviation: float = 0.0
    usual_range: tuple[float, float] | None = None
    """A single value beyond it gets a warning."""
    codes: list[NonNegativeInt] = Field([], max_length=MAX_LEVELS)
    levels: list[str] = []
    """The categories that have a bin of their own, by code and by name."""
    counts: Counts = [0.0] * SLOTS
    alternative_counts: Counts | None = None
    """A second estimate of the same shares. Any share between the two is as expected."""

    @model_validator(mode="after")
    def _names_each_code(self) -> Self:
        if len(self.codes) != len(self.levels):
            raise ValueError("its codes and levels differ in number")
        return self


class TrainingProfile(BaseModel):
    series: list[Series] = Field([], max_length=MAX_SERIES + 1)
    """Empty for a version that was trained without a profile."""
    independent_rows: int = Field(1, ge=1)
    """The number of rows, or of groups if they came in groups."""

    def empty_counts(self) -> Floats:
        return np.zeros((len(self.series) + 1, SLOTS))


def row_count(counts: Floats) -> int:
    return int(counts[-1, 0])
