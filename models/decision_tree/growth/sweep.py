"""One pass along sorted entries, scoring a split wherever the value changes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.growth.columns import ROW_BITS, ROW_MASK
from models.decision_tree.growth.criteria import (
    GINI,
    VARIANCE,
    Criterion,
    SplitSides,
    split_cost,
    weighted_impurity,
)

Unsigned = NDArray[np.uint32]
"""Indexing by these needs no test for a negative index."""
Labels = NDArray[np.uint16]
"""Narrow, because a sweep reads them in no order, and is slow once they outgrow the cache."""
MAX_CLASSES = 1 << 16
_TOLERANCE = 1e-11


class Counters(NamedTuple):
    """One thread's counts by class for the current node, and the rows' targets."""

    labels: Labels
    """The class of the row at each place. All threads share it."""
    residuals: Floats
    """In a regression: at each place, the row's target less its node's mean. Also shared."""
    present: Unsigned
    """Begins with the classes that the node has."""
    totals: Unsigned
    moved: Unsigned
    """Where in `Criterion.increments` the next row of the class to move is counted."""
    mirrors: Unsigned
    """`mirrors - moved` is where in `Criterion.increments` that row is taken from the rest."""


class NodeStats(NamedTuple):
    """The totals of the node being split."""

    rows: int
    weight: float
    terms: float
    weighted_impurity: float
    gain_per_bit: float
    """The gain that one bit is worth; 0 without safeguards."""
    is_pure: bool
    class_count: int
    """0 in a regression."""
    min_rows: int
    tolerance: float
    """Costs this close are tied; it is well above their rounding."""


class SplitPoint(NamedTuple):
    """The entries from `start` to `end`, and perhaps the missing values, against all other rows."""

    cost: float
    start: int
    end: int
    with_missing: bool
    sides: SplitSides


@inlined_kernel
def unmoved(node: NodeStats) -> SplitSides:
    return SplitSides(0, 0.0, 0.0, node.weight, node.terms)


@inlined_kernel
def no_split(node: NodeStats) -> SplitPoint:
    return SplitPoint(np.inf, 0, 0, False, unmoved(node))


@inlined_kernel
def move(criterion: Criterion, counters: Counters, sides: SplitSides, entry: int) -> SplitSides:
    """Move an entry's row from the rest to the first side."""
    if criterion.kind == VARIANCE:
        terms = sides.terms + counters.residuals[entry & ROW_MASK]
        return SplitSides(sides.rows + 1, sides.weight + 1, terms, sides.rest_weight - 1, -terms)
    label = counters.labels[entry & ROW_MASK]
    place = counters.moved[label]
    counters.moved[label] = place + 1
    weight = criterion.class_weights[label]
    return SplitSides(
        sides.rows + 1,
        sides.weight + weight,
        sides.terms + criterion.increments[place],
        sides.rest_weight - weight,
        sides.rest_terms - criterion.increments[np.uint32(counters.mirrors[label] - place)],
    )


@inlined_kernel
def move_back(
    criterion: Criterion,
    counters: Counters,
    node: NodeStats,
    entries: Indices,
    start: int,
    end: int,
) -> None:
    """Undo the moves of these entries, by class or by entry, whichever are fewer."""
    by_class, labels = node.class_count < end - start, counters.labels
    for step in range(min(node.class_count, end - start)):
        label = counters.present[step] if by_class else labels[entries[start + step] & ROW_MASK]
        counters.moved[label] = criterion.class_starts[label]


@inlined_kernel
def sweep(
    criterion: Criterion,
    counters: Counters,
    node: NodeStats,
    entries: Indices,
    missing: tuple[int, int],
    span: tuple[int, int],
    limit: int,
    best: SplitPoint,
) -> tuple[SplitPoint, int, int]:
    """Move the entries in the range `missing`, then one by one those in `span` below `limit`.

    Returns the best split so far, the position where it stopped, and how many splits it tried.
    """
    sides = unmoved(node)
    for position in range(missing[0], missing[1]):
        sides = move(criterion, counters, sides, entries[position])
    start, end = span
    position, cut_count, to_beat = start, 0, best.cost - node.tolerance
    entry = entries[position] if position < end else limit
    while entry < limit:
        sides = move(criterion, counters, sides, entry)
        position += 1
        following = entries[np.uint64(position)] if position < end else limit
        value_changes = (following ^ entry) >> ROW_BITS
        if value_changes and node.min_rows <= sides.rows <= node.rows - node.min_rows:
            cut_count += 1
            cost = split_cost(criterion, sides)
            if cost < to_beat:
                best = SplitPoint(cost, start, position, missing[0] < missing[1], sides)
                to_beat = cost - node.tolerance
        entry = following
    move_back(criterion, counters, node, entries, missing[0], missing[1])
    move_back(criterion, counters, node, entries, start, position)
    return best, position, cut_count


@inner_kernel
def count_classes(
    criterion: Criterion, counters: Counters, labels: Labels, min_rows: int, safeguards: bool
) -> NodeStats:
    """Reset the counters for a node whose rows have these labels, and return its totals."""
    for label in range(len(criterion.class_starts)):
        counters.totals[label] = 0
    class_count, weight, terms = 0, 0.0, 0.0
    for label in labels:
        if counters.totals[label] == 0:
            counters.present[class_count] = label
            class_count += 1
        terms += criterion.increments[criterion.class_starts[label] + counters.totals[label]]
        counters.totals[label] += 1
    for place in range(class_count):
        label = counters.present[place]
        weight += counters.totals[label] * criterion.class_weights[label]
        counters.moved[label] = criterion.class_starts[label]
        counters.mirrors[label] = 2 * criterion.class_starts[label] + counters.totals[label] - 1
    impurity = weighted_impurity(criterion, weight, terms)
    per_bit = safeguards * weight / len(labels)
    if criterion.kind == GINI:
        # Both gains are about proportional to the chi-squared statistic, which sets the rate.
        per_bit *= 2 * np.log(2) * impurity / weight / (class_count - 1)
    rows, pure, tolerance = len(labels), class_count == 1, _TOLERANCE * weight
    return NodeStats(rows, weight, terms, impurity, per_bit, pure, class_count, min_rows, tolerance)


@inner_kernel
def centre_targets(
    targets: Floats, rows: Codes, residuals: Floats, min_rows: int, safeguards: bool
) -> NodeStats:
    """Fill in the `residuals` of a regression's node with these rows, and return its totals."""
    squares = centre(targets, rows, residuals)[1]
    count, pure, tolerance = len(rows), squares == 0, _TOLERANCE * squares
    # With normal errors, a gain of twice the variance is worth one nat.
    per_bit = safeguards * 2 * np.log(2) * squares / count
    return NodeStats(count, float(count), 0.0, 0.0, per_bit, pure, 0, min_rows, tolerance)


@inlined_kernel
def centre(targets: Floats, rows: Codes, residuals: Floats) -> tuple[float, float]:
    """Write the rows' targets less their mean; return the mean and the sum of their squares."""
    # Measured from the first, equal targets leave exactly nothing.
    first, total, squares = targets[rows[0]], 0.0, 0.0
    for place in range(len(rows)):
        residuals[place] = targets[rows[place]] - first
        total += residuals[place]
    for place in range(len(rows)):
        residuals[place] -= total / len(rows)
        squares += residuals[place] ** 2
    return first + total / len(rows), squares
