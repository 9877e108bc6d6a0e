"""Grows a tree in rounds. In each, threads share out the pending nodes and grow depth first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import borrowing_kernel
from models.core.compute.threads import parallel_map, thread_count
from models.core.contract import Training
from models.core.problems import Problem
from models.decision_tree.growth.candidates import choose_split
from models.decision_tree.growth.columns import SortedColumns, feature_of_each_column
from models.decision_tree.growth.criteria import VARIANCE, new_criterion
from models.decision_tree.growth.partition import assign_branches, partition
from models.decision_tree.growth.split_search import find_splits
from models.decision_tree.growth.state import (
    CANDIDATE,
    GROWN,
    LEVEL,
    PENDING,
    GrowerState,
    Records,
    Workspace,
)
from models.decision_tree.growth.sweep import (
    MAX_CLASSES,
    Counters,
    Labels,
    centre_targets,
    count_classes,
)
from models.decision_tree.params import TreeParams

_MIN_ENTRIES_PER_ROUND = 1_000_000
_MIN_ENTRIES_PER_THREAD = 50_000
_MIN_NODES_PER_ROUND = 2048
_ROWS_PER_NODE_IN_A_ROUND = 32
_STACK_ROOM = 1024
_ROOT_BONUS_BITS = 3.0


class GrownTree(NamedTuple):
    nodes: list[Records]
    """`GROWN` records, in batches, in no fixed order."""
    rows: Codes
    """The training rows, in the order that the nodes' ranges refer to."""
    root_candidates: Records


