"""Finds each column's best split of a node, and chooses among them."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.kernel import inlined_kernel, inner_kernel
from models.decision_tree.categories import arrange, find_levels, score_multiway
from models.decision_tree.columns import END, LOWER, ROW_BITS
from models.decision_tree.criteria import (
    ENTROPY_SUM,
    GAIN_RATIO,
    GINI,
    Scoring,
    entropy_term,
    mass,
)
from models.decision_tree.sweep import Cut, Records, Tally, Totals, no_cut, sweep

CANDIDATE = np.dtype(
    [
        ("column", "i8"),
        ("gain", "f8"),  # The mass that it removes.
        ("score", "f8"),  # By the criterion, times the node's weight; higher is better.
        ("split_mass", "f8"),  # The entropy of the branches' weights, times the node's weight.
        ("margin", "f8"),
        ("first", "i8"),  # The column's entries in the node begin here, with its gaps.
        ("gaps_end", "i8"),
        ("start", "i8"),  # From here on, as in `Cut`.
        ("end", "i8"),
        ("with_gaps", "i8"),
        ("ordered_by", "i8"),  # The class that the entries were arranged by; -1 for none.
    ]
)

_NO_LIMIT = np.iinfo(np.int64).max
_MAX_ORDERINGS = 4


class Ground(NamedTuple):
    """What all threads share. A node owns a range of rows and one of entries, with their spares."""

    rows: Codes
    spare_rows: Codes
    entries: Indices
    spare: Indices
    limits: Indices
    numbers: Floats
    features: Indices
    """Each column's feature."""
    first_word: int
    multiway: bool
    safeguards: bool
    min_rows: int
    max_depth: int


@inlined_kernel
def is_category(ground: Ground, column: int) -> bool:
    return bool(ground.numbers.shape[1] <= column < ground.first_word)


@inner_kernel
def survey(
    ground: Ground,
    scoring: Scoring,
    tally: Tally,
    node: Totals,
    span: tuple[int, int],
    levels: Records,
    candidates: Records,
) -> int:
    """Fill in a candidate for each column that can split the node; return how many."""
    position, end = span
    count, column = 0, -1
    while position < end:
        column = _column_of(ground.limits, ground.entries[position], column + 1)
        candidate = candidates[count]
        candidate["column"], candidate["first"], candidate["ordered_by"] = column, position, -1
        candidate["score"], candidate["margin"] = -np.inf, 0.0
        if is_category(ground, column):
            limit = ground.limits[3 * column + END]
            found = levels[: find_levels(ground.entries, position, end, limit, levels)]
            if len(found) > 1:
                _split_category(ground, scoring, tally, node, found, candidate)
            position += node.rows
        else:
            position = _split_ordered(ground, scoring, tally, node, end, candidate)
        count += candidate["score"] > -np.inf
    return count


@inlined_kernel
def _column_of(limits: Indices, entry: int, least: int) -> int:
    stride = 1
    while 3 * (least + stride) < len(limits) and limits[3 * (least + stride)] <= entry:
        least += stride
        stride *= 2
    while stride > 1:
        stride //= 2
        if 3 * (least + stride) < len(limits) and limits[3 * (least + stride)] <= entry:
            least += stride
    return least


@inlined_kernel
def _split_ordered(
    ground: Ground, scoring: Scoring, tally: Tally, node: Totals, end: int, candidate: Records
) -> int:
    """A threshold on a number, or a word's presence. Returns where the column's entries end."""
    entries, first = ground.entries, int(candidate["first"])
    best, position, gaps_end, cut_count = no_cut(node), first, first, 0
    for part in range(3):
        start, limit = position, ground.limits[3 * candidate["column"] + part + 1]
        if start == end or entries[start] >= limit:
            continue
        # Gaps are tried alone, and then on each side of every threshold.
        for with_gaps in range(1 + (gaps_end > first)):
            gaps = first, gaps_end if with_gaps else first
            best, position, cuts = sweep(
                scoring, tally, node, entries, gaps, (start, end), limit, best
            )
            cut_count += cuts
        if part < LOWER:
            gaps_end = position
    if cut_count:
        candidate["gaps_end"] = gaps_end
        _take_cut(ground, scoring, node, best, _bits_to_name(cut_count), candidate)
        if ground.safeguards:
            limit = ground.limits[3 * candidate["column"] + END]
            after = min(entries[best.end], limit) if best.end < end else limit
            candidate["margin"] = (after >> ROW_BITS) - (entries[best.end - 1] >> ROW_BITS)
    return position


@inlined_kernel
def _bits_to_name(cut_count: int) -> float:
    return float(np.log2(cut_count)) if cut_count > 1 else 0.0


