"""Warns of a target in which a number such as -999 seems to stand for "unknown"."""

from collections.abc import Iterator

from models.core.arrays import Floats
from models.core.problems import Notice

_HIGHEST_MARKER = -9
"""A value such as -1 may well be the real end of a scale."""
_MIN_REPEATS = 3


def suspected_marker(values: Floats) -> Iterator[Notice]:
    """One negative value that repeats, among others of which none is negative."""
    negative = values[values < 0]
    if len(negative) >= _MIN_REPEATS and negative.min() == negative.max() <= _HIGHEST_MARKER:
        yield {
            "code": "suspected_marker",
            "message": f"The target is {negative[0]:.15g} in {len(negative):,} rows, and is never "
            "negative otherwise. If that means unknown, the model has learnt it as a real value; "
            f"upload the data again with missing={negative[0]:.15g}.",
        }
