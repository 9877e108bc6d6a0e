"""Grows a tree in rounds. In each, the open nodes are dealt out to threads for a spell of work."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Flags
from models.core.contract import Training
from models.core.kernel import borrowing_kernel
from models.core.threads import spread, thread_count
from models.decision_tree.candidates import CANDIDATE, Ground, choose, spare_range
from models.decision_tree.categories import LEVEL
from models.decision_tree.columns import Columns, feature_of_each_column
from models.decision_tree.criteria import CRITERIA, Scoring, scoring_for
from models.decision_tree.params import TreeParams
from models.decision_tree.partition import GROWN, OPEN, assign_branches, partition
from models.decision_tree.survey import survey
from models.decision_tree.sweep import Records, Tally, count_classes

_MIN_ENTRIES_PER_ROUND = 1_000_000
_MIN_ENTRIES_PER_THREAD = 50_000
_NODES_PER_ROUND = 16_384
_HEAD_START_BITS = 3.0


class Growth(NamedTuple):
    nodes: Records
    """Breadth first, so that each node's children stand together, in the order of its branches."""
    rows: Codes
    """The training rows, in the order that the nodes' ranges refer to."""
    root_candidates: Records


class _Bench(NamedTuple):
    """One thread's working space."""

    tally: Tally
    branches: Codes
    levels: Records
    candidates: Records
    stack: Records
    grown: Records


def grow(
    training: Training,
    columns: Columns,
    kept: Flags,
    params: TreeParams,
    progress: Callable[[float], None] = lambda share: None,
) -> Growth:
    """The full tree of the `kept` rows. `columns` holds just those rows, and is used up."""
    ground = _new_ground(training, columns, kept, params)
    row_count, entry_count = len(ground.rows), len(ground.entries)
    class_counts = np.bincount(training.labels[kept], minlength=len(training.classes))
    weights = training.class_weights(params)
    scoring = scoring_for(CRITERIA.index(params.criterion), class_counts, weights)
    threads = min(thread_count(), 1 + entry_count // _MIN_ENTRIES_PER_THREAD)
    benches = [_new_bench(training, len(ground.features)) for _ in range(threads)]

    # The root has a round to itself, for its candidates are kept.
    root = np.array([(0, 0, row_count, 0, entry_count)], OPEN)
    grown, waiting = _round(ground, scoring, benches, root, 0)
    candidates = benches[0].candidates[benches[0].candidates["score"] > -np.inf]
    if (scores := np.maximum(candidates["score"], 0)).any():
        ground.head_starts[candidates["column"]] = _HEAD_START_BITS * np.sqrt(scores / scores.max())
    budget = max(entry_count // threads, _MIN_ENTRIES_PER_ROUND)
    while len(waiting):
        progress(1 - waiting["row_count"].sum() / row_count)
        finished, waiting = _round(ground, scoring, benches, waiting, budget)
        grown += finished
    rows = ground.rows
    del ground, scoring, benches  # Their memory is better spent on the nodes.
    nodes = _joined(grown)
    del grown
    # Sorting by place leaves no trace of which thread grew what.
    order = np.argsort(nodes["depth"] * np.int64(row_count) + nodes["first_row"])
    return Growth(nodes.take(order), rows, candidates)


def _round(
    ground: Ground, scoring: Scoring, benches: list[_Bench], waiting: Records, budget: int
) -> tuple[list[Records], Records]:
    """The nodes that were grown, and those still waiting."""
    waiting = waiting.take(np.argsort(waiting["end"] - waiting["start"]))

    def work(thread: int) -> tuple[Records, Records]:
        bench, nodes = benches[thread], waiting[thread :: len(benches)]
        height = min(len(nodes), _NODES_PER_ROUND // 2)
        bench.stack[:height] = nodes[:height]
        done, left = _grow(ground, scoring, bench, height, budget)
        return bench.grown[:done].copy(), _joined([bench.stack[:left], nodes[height:].copy()])

    results = spread(work, range(min(len(benches), len(waiting))))
    return [grown for grown, _ in results], _joined([left for _, left in results])


def _joined(parts: list[Records]) -> Records:
    """As bytes, which NumPy joins far quicker than records."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _new_ground(training: Training, columns: Columns, kept: Flags, params: TreeParams) -> Ground:
    encoding, rows = training.encoding, np.flatnonzero(kept).astype(np.int32)
    features = feature_of_each_column(encoding)
    # A binary split sets aside half of a node's entries at most; a category takes one a row.
    is_halved = params.splits == "binary" and (
        not encoding.levels or columns.entry_counts.min() > 1
    )
    return Ground(
        rows=rows,
        spare_rows=np.empty_like(rows),
        entries=columns.entries,
        spare=np.empty(len(columns.entries) >> is_halved, np.int64),
        spare_shift=int(is_halved),
        limits=columns.limits,
        entry_counts=columns.entry_counts,
        numbers=training.rows.numbers,
        features=features,
        head_starts=np.zeros(len(features)),
        first_word=len(features) - encoding.word_starts[-1],
        multiway=params.splits == "multiway",
        safeguards=params.safeguards is True,
        min_rows=int(params.min_rows_leaf),
        max_depth=params.max_depth or len(rows),
    )


def _new_bench(training: Training, column_count: int) -> _Bench:
    level_count = training.encoding.level_counts.max(initial=1) + 1
    # Padded, so that no two threads count in one cache line.
    present, totals, moved, mirrors = np.zeros((4, len(training.classes) + 32), np.uint32)
    candidates = np.empty(column_count, CANDIDATE)
    candidates["score"] = -np.inf
    return _Bench(
        Tally(training.labels.view(np.uint32), present, totals, moved, mirrors),
        np.empty(training.rows.size, np.int32),
        np.empty(level_count, LEVEL),
        candidates,
        np.empty(_NODES_PER_ROUND + level_count, OPEN),
        np.empty(_NODES_PER_ROUND, GROWN),
    )


@borrowing_kernel
def _grow(
    ground: Ground, scoring: Scoring, bench: _Bench, height: int, budget: int
) -> tuple[int, int]:
    """Grow depth first from the stack until `budget` entries are read or the bench is full.

    Returns how many nodes were grown, and the stack's height.
    """
    tally, candidates, done = bench.tally, bench.candidates, 0
    while height and budget >= 0 and max(done, height) < _NODES_PER_ROUND:
        height -= 1
        parent, node = bench.stack[height], bench.grown[done]
        done += 1
        depth, first_row, row_count = parent["depth"], parent["first_row"], parent["row_count"]
        node["depth"], node["first_row"], node["row_count"] = depth, first_row, row_count
        node["column"], node["branch_count"], node["gap_branch"], node["threshold"] = -1, 0, -1, 0
        if depth >= ground.max_depth or row_count < 2 * ground.min_rows:
            continue
        rows = ground.rows[first_row : first_row + row_count]
        totals = count_classes(scoring, tally, rows, ground.min_rows, ground.safeguards)
        if totals.class_count == 1:
            continue
        span = parent["start"], parent["end"]
        budget -= span[1] - span[0]
        count = survey(ground, scoring, tally, totals, span, bench.levels, candidates)
        if count:
            best = candidates[choose(ground, scoring.criterion, totals, candidates[:count])]
            spare = ground.spare[spare_range(ground, span)]
            assign_branches(ground, tally, rows, best, bench.levels, spare, bench.branches, node)
            children = bench.stack[height : height + node["branch_count"]]
            partition(ground, node, span, bench.branches, children)
            height += len(children)
    return done, height