def grow(
    training: Training,
    columns: SortedColumns,
    params: TreeParams,
    progress: Callable[[float], None],
) -> GrownTree:
    """The full tree of the rows in `columns`, which it reorders in place."""
    if len(training.classes) > MAX_CLASSES:
        message = f"A tree takes up to {MAX_CLASSES:,} classes; merge some, or use another target."
        raise Problem("too_many_classes", message)
    row_count, entry_count = len(columns.rows), len(columns.entries)
    labels, residuals = np.zeros(row_count, np.uint16), np.empty(len(training.values))
    if training.classes:
        labels[:] = training.labels[columns.rows]
    state = _new_state(training, columns, labels, params)
    threads = min(thread_count(), 1 + entry_count // _MIN_ENTRIES_PER_THREAD)
    room = max(row_count // (threads * _ROWS_PER_NODE_IN_A_ROUND), _MIN_NODES_PER_ROUND)
    workspaces = [_new_workspace(training, state, labels, residuals, room) for _ in range(threads)]

    # The root has a round to itself, so that its candidates can be kept.
    root = np.array([(0, 0, row_count, 0, entry_count)], PENDING)
    grown, waiting = _round(state, workspaces, root, 0)
    candidates = workspaces[0].candidates[workspaces[0].candidates["score"] > -np.inf]
    if (scores := np.maximum(candidates["score"], 0)).any():
        state.root_bonuses[candidates["column"]] = _ROOT_BONUS_BITS * np.sqrt(scores / scores.max())
    budget = max(entry_count // threads, _MIN_ENTRIES_PER_ROUND)
    while len(waiting):
        progress(1 - waiting["row_count"].sum() / row_count)
        state = state._replace(criterion=state.criterion.up_to(waiting["row_count"].max()))
        finished, waiting = _round(state, workspaces, waiting, budget)
        grown += finished
    return GrownTree(grown, state.rows, candidates)


def _round(
    state: GrowerState, workspaces: list[Workspace], waiting: Records, budget: int
) -> tuple[list[Records], Records]:
    """Let each thread read `budget` entries. Returns the nodes grown, and those still waiting."""
    waiting = waiting.take(np.argsort(waiting["end"] - waiting["start"]))

    def work(thread: int) -> tuple[Records, Records]:
        workspace, nodes = workspaces[thread], waiting[thread :: len(workspaces)]
        stack = np.empty(len(nodes) + _STACK_ROOM + len(workspace.levels), PENDING)
        stack[: len(nodes)] = nodes
        # A binary split sets aside at most half of a node's entries, and writes one past them.
        aside = (nodes[-1]["end"] - nodes[-1]["start"]) // (1 if state.multiway else 2) + 1
        scratch = np.empty(max(aside, nodes["row_count"].max()), np.int64)
        done, left = _grow(state, workspace._replace(scratch=scratch), stack, len(nodes), budget)
        return workspace.grown[:done].copy(), stack[:left]

    results = parallel_map(work, range(min(len(workspaces), len(waiting))))
    return [grown for grown, _ in results], joined([left for _, left in results])


def joined(parts: list[Records]) -> Records:
    """Concatenate records by way of their bytes, which NumPy joins far quicker."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _new_state(
    training: Training, columns: SortedColumns, labels: Labels, params: TreeParams
) -> GrowerState:
    features = feature_of_each_column(training.encoding)
    counts = np.bincount(labels, minlength=len(training.classes))
    return GrowerState(
        *columns,
        branches=np.empty_like(columns.rows),
        numbers=training.rows.numbers,
        targets=np.ascontiguousarray(training.values, float),
        features=features,
        root_bonuses=np.zeros(len(features)),
        criterion=new_criterion(params.criterion, counts, training.class_weights(params)),
        first_word=len(features) - training.encoding.word_starts[-1],
        multiway=params.splits == "multiway",
        safeguards=params.safeguards is True,
        min_rows=int(params.min_rows_leaf),
        max_depth=params.max_depth or len(columns.rows),
    )


def _new_workspace(
    training: Training, state: GrowerState, labels: Labels, residuals: Floats, room: int
) -> Workspace:
    """With room for this many grown nodes. Each round gives it a `scratch` of the right size."""
    levels = np.empty(training.encoding.level_counts.max(initial=1) + 1, LEVEL)
    # Padded, so that no two threads count in one cache line.
    counters = Counters(labels, residuals, *np.zeros((4, len(training.classes) + 32), np.uint32))
    candidates = np.empty(len(state.features), CANDIDATE)
    candidates["score"] = -np.inf
    return Workspace(counters, levels, candidates, np.empty(room, GROWN), np.empty(0, np.int64))


@borrowing_kernel
def _grow(
    state: GrowerState, workspace: Workspace, stack: Records, height: int, budget: int
) -> tuple[int, int]:
    """Grow until `budget` entries are read or a buffer fills; return (nodes grown, `height`)."""
    counters, candidates, done = workspace.counters, workspace.candidates, 0
    highest = len(stack) - len(workspace.levels)
    while height and budget >= 0 and done < len(workspace.grown) and height <= highest:
        height -= 1
        parent, node = stack[height], workspace.grown[done]
        done += 1
        depth, first_row, row_count = parent["depth"], parent["first_row"], parent["row_count"]
        node["depth"], node["first_row"], node["row_count"] = depth, first_row, row_count
        node["column"], node["missing_branch"] = -1, -1
        node["branch_count"], node["threshold"] = 0, 0
        if depth >= state.max_depth or row_count < 2 * state.min_rows:
            continue
        own, min_rows = slice(first_row, first_row + row_count), state.min_rows
        if state.criterion.kind == VARIANCE:
            rows, residuals = state.rows[own], counters.residuals[own]
            stats = centre_targets(state.targets, rows, residuals, min_rows, state.safeguards)
        else:
            labels = counters.labels[own]
            stats = count_classes(state.criterion, counters, labels, min_rows, state.safeguards)
        if stats.is_pure:
            continue
        budget -= parent["end"] - parent["start"]
        count = find_splits(state, workspace, stats, parent["start"], parent["end"])
        if count:
            best = candidates[choose_split(state, stats, candidates[:count])]
            assign_branches(state, workspace, best, node)
            children = stack[height : height + node["branch_count"]]
            partition(state, workspace, parent, children)
            height += len(children)
    return done, height
