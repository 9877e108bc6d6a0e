"""Feature importance, as mutual information with the class."""

from itertools import pairwise

import numpy as np

from models.core.arrays import Floats, Indices
from models.naive_bayes.likelihoods.gaussian import pooled
from models.naive_bayes.state import BayesState


def mutual_information(state: BayesState) -> Floats:
    """Mutual information with the class, for the numbers, the categories, then the texts.

    A Gaussian column's is estimated from its deviations, and a text's from its word counts. All
    are capped at the entropy of the classes.
    """
    rows = state.class_rows.sum()
    shares = state.class_rows / rows
    deviations = state.gaussians.deviations
    overall = pooled(np.broadcast_to(shares, deviations.shape), state.gaussians).deviations
    gaussian = (np.log(overall) - np.log(deviations)) @ shares
    counted = [
        _total_information(part.counts[start:end]) / rows
        for part in (state.bins.categories, state.categories, state.words)
        for start, end in pairwise(part.starts)
    ]
    amounts = np.minimum(np.append(gaussian, counted), -shares @ np.log(shares))
    return np.where(amounts > 1e-12, amounts, 0)


def _total_information(counts: Indices) -> float:
    """The mutual information of a contingency table (values, classes), times its total."""
    values, labels = counts.nonzero()
    found = counts[values, labels]
    expected = counts.sum(1)[values] * (counts.sum(0)[labels] / max(counts.sum(), 1))
    return float(found @ np.log(found / expected))
