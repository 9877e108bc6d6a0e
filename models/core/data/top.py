"""Picks the largest of some scores or counts."""

import numpy as np

from models.core.arrays import Floats, Indices


def top_positive(values: Floats | Indices, count: int) -> list[int]:
    """The positions of the largest positive values, largest first, and the earlier on a tie."""
    positive = np.flatnonzero(values > 0)
    return list(positive[np.argsort(-values[positive], kind="stable")[:count]].tolist())
