"""Takes rows down a tree.

Where a row lacks the value asked for, and training showed no branch for that, it goes down every
branch in proportion to the training weight there, and the leaves' answers are blended.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks
from models.core.contract import Predictions
from models.core.data.encoding import Rows
from models.decision_tree.abreast import run_abreast
from models.decision_tree.sweep import Records
from models.decision_tree.tree import Tree

BLEND = -1

_SMOOTHING = 0.5
"""The weight added to each leaf, shared among the classes as at the root."""

_CHUNK_ROWS = 8192
_FROM_STOPS = -1
_NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("column", "i4"),
        ("first_child", "i4"),
        ("gap_branch", "i4"),
        ("unlisted_branch", "i4"),
        ("first_route", "i4"),
        ("parent", "i4"),
        ("label", "i4"),
        ("first_count", "i4"),
        ("weight", "f8"),
    ]
)


class Walker(NamedTuple):
    """A tree, packed so that a walk takes few arguments."""

    nodes: Records
    """With one more at the end, where the last node's ranges stop."""
    routes: Codes
    """(routes, 2): the category and its branch."""
    classes: Codes
    counts: Floats
    by_class: Floats
    """(3, classes): a row's weight, the share at the root, and what smoothing adds in a leaf."""

    @staticmethod
    def of(tree: Tree) -> "Walker":
        priors = tree.class_rows * tree.class_weights / tree.weights[0]
        nodes = np.zeros(len(tree) + 1, _NODE)
        nodes["first_child"] = tree.child_starts
        nodes["first_route"], nodes["first_count"] = tree.routes.starts, tree.counts.starts
        real = nodes[:-1]
        real["threshold"], real["column"] = tree.thresholds, tree.columns
        real["gap_branch"], real["weight"] = tree.gap_branches, tree.weights
        real["unlisted_branch"] = BLEND if tree.multiway else 1
        added = priors * _SMOOTHING * bool(tree.params.safeguards)
        routes = np.column_stack((tree.routes.columns, tree.routes.values.astype(np.int32)))
        walker = Walker(
            nodes, routes, *tree.counts[1:], np.array([tree.class_weights, priors, added])
        )
        _complete_nodes(*walker)
        return walker

    def stopping_at(self, prunings: Iterable[Mask]) -> Iterator["Walker"]:
        """Itself, changed to end at each set of leaves in turn."""
        columns = self.nodes["column"][:-1]
        unpruned = columns.copy()
        for leaves in prunings:
            columns[:] = np.where(leaves, -1, unpruned)
            yield self

    def walk(
        self, rows: Rows, top: int = 0, steps: Records | None = None
    ) -> tuple[Predictions, Codes]:
        """The answers from node `top` down, and where each row's single path ends.

        The tree's `steps` make a batch quicker, from the root.
        """
        numbers, categories, (starts, words, _) = rows
        size = len(numbers)
        labels, stops = np.empty(size, np.int32), np.empty(size, np.int32)
        scores = np.zeros((size, self.by_class.shape[1]))
        arguments = (*self, numbers, categories, starts, words, labels, stops, scores)
        if steps is None:
            _walk(*arguments, top, 0, size)
            return Predictions(labels, scores), stops

        def walk_chunk(start: int, end: int) -> None:
            part = slice(start, end)
            run_abreast(steps, numbers[part], categories[part], stops[part], labels[part])
            _walk(*arguments, _FROM_STOPS, start, end)

        map_chunks(walk_chunk, size, _CHUNK_ROWS)
        return Predictions(labels, scores), stops


@inlined_kernel
def _beats(score: float, prior: float, best_score: float, best_prior: float) -> bool:
    """A tie goes to the commoner class, then to the earlier one."""
    return score > best_score or (score == best_score and prior > best_prior)


@borrowing_kernel
def _complete_nodes(
    nodes: Records, routes: Codes, classes: Codes, counts: Floats, by_class: Floats
) -> None:
    """Fill in each node's parent and label."""
    weights, priors = by_class[0], by_class[1]
    for at in range(len(nodes) - 1):
        node, following, most = nodes[at], nodes[at + 1], 0.0
        for child in range(node["first_child"], following["first_child"]):
            nodes[child]["parent"] = at
        for place in range(node["first_count"], following["first_count"]):
            label = classes[place]
            weight = counts[place] * weights[label]
            if _beats(weight, priors[label], most, priors[node["label"]]):
                node["label"], most = label, weight


@inlined_kernel
def _find(ascending: Codes, start: int, end: int, wanted: int) -> int:
    while start < end:
        middle = (start + end) >> 1
        if ascending[middle] == wanted:
            return middle
        start, end = (middle + 1, end) if ascending[middle] < wanted else (start, middle)
    return -1


@inlined_kernel
def _branch(
    nodes: Records, routes: Codes, at: int, numbers: Floats, categories: Codes, words: Codes
) -> int:
    node = nodes[at]
    category = node["column"] - len(numbers)
    if category < 0:
        value = numbers[node["column"]]
        return int(node["gap_branch"] if value != value else value > node["threshold"])
    if category >= len(categories):
        return int(_find(words, 0, len(words), category - len(categories)) >= 0)
    if categories[category] < 0:
        return int(node["gap_branch"])
    route = _find(
        routes[:, 0], node["first_route"], nodes[at + 1]["first_route"], categories[category]
    )
    return int(node["unlisted_branch"] if route < 0 else routes[route, 1])


@borrowing_kernel
def _walk(
    nodes: Records,
    routes: Codes,
    classes: Codes,
    counts: Floats,
    by_class: Floats,
    numbers: Floats,
    categories: Codes,
    word_starts: Indices,
    words: Codes,
    labels: Codes,
    stops: Codes,
    scores: Floats,
    top: int,
    start: int,
    end: int,
) -> None:
    """Blending needs no stack: it climbs back by the parents, and asks each question again."""
    weights, priors, added_weights, added = by_class[0], by_class[1], by_class[2], 0.0
    for weight in added_weights:
        added += weight
    for row in range(start, end):
        cells = numbers[row], categories[row], words[word_starts[row] : word_starts[row + 1]]
        at = int(stops[row] if top == _FROM_STOPS else top)
        first_fork, share, smoothed = -1, 1.0, 0.0
        while True:
            while nodes[at]["column"] >= 0:
                branch = _branch(nodes, routes, at, *cells)
                child = nodes[at]["first_child"] + max(branch, 0)
                if branch == BLEND:
                    first_fork = at if first_fork < 0 else first_fork
                    share *= nodes[child]["weight"] / nodes[at]["weight"]
                at = child
            whole = nodes[at]["weight"] + added
            smoothed += share / whole
            for place in range(nodes[at]["first_count"], nodes[at + 1]["first_count"]):
                label = classes[place]
                scores[row, label] += share * (counts[place] * weights[label]) / whole
            while first_fork >= 0 and at != first_fork:
                parent = nodes[at]["parent"]
                if _branch(nodes, routes, parent, *cells) == BLEND:
                    share *= nodes[parent]["weight"] / nodes[at]["weight"]
                    if at + 1 < nodes[parent + 1]["first_child"]:
                        at += 1
                        share *= nodes[at]["weight"] / nodes[parent]["weight"]
                        break
                at = parent
            if first_fork < 0 or at == first_fork:
                break
        if added:
            for label in range(len(priors)):
                scores[row, label] += smoothed * added_weights[label]
        best = nodes[at]["label"]
        if first_fork >= 0:
            best = 0
            for label in range(len(priors)):
                if _beats(scores[row, label], priors[label], scores[row, best], priors[best]):
                    best = label
        labels[row], stops[row] = best, at