@inner_kernel
def _split_category(
    ground: Ground,
    scoring: Scoring,
    tally: Tally,
    node: Totals,
    levels: Records,
    candidate: Records,
) -> None:
    first = int(candidate["first"])
    if ground.multiway:
        left, weight_terms = score_multiway(scoring, tally, node, ground.entries, levels)
        bits = (len(levels) - 2) * (node.class_count - 1.0)
        _rate(ground, scoring, node, left, weight_terms, bits, candidate)
        return
    best = no_cut(node)
    singly = scoring.criterion == ENTROPY_SUM or len(levels) <= 3
    orderings = 1 if node.class_count == 2 else min(node.class_count, _MAX_ORDERINGS)
    for attempt in range(len(levels) if singly else orderings):
        if singly:
            label, entries = -1, ground.entries
            span = levels[attempt]["start"], levels[attempt]["end"]
        else:
            label, entries = _nth_commonest(scoring, tally, node, attempt), ground.spare
            span = first, first + node.rows
            arrange(tally, ground.entries, levels, label, entries)
        cost = best.cost
        best, _, _ = sweep(scoring, tally, node, entries, (first, first), span, _NO_LIMIT, best)
        if best.cost < cost:
            candidate["ordered_by"] = label
    if best.cost < np.inf:
        _take_cut(ground, scoring, node, best, len(levels) - 2.0, candidate)
        if ground.safeguards and not singly and candidate["score"] <= 0:
            candidate["score"] = -np.inf


@inlined_kernel
def _nth_commonest(scoring: Scoring, tally: Tally, node: Totals, rank: int) -> int:
    """Swap that class into place in `present`, as the commoner ones have been."""
    present, weights = tally.present, scoring.class_weights
    for place in range(rank + 1, node.class_count):
        held, other = present[rank], present[place]
        lead = tally.totals[other] * weights[other] - tally.totals[held] * weights[held]
        if lead > 0 or (lead == 0 and other < held):
            present[rank], present[place] = other, held
    return int(present[rank])


@inlined_kernel
def _take_cut(
    ground: Ground, scoring: Scoring, node: Totals, cut: Cut, bits: float, candidate: Records
) -> None:
    candidate["start"], candidate["end"], candidate["with_gaps"] = cut.start, cut.end, cut.with_gaps
    sides = cut.sides
    left = mass(scoring, sides.weight, sides.terms)
    left += mass(scoring, sides.rest_weight, sides.rest_terms)
    weight_terms = entropy_term(scoring, sides.weight) + entropy_term(scoring, sides.rest_weight)
    _rate(ground, scoring, node, left, weight_terms, bits, candidate)
    if scoring.criterion == ENTROPY_SUM:
        candidate["score"] = -cut.cost * node.weight


@inlined_kernel
def _rate(
    ground: Ground,
    scoring: Scoring,
    node: Totals,
    mass_left: float,
    weight_terms: float,
    bits: float,
    candidate: Records,
) -> None:
    """`bits` is what it takes to say which of the column's possible splits this one is."""
    node_mass = mass(scoring, node.weight, node.terms)
    candidate["gain"] = candidate["score"] = node_mass - mass_left
    candidate["split_mass"] = entropy_term(scoring, node.weight) - weight_terms
    if ground.safeguards:
        # Both gains are proportional to the chi-squared statistic, which sets the rate of exchange.
        gini_per_bit = 2 * np.log(2) * node_mass / node.weight / (node.class_count - 1)
        per_bit = gini_per_bit if scoring.criterion == GINI else 1.0
        candidate["score"] -= bits * per_bit * node.weight / node.rows


@inner_kernel
def choose(ground: Ground, scoring: Scoring, node: Totals, candidates: Records) -> int:
    """The best candidate's place. A tie goes to the wider margin, then to the earlier feature."""
    least_score = -np.inf
    if scoring.criterion == GAIN_RATIO:
        # Quinlan's rule: a tiny branch has a high ratio, so the gain must be at least average.
        least_score = 0.0
        for place in range(len(candidates)):
            least_score += candidates[place]["score"] / len(candidates)
    best, best_merit = 0, -np.inf
    for place in range(len(candidates)):
        candidate, holder = candidates[place], candidates[best]
        merit = candidate["score"]
        if merit < least_score - node.tolerance:
            continue
        if scoring.criterion == GAIN_RATIO and merit > 0:
            merit *= node.weight / candidate["split_mass"]
        if merit > best_merit + node.tolerance or (
            merit >= best_merit - node.tolerance
            and (-candidate["margin"], ground.features[candidate["column"]])
            < (-holder["margin"], ground.features[holder["column"]])
        ):
            best, best_merit = place, merit
    return best
