"""How a split is scored.

Each class adds a term for its weight w: w·log2(w) for entropy, w² for Gini. From the sum of the
terms follows a set's *mass*: its impurity times its weight. Moving one row across a split changes
one term on each side, so a score costs the same for any number of classes.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.compute.kernel import inlined_kernel

CRITERIA = ("information_gain", "gain_ratio", "gini", "entropy_sum")
INFORMATION_GAIN, GAIN_RATIO, GINI, ENTROPY_SUM = range(4)


class Scoring(NamedTuple):
    criterion: int
    class_weights: Floats
    class_starts: Indices
    steps: Floats
    """`steps[class_starts[c] + n]` is what one more row adds to the term of n rows of class c."""
    whole_terms: Floats
    """n·log2(n) by n; empty when rows are weighted."""

    def up_to(self, row_count: int) -> "Scoring":
        """Without what only larger nodes need, once that is most of it."""
        if 2 * row_count > len(self.whole_terms):
            return self
        return self._replace(whole_terms=self.whole_terms[: row_count + 1].copy())


class Sides(NamedTuple):
    """Some of a node's rows, moved apart from the rest."""

    rows: int
    weight: float
    terms: float
    rest_weight: float
    rest_terms: float


def class_terms(criterion: int, weights: Floats) -> Floats:
    if criterion == GINI:
        return weights * weights
    terms = np.where(weights > 0, weights, 1)
    return np.multiply(weights, np.log2(terms, out=terms), out=terms)


def scoring_for(criterion: int, class_counts: Indices, class_weights: Floats) -> Scoring:
    def steps(count: int, weight: float) -> Floats:
        return np.diff(class_terms(criterion, np.arange(count + 1, dtype=np.float64) * weight))

    if np.any(class_weights != 1):
        each = np.concatenate([*map(steps, class_counts, class_weights)])
        starts = np.cumsum(class_counts) - class_counts
        return Scoring(criterion, class_weights, starts, each, np.empty(0))
    shared = steps(class_counts.max(), 1.0)
    wholes = class_terms(INFORMATION_GAIN, np.arange(class_counts.sum() + 1.0))
    return Scoring(criterion, class_weights, np.zeros_like(class_counts), shared, wholes)


@inlined_kernel
def entropy_term(scoring: Scoring, weight: float) -> float:
    if len(scoring.whole_terms):
        return float(scoring.whole_terms[np.uint32(weight)])
    return float(weight * np.log2(weight))


@inlined_kernel
def mass(scoring: Scoring, weight: float, terms: float) -> float:
    if scoring.criterion == GINI:
        return weight - terms / weight
    return entropy_term(scoring, weight) - terms


@inlined_kernel
def split_cost(scoring: Scoring, sides: Sides) -> float:
    """Lower is better."""
    moved = mass(scoring, sides.weight, sides.terms)
    rest = mass(scoring, sides.rest_weight, sides.rest_terms)
    if scoring.criterion == ENTROPY_SUM:
        return moved / sides.weight + rest / sides.rest_weight
    return moved + rest
