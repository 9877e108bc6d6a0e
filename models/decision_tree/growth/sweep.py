"""One pass along sorted entries, scoring a split wherever the value changes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.growth.columns import ROW_BITS, ROW_MASK
from models.decision_tree.growth.criteria import (
    GINI,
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


class ClassCounters(NamedTuple):
    """One thread's counts by class, for the current node."""

    labels: Labels
    """The class of the row at each place. All threads share it."""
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
    class_count: int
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
def move(
    criterion: Criterion, counters: ClassCounters, sides: SplitSides, entry: int
) -> SplitSides:
    """Move an entry's row from the rest to the first side."""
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
    counters: ClassCounters,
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
    counters: ClassCounters,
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
    criterion: Criterion, counters: ClassCounters, labels: Labels, min_rows: int, safeguards: bool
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
    rows, tolerance = len(labels), 1e-11 * weight
    return NodeStats(rows, weight, terms, impurity, per_bit, class_count, min_rows, tolerance)
