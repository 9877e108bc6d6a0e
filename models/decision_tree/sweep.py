"""One pass along sorted entries, scoring a cut wherever the value changes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.columns import ROW_BITS, ROW_MASK
from models.decision_tree.criteria import GINI, Scoring, Sides, mass, split_cost

Records = NDArray[Any]
Record = Any
"""One element of `Records`; writing to its fields writes to the array."""
Unsigned = NDArray[np.uint32]
"""Indexing by these needs no test for a negative index."""
Labels = NDArray[np.uint16]
"""Narrow, because a sweep reads them in no order, and is slow once they outgrow the cache."""
MAX_CLASSES = 1 << 16


class Tally(NamedTuple):
    """One thread's counts by class, for the node in hand."""

    labels: Labels
    """The class of the row at each place. All threads share it."""
    present: Unsigned
    """The classes that the node has come first."""
    totals: Unsigned
    moved: Unsigned
    """Where in `Scoring.steps` the next row of the class to move is counted."""
    mirrors: Unsigned
    """Less `moved`, where in `Scoring.steps` that row leaves the rest."""


class Totals(NamedTuple):
    """The node in hand."""

    rows: int
    weight: float
    terms: float
    mass: float
    mass_per_bit: float
    """The gain that one bit is worth; 0 without safeguards."""
    class_count: int
    min_rows: int
    tolerance: float
    """Costs this close are tied; it is well above their rounding."""


class Cut(NamedTuple):
    """The entries from `start` to `end`, with the gaps or without, against all other rows."""

    cost: float
    start: int
    end: int
    with_gaps: bool
    sides: Sides


@inlined_kernel
def unmoved(node: Totals) -> Sides:
    return Sides(0, 0.0, 0.0, node.weight, node.terms)


@inlined_kernel
def no_cut(node: Totals) -> Cut:
    return Cut(np.inf, 0, 0, False, unmoved(node))


@inlined_kernel
def move(scoring: Scoring, tally: Tally, sides: Sides, entry: int) -> Sides:
    label = tally.labels[entry & ROW_MASK]
    place = tally.moved[label]
    tally.moved[label] = place + 1
    weight = scoring.class_weights[label]
    return Sides(
        sides.rows + 1,
        sides.weight + weight,
        sides.terms + scoring.steps[place],
        sides.rest_weight - weight,
        sides.rest_terms - scoring.steps[np.uint32(tally.mirrors[label] - place)],
    )


@inlined_kernel
def move_back(
    scoring: Scoring, tally: Tally, node: Totals, entries: Indices, start: int, end: int
) -> None:
    """Undo the moves of these entries, by class or by entry, whichever are fewer."""
    by_class = node.class_count < end - start
    for step in range(min(node.class_count, end - start)):
        label = tally.present[step] if by_class else tally.labels[entries[start + step] & ROW_MASK]
        tally.moved[label] = scoring.class_starts[label]


@inlined_kernel
def sweep(
    scoring: Scoring,
    tally: Tally,
    node: Totals,
    entries: Indices,
    gaps: tuple[int, int],
    span: tuple[int, int],
    limit: int,
    best: Cut,
) -> tuple[Cut, int, int]:
    """Move the `gaps`, then one by one the entries in `span` that are below `limit`.

    Returns the better of `best` and the cuts passed, where it stopped, and how many it passed.
    """
    sides = unmoved(node)
    for position in range(gaps[0], gaps[1]):
        sides = move(scoring, tally, sides, entries[position])
    start, end = span
    position, cut_count, bar = start, 0, best.cost - node.tolerance
    entry = entries[position] if position < end else limit
    while entry < limit:
        sides = move(scoring, tally, sides, entry)
        position += 1
        following = entries[np.uint64(position)] if position < end else limit
        if (following ^ entry) >> ROW_BITS and (
            node.min_rows <= sides.rows <= node.rows - node.min_rows
        ):
            cut_count += 1
            cost = split_cost(scoring, sides)
            if cost < bar:
                best = Cut(cost, start, position, gaps[0] < gaps[1], sides)
                bar = cost - node.tolerance
        entry = following
    move_back(scoring, tally, node, entries, gaps[0], gaps[1])
    move_back(scoring, tally, node, entries, start, position)
    return best, position, cut_count


@inner_kernel
def count_classes(
    scoring: Scoring, tally: Tally, labels: Labels, min_rows: int, safeguards: bool
) -> Totals:
    """Make the rows with these labels the node in hand."""
    for label in range(len(scoring.class_starts)):
        tally.totals[label] = 0
    class_count, weight, terms = 0, 0.0, 0.0
    for label in labels:
        if tally.totals[label] == 0:
            tally.present[class_count] = label
            class_count += 1
        terms += scoring.steps[scoring.class_starts[label] + tally.totals[label]]
        tally.totals[label] += 1
    for place in range(class_count):
        label = tally.present[place]
        weight += tally.totals[label] * scoring.class_weights[label]
        tally.moved[label] = scoring.class_starts[label]
        tally.mirrors[label] = 2 * scoring.class_starts[label] + tally.totals[label] - 1
    node_mass, per_bit = mass(scoring, weight, terms), safeguards * weight / len(labels)
    if scoring.criterion == GINI:
        # Both gains are about proportional to the chi-squared statistic, which sets the rate.
        per_bit *= 2 * np.log(2) * node_mass / weight / (class_count - 1)
    return Totals(
        len(labels), weight, terms, node_mass, per_bit, class_count, min_rows, 1e-11 * weight
    )
