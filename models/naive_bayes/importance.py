"""How much each feature tells about the class."""

from itertools import pairwise

import numpy as np

from models.core.arrays import Floats, Indices
from models.naive_bayes.gaussian import pooled
from models.naive_bayes.state import State


def information(state: State) -> Floats:
    """Mutual information with the class, for the numbers, the categories, then the texts.

    A Gaussian column's is that of its bells, and a text's the sum over its words; neither may
    exceed the entropy of the classes.
    """
    rows = state.class_rows.sum()
    shares = state.class_rows / rows
    deviations = state.bells.deviations
    whole = pooled(np.broadcast_to(shares, deviations.shape), state.bells).deviations
    gaussian = (np.log(whole) - np.log(deviations)) @ shares
    counted = [
        _total_information(part.counts[start:end]) / rows
        for part in (state.bins.levels, state.categories, state.words)
        for start, end in pairwise(part.starts)
    ]
    amounts = np.minimum(np.append(gaussian, counted), -shares @ np.log(shares))
    return np.where(amounts > 1e-12, amounts, 0)


def _total_information(counts: Indices) -> float:
    lines, labels = counts.nonzero()
    found = counts[lines, labels]
    expected = counts.sum(1)[lines] * (counts.sum(0)[labels] / max(counts.sum(), 1))
    return float(found @ np.log(found / expected))
