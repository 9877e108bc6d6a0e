"""The parts of a date that repeat, which a model with a target learns from beside the date."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.compute.kernel import borrowing_kernel
from models.core.data.table import Feature

Unit = Literal["hour", "weekday", "day of the year"]
UNITS: tuple[Unit, ...] = ("hour", "weekday", "day of the year")

_DAY = 86_400
_MIN_SPAN_DAYS = (1, 7, 180)
"""For each unit. Within a shorter span, the part only repeats what the date itself says."""
_SAMPLE_ROWS = 10_000


class DatePart(NamedTuple):
    """All in UTC: the hour is 0 to 23, the weekday 1 (Monday) to 7, and the day 1 to 366."""

    date: str
    """The name of the date feature."""
    unit: Unit

    @property
    def feature(self) -> Feature:
        return Feature(f"{self.unit} of `{self.date}`", "number")


def useful_parts(features: Sequence[Feature], numbers: Floats) -> Iterator[DatePart]:
    """The parts that vary in these rows. `numbers` has a column for each numeric feature."""
    names = {feature.name for feature in features}
    for column, feature in enumerate(f for f in features if f.is_numeric):
        if feature.type != "date":
            continue
        seconds = np.unique(numbers[:, column])
        seconds = seconds[~np.isnan(seconds)]
        sample = np.ascontiguousarray(seconds[:: 1 + len(seconds) // _SAMPLE_ROWS, None])
        for code, unit in enumerate(UNITS if len(seconds) else ()):
            part, values = DatePart(feature.name, unit), with_parts(sample, np.array([[0, code]]))
            repeats = seconds[-1] - seconds[0] >= _MIN_SPAN_DAYS[code] * _DAY
            if repeats and np.ptp(values[:, 1]) > 0 and part.feature.name not in names:
                yield part


def with_parts(numbers: Floats, parts: Indices) -> Floats:
    """`numbers`, then a column for each of `parts`: (the date's column, a position in `UNITS`)."""
    widened = np.empty((len(numbers), numbers.shape[1] + len(parts)))
    _append_parts(numbers, parts, widened)
    return widened


@borrowing_kernel
def _append_parts(numbers: Floats, parts: Indices, widened: Floats) -> None:
    width = numbers.shape[1]
    for row in range(len(numbers)):
        for column in range(width):
            widened[row, column] = numbers[row, column]
        for part in range(len(parts)):
            seconds, unit = numbers[row, parts[part, 0]], parts[part, 1]
            days = seconds // _DAY
            if unit == 0:
                value = seconds % _DAY // 3600
            elif unit == 1:
                value = (days + 3) % 7 + 1  # 1970 began on a Thursday.
            else:
                # Days since the year 1 began, less the whole cycles of 400, 100, 4 and 1 years.
                value = (days + 719_162) % 146_097
                value = (value - min(value // 36_524, 3) * 36_524) % 1461
                value = value - min(value // 365, 3) * 365 + 1
            widened[row, width + part] = value
