"""Grows a tree in rounds. In each, the open nodes are dealt out to threads for a spell of work."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Flags, Floats
from models.core.contract import Training
from models.core.kernel import borrowing_kernel
from models.core.threads import spread, thread_count
from models.decision_tree.candidates import CANDIDATE, Ground, choose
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
    encoding, rows = training.encoding, np.flatnonzero(kept).astype(np.int32)
    class_counts = np.bincount(training.labels[rows], minlength=len(training.classes))
    weights: Floats = training.class_weights(params)
    scoring = scoring_for(CRITERIA.index(params.criterion), class_counts, weights)
    ground = Ground(
        rows,
        np.empty_like(rows),
        columns.entries,
        np.empty_like(columns.entries),
        columns.limits,
        columns.entry_counts,
        training.rows.numbers,
        feature_of_each_column(encoding),
        np.zeros(len(columns.limits) // 3),
        len(encoding.number_features) + len(encoding.category_features),
        params.splits == "multiway",
        params.safeguards is True,
        int(params.min_rows_leaf),
        params.max_depth or len(rows),
    )
    thread_limit = min(thread_count(), 1 + len(ground.entries) // _MIN_ENTRIES_PER_THREAD)
    benches = [_new_bench(training, len(ground.features)) for _ in range(thread_limit)]
    budget = 0  # The first round is the root alone, whose candidates are kept.

    def work(task: tuple[_Bench, Records]) -> tuple[Records, Records]:
        bench, nodes = task
        dealt = min(len(nodes), _NODES_PER_ROUND // 2)
        bench.stack[:dealt] = nodes[:dealt]
        done, left = _grow(ground, scoring, bench, dealt, budget)
        return bench.grown[:done].copy(), _joined([bench.stack[:left], nodes[dealt:]])

    root = np.array([(0, 0, len(rows), 0, len(ground.entries))], OPEN)
    benches[0].candidates["score"] = -np.inf
    first, waiting = work((benches[0], root))
    candidates = benches[0].candidates[benches[0].candidates["score"] > -np.inf]
    if (scores := np.maximum(candidates["score"], 0)).any():
        ground.head_starts[candidates["column"]] = _HEAD_START_BITS * np.sqrt(scores / scores.max())
    grown, budget = [first], max(len(ground.entries) // thread_limit, _MIN_ENTRIES_PER_ROUND)
    while len(waiting):
        progress(1 - waiting["row_count"].sum() / len(rows))
        waiting = waiting[np.argsort(waiting["end"] - waiting["start"])]
        shares = [
            waiting[thread::thread_limit] for thread in range(min(thread_limit, len(waiting)))
        ]
        finished, unfinished = zip(
            *spread(work, list(zip(benches, shares, strict=False))), strict=True
        )
        grown += finished
        waiting = _joined(list(unfinished))
    nodes = _joined(grown)
    # Sorting by place leaves no trace of which thread grew what.
    return Growth(
        nodes[np.argsort(nodes["depth"] * np.int64(len(rows)) + nodes["first_row"])],
        rows,
        candidates,
    )


def _joined(parts: list[Records]) -> Records:
    """As bytes, which NumPy joins far quicker than records."""
    return np.concatenate([np.ascontiguousarray(part).view(np.uint8) for part in parts]).view(
        parts[0].dtype
    )


def _new_bench(training: Training, column_count: int) -> _Bench:
    class_count = len(training.classes)
    level_count = training.encoding.level_counts.max(initial=1) + 1
    by_class = np.zeros((4, class_count + 32), np.int32)  # Padded: threads share no cache line.
    present, totals, moved, mirrors = by_class
    return _Bench(
        Tally(
            training.labels.view(np.uint32),
            present,
            totals,
            moved.view(np.uint32),
            mirrors.view(np.uint32),
        ),
        np.empty(training.rows.size, np.int32),
        np.empty(level_count, LEVEL),
        np.empty(column_count + 1, CANDIDATE),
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
    tally, done = bench.tally, 0
    while height and budget >= 0 and max(done, height) < _NODES_PER_ROUND:
        height -= 1
        parent, node = bench.stack[height], bench.grown[done]
        done += 1
        depth, first_row, row_count = parent["depth"], parent["first_row"], parent["row_count"]
        node["depth"], node["first_row"], node["row_count"] = depth, first_row, row_count
        node["column"], node["branch_count"], node["gap_branch"], node["threshold"] = -1, 0, -1, 0
        if depth >= ground.max_depth or row_count < 2 * ground.min_rows:
            continue
        rows, span = (
            ground.rows[first_row : first_row + row_count],
            (parent["start"], parent["end"]),
        )
        totals = count_classes(scoring, tally, rows, ground.min_rows, ground.safeguards)
        if totals.class_count == 1:
            continue
        budget -= span[1] - span[0]
        count = survey(ground, scoring, tally, totals, span, bench.levels, bench.candidates)
        if count:
            best = bench.candidates[
                choose(ground, scoring.criterion, totals, bench.candidates[:count])
            ]
            assign_branches(ground, tally, rows, best, bench.levels, bench.branches, node)
            children = bench.stack[height : height + node["branch_count"]]
            partition(ground, node, span, bench.branches, children)
            height += len(children)
    return done, height
