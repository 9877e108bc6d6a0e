"""The impurity criteria that score a split: entropy and Gini for classes, variance for numbers.

Each class adds a term for its weight w: w·log2(w) for entropy, w² for Gini. A set's weighted
impurity (its impurity times its weight) follows from the sum of the terms. Moving one row across a
split changes one term on each side, so a score costs the same for any number of classes.

For variance, a row's term is its target less the node's mean. The weighted impurity then leaves out
the sum of the terms' squares, which is the same for every split of a node.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.compute.kernel import inlined_kernel

CRITERIA = ("information_gain", "gain_ratio", "gini", "entropy_sum", "variance")
INFORMATION_GAIN, GAIN_RATIO, GINI, ENTROPY_SUM, VARIANCE = range(5)


class Criterion(NamedTuple):
    """Tables of the terms, so that the inner loop takes no logarithm."""

    kind: int
    class_weights: Floats
    class_starts: Indices
    increments: Floats
    """At `class_starts[c] + n`: what one more row adds to the term of n rows of class c."""
    entropy_table: Floats
    """n·log2(n) by n; empty when rows are weighted."""

    def up_to(self, row_count: int) -> "Criterion":
        """With the table cut to nodes of this size, if that frees at least half of it."""
        if 2 * row_count > len(self.entropy_table):
            return self
        return self._replace(entropy_table=self.entropy_table[: row_count + 1].copy())


class SplitSides(NamedTuple):
    """The two sides of a binary split: the rows moved so far, and the rest."""

    rows: int
    weight: float
    terms: float
    rest_weight: float
    rest_terms: float


def class_terms(kind: int, weights: Floats) -> Floats:
    if kind == GINI:
        return weights * weights
    terms = np.where(weights > 0, weights, 1)
    return np.multiply(weights, np.log2(terms, out=terms), out=terms)


def new_criterion(name: str, class_counts: Indices, class_weights: Floats) -> Criterion:
    kind = CRITERIA.index(name)
    if kind == VARIANCE:
        return Criterion(kind, class_weights, class_counts, np.empty(0), np.empty(0))

    def increments(count: int, weight: float) -> Floats:
        return np.diff(class_terms(kind, np.arange(count + 1, dtype=np.float64) * weight))

    if np.any(class_weights != 1):
        each = np.concatenate([*map(increments, class_counts, class_weights)])
        starts = np.cumsum(class_counts) - class_counts
        return Criterion(kind, class_weights, starts, each, np.empty(0))
    shared = increments(class_counts.max(), 1.0)
    table = class_terms(INFORMATION_GAIN, np.arange(class_counts.sum() + 1.0))
    return Criterion(kind, class_weights, np.zeros_like(class_counts), shared, table)


@inlined_kernel
def entropy_term(criterion: Criterion, weight: float) -> float:
    if len(criterion.entropy_table):
        return float(criterion.entropy_table[np.uint32(weight)])
    return float(weight * np.log2(weight))


@inlined_kernel
def weighted_impurity(criterion: Criterion, weight: float, terms: float) -> float:
    if criterion.kind == GINI:
        return weight - terms / weight
    if criterion.kind == VARIANCE:
        return -terms * terms / weight
    return entropy_term(criterion, weight) - terms


@inlined_kernel
def split_cost(criterion: Criterion, sides: SplitSides) -> float:
    """Lower is better."""
    moved = weighted_impurity(criterion, sides.weight, sides.terms)
    rest = weighted_impurity(criterion, sides.rest_weight, sides.rest_terms)
    if criterion.kind == ENTROPY_SUM:
        return moved / sides.weight + rest / sides.rest_weight
    return moved + rest
