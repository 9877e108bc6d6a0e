"""The linear model that the trees correct. With no slopes, it is a constant."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.boosted_trees.columns import LARGEST_VALUE
from models.core.arrays import Floats
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model


class ColumnRanges(NamedTuple):
    """A value is clipped to `lows..highs`, so that the model does not extrapolate, and becomes
    (value - centre) / (high - low). A missing value becomes 0. Each array is (columns,)."""

    lows: Floats
    highs: Floats
    centres: Floats

    def scaled(self, columns: Floats) -> Floats:
        scaled = np.empty(columns.shape)
        _scale(columns, *self, scaled)
        return scaled


class LinearStart(NamedTuple):
    ranges: ColumnRanges
    slopes: Floats
    """(columns, outputs), on the scaled values."""
    intercepts: Floats

    @classmethod
    def checked(cls, fitted: FittedState, column_count: int, output_count: int) -> Self:
        lows, highs, centres = (
            fitted.array(f"linear_{name}", np.float64, (column_count,), -1e300, 1e300)
            for name in ColumnRanges._fields
        )
        if np.any((lows >= highs) | (centres < lows) | (centres > highs)):
            raise damaged_model("its columns' ranges are out of order")
        bounds = -LARGEST_VALUE, LARGEST_VALUE
        return cls(
            ColumnRanges(lows, highs, centres),
            fitted.array("linear_slopes", np.float64, (column_count, output_count), *bounds),
            fitted.array("linear_intercepts", np.float64, (output_count,), *bounds),
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        parts = self.ranges._asdict() | {"slopes": self.slopes, "intercepts": self.intercepts}
        return {f"linear_{name}": array for name, array in parts.items()}

    def add_slopes(self, columns: Floats, sums: Floats) -> None:
        """Adds all but the intercepts to `sums` (rows, outputs)."""
        _add_terms(columns, *self.ranges, self.slopes, sums)


@inlined_kernel
def _scaled(value: float, low: float, high: float, centre: float) -> float:
    scaled = (min(max(value, low), high) - centre) / (high - low)
    return scaled if value == value else 0.0


@borrowing_kernel
def _scale(columns: Floats, lows: Floats, highs: Floats, centres: Floats, scaled: Floats) -> None:
    for row in range(len(columns)):
        for at in range(len(lows)):
            scaled[row, at] = _scaled(columns[row, at], lows[at], highs[at], centres[at])


@borrowing_kernel
def _add_terms(
    columns: Floats, lows: Floats, highs: Floats, centres: Floats, slopes: Floats, sums: Floats
) -> None:
    for row in range(len(columns)):
        for at in range(len(lows)):
            term = _scaled(columns[row, at], lows[at], highs[at], centres[at])
            for output in range(slopes.shape[1]):
                sums[row, output] += term * slopes[at, output]
