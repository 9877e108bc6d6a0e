"""Column scaling: standardisation, min-max or none."""

from typing import Literal, NamedTuple, Self

import numpy as np

from models.core.arrays import Floats
from models.core.data.moments import Moments

Scale = Literal["minmax", "standard", "none"]

_TINY = float(np.finfo(float).tiny)


class ColumnScaling(NamedTuple):
    """A number scales to `(value - offset) / spread`. Each array is (columns,)."""

    means: Floats
    """What a missing number is replaced with, before scaling."""
    offsets: Floats
    spreads: Floats
    """Positive and finite; 1 for a constant column."""

    @classmethod
    def of(cls, columns: Moments, scale: Scale, least: float = _TINY) -> Self:
        """From the training rows' `moments`, taken without groups.

        A spread is at least `least`, whose default has a finite reciprocal.
        """
        _, low, high, mean, deviation = (statistic[0] for statistic in columns)
        if scale == "none":
            return cls(mean, np.zeros_like(mean), np.ones_like(mean))
        with np.errstate(over="ignore"):
            offsets, widths = (mean, deviation) if scale == "standard" else (low, high - low)
        return cls(mean, offsets, np.where(widths > 0, widths.clip(least, np.finfo(float).max), 1))
