"""Grows a tree in rounds. In each, the open nodes are dealt out to threads for a spell of work."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Indices
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import parallel_map, thread_count
from models.core.contract import Training
from models.core.problems import Problem
from models.decision_tree.candidates import CANDIDATE, Ground, choose
from models.decision_tree.categories import LEVEL
from models.decision_tree.columns import Columns, feature_of_each_column
from models.decision_tree.criteria import CRITERIA, Scoring, scoring_for
from models.decision_tree.params import TreeParams
from models.decision_tree.partition import GROWN, OPEN, assign_branches, partition
from models.decision_tree.survey import survey
from models.decision_tree.sweep import MAX_CLASSES, Labels, Records, Tally, count_classes

_MIN_ENTRIES_PER_ROUND = 1_000_000
_MIN_ENTRIES_PER_THREAD = 50_000
_MIN_NODES_PER_ROUND = 2048
_ROWS_PER_NODE_IN_A_ROUND = 32
_STACK_ROOM = 1024
_HEAD_START_BITS = 3.0


class Growth(NamedTuple):
    nodes: list[Records]
    """In batches, in no fixed order."""
    rows: Codes
    """The training rows, in the order that the nodes' ranges refer to."""
    root_candidates: Records


class _Bench(NamedTuple):
    """One thread's working space."""

    tally: Tally
    levels: Records
    candidates: Records
    grown: Records


def grow(
    training: Training,
    columns: Columns,
    params: TreeParams,
    progress: Callable[[float], None] = lambda share: None,
) -> Growth:
    """The full tree of the rows in `columns`, which is used up."""
    if len(training.classes) > MAX_CLASSES:
        message = f"A tree takes up to {MAX_CLASSES:,} classes; merge some, or use another target."
        raise Problem("too_many_classes", message)
    row_count, entry_count = len(columns.rows), len(columns.entries)
    labels = training.labels[columns.rows].astype(np.uint16)
    class_counts = np.bincount(labels, minlength=len(training.classes))
    weights = training.class_weights(params)
    scoring = scoring_for(CRITERIA.index(params.criterion), class_counts, weights)
    ground = _new_ground(training, columns, params)
    threads = min(thread_count(), 1 + entry_count // _MIN_ENTRIES_PER_THREAD)
    room = max(row_count // (threads * _ROWS_PER_NODE_IN_A_ROUND), _MIN_NODES_PER_ROUND)
    benches = [_new_bench(training, labels, len(ground.features), room) for _ in range(threads)]

    # The root has a round to itself, for its candidates are kept.
    root = np.array([(0, 0, row_count, 0, entry_count)], OPEN)
    grown, waiting = _round(ground, scoring, benches, root, 0)
    candidates = benches[0].candidates[benches[0].candidates["score"] > -np.inf]
    if (scores := np.maximum(candidates["score"], 0)).any():
        ground.head_starts[candidates["column"]] = _HEAD_START_BITS * np.sqrt(scores / scores.max())
    budget = max(entry_count // threads, _MIN_ENTRIES_PER_ROUND)
    while len(waiting):
        progress(1 - waiting["row_count"].sum() / row_count)
        scoring = scoring.up_to(waiting["row_count"].max())
        finished, waiting = _round(ground, scoring, benches, waiting, budget)
        grown += finished
    return Growth(grown, ground.rows, candidates)


def _round(
    ground: Ground, scoring: Scoring, benches: list[_Bench], waiting: Records, budget: int
) -> tuple[list[Records], Records]:
    """The nodes that were grown, and those still waiting."""
    waiting = waiting.take(np.argsort(waiting["end"] - waiting["start"]))

    def work(thread: int) -> tuple[Records, Records]:
        bench, nodes = benches[thread], waiting[thread :: len(benches)]
        stack = np.empty(len(nodes) + _STACK_ROOM + len(bench.levels), OPEN)
        stack[: len(nodes)] = nodes
        # A split in two sets aside half of a node's entries at most, and one is written in vain.
        aside = (nodes[-1]["end"] - nodes[-1]["start"]) // (1 if ground.multiway else 2) + 1
        spare = np.empty(max(aside, nodes["row_count"].max()), np.int64)
        done, left = _grow(ground, scoring, bench, stack, spare, len(nodes), budget)
        return bench.grown[:done].copy(), stack[:left]

    results = parallel_map(work, range(min(len(benches), len(waiting))))
    return [grown for grown, _ in results], joined([left for _, left in results])


def joined(parts: list[Records]) -> Records:
    """As bytes, which NumPy joins far quicker than records."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _new_ground(training: Training, columns: Columns, params: TreeParams) -> Ground:
    encoding = training.encoding
    features = feature_of_each_column(encoding)
    return Ground(
        rows=columns.rows,
        branches=np.empty_like(columns.rows),
        entries=columns.entries,
        limits=columns.limits,
        entry_counts=columns.entry_counts,
        numbers=training.rows.numbers,
        features=features,
        head_starts=np.zeros(len(features)),
        first_word=len(features) - encoding.word_starts[-1],
        multiway=params.splits == "multiway",
        safeguards=params.safeguards is True,
        min_rows=int(params.min_rows_leaf),
        max_depth=params.max_depth or len(columns.rows),
    )


def _new_bench(training: Training, labels: Labels, column_count: int, room: int) -> _Bench:
    level_count = training.encoding.level_counts.max(initial=1) + 1
    # Padded, so that no two threads count in one cache line.
    present, totals, moved, mirrors = np.zeros((4, len(training.classes) + 32), np.uint32)
    candidates = np.empty(column_count, CANDIDATE)
    candidates["score"] = -np.inf
    tally = Tally(labels, present, totals, moved, mirrors)
    return _Bench(tally, np.empty(level_count, LEVEL), candidates, np.empty(room, GROWN))


@borrowing_kernel
def _grow(
    ground: Ground,
    scoring: Scoring,
    bench: _Bench,
    stack: Records,
    spare: Indices,
    height: int,
    budget: int,
) -> tuple[int, int]:
    """Grow depth first from the stack until `budget` entries are read or the bench is full.

    Returns how many nodes were grown, and the stack's height.
    """
    tally, candidates, done = bench.tally, bench.candidates, 0
    highest = len(stack) - len(bench.levels)
    while height and budget >= 0 and done < len(bench.grown) and height <= highest:
        height -= 1
        parent, node = stack[height], bench.grown[done]
        done += 1
        depth, first_row, row_count = parent["depth"], parent["first_row"], parent["row_count"]
        node["depth"], node["first_row"], node["row_count"] = depth, first_row, row_count
        node["column"], node["branch_count"], node["gap_branch"], node["threshold"] = -1, 0, -1, 0
        if depth >= ground.max_depth or row_count < 2 * ground.min_rows:
            continue
        labels = tally.labels[first_row : first_row + row_count]
        totals = count_classes(scoring, tally, labels, ground.min_rows, ground.safeguards)
        if totals.class_count == 1:
            continue
        span = parent["start"], parent["end"]
        budget -= span[1] - span[0]
        count = survey(ground, scoring, tally, totals, span, bench.levels, spare, candidates)
        if count:
            best = candidates[choose(ground, scoring.criterion, totals, candidates[:count])]
            assign_branches(ground, tally, best, bench.levels, spare, node)
            children = stack[height : height + node["branch_count"]]
            partition(ground, tally.labels, node, span, spare, children)
            height += len(children)
    return done, height
