"""Takes rows down a tree.

Where a row lacks the value asked for, and training showed no branch for that, it goes down every
branch in proportion to the training weight there, and the leaves' answers are blended.
"""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Flags, Floats, Indices
from models.core.contract import Predictions
from models.core.encoding import Rows
from models.core.kernel import borrowing_kernel, inlined_kernel, kernel
from models.core.threads import over_chunks
from models.decision_tree.sweep import Records
from models.decision_tree.tree import Tree

BLEND = -1

_SMOOTHING = 0.5
"""The weight added to each leaf, shared among the classes as at the root."""

_CHUNK_ROWS = 16_384
_ROWS_ABREAST = 16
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
    weighted_counts: Floats
    added_weights: Floats
    """What smoothing adds to each class in a leaf."""
    priors: Floats

    @staticmethod
    def of(tree: Tree) -> "Walker":
        nodes = np.zeros(len(tree) + 1, _NODE)
        nodes["first_child"] = tree.child_starts
        nodes["first_route"], nodes["first_count"] = tree.routes.starts, tree.counts.starts
        real = nodes[:-1]
        real["threshold"], real["column"] = tree.thresholds, tree.columns
        real["gap_branch"], real["parent"] = tree.gap_branches, tree.parents
        real["unlisted_branch"], real["weight"] = BLEND if tree.multiway else 1, tree.weights
        priors = tree.class_rows * tree.class_weights / tree.weights[0]
        _label_nodes(nodes, tree.counts.columns, tree.weighted_counts, priors)
        routes = np.column_stack((tree.routes.columns, tree.routes.values.astype(np.int32)))
        return Walker(
            nodes,
            routes,
            tree.counts.columns,
            tree.weighted_counts,
            priors * _SMOOTHING * bool(tree.params.safeguards),
            priors,
        )

    def stopping_at(self, leaves: Flags) -> "Walker":
        nodes = self.nodes.view(np.uint8).copy().view(_NODE)
        nodes["column"][:-1][leaves] = -1
        return self._replace(nodes=nodes)

    def walk(self, rows: Rows, top: int = 0) -> tuple[Predictions, Codes]:
        """The answers from node `top` down, and where each row's single path ends."""
        numbers, categories, (starts, words, _) = rows
        size = len(numbers)
        labels, stops = np.empty(size, np.int32), np.empty(size, np.int32)
        scores = np.empty((size, len(self.priors)))
        arguments = (*self, numbers, categories, starts, words, labels, stops, scores, top)
        if size <= _CHUNK_ROWS:
            _walk(*arguments, 0, size)
        else:
            over_chunks(lambda start, end: _walk(*arguments, start, end), size, _CHUNK_ROWS)
        return Predictions(labels, scores), stops


@inlined_kernel
def _beats(score: float, prior: float, best_score: float, best_prior: float) -> bool:
    """A tie goes to the commoner class, then to the earlier one."""
    return score > best_score or (score == best_score and prior > best_prior)


@kernel
def _label_nodes(nodes: Records, classes: Codes, weighted_counts: Floats, priors: Floats) -> None:
    for node in range(len(nodes) - 1):
        best = nodes[node]["first_count"]
        for place in range(best + 1, nodes[node + 1]["first_count"]):
            if _beats(
                weighted_counts[place],
                priors[classes[place]],
                weighted_counts[best],
                priors[classes[best]],
            ):
                best = place
        nodes[node]["label"] = classes[best]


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


@inlined_kernel
def _run_abreast(nodes: Records, numbers: Floats, top: int, stops: Codes) -> None:
    """Take rows in step while thresholds decide, so that their waits for memory overlap."""
    for row in range(len(stops)):
        stops[row] = top
    moving = numbers.shape[1] > 0
    while moving:
        moving = False
        for row in range(len(stops)):
            node = nodes[np.uint32(stops[row])]
            asks_number = np.uint32(node["column"]) < numbers.shape[1]
            value = numbers[row, np.uint32(node["column"] * asks_number)]
            moves = asks_number & (value == value)
            child = node["first_child"] + (value > node["threshold"])
            stops[row] += moves * (child - stops[row])
            moving |= moves


@borrowing_kernel
def _walk(
    nodes: Records,
    routes: Codes,
    classes: Codes,
    weighted_counts: Floats,
    added_weights: Floats,
    priors: Floats,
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
    added = 0.0
    for weight in added_weights:
        added += weight
    for row in range(start, end):
        if (row - start) % _ROWS_ABREAST == 0:
            block = slice(row, min(row + _ROWS_ABREAST, end))
            _run_abreast(nodes, numbers[block], top, stops[block])
        cells = numbers[row], categories[row], words[word_starts[row] : word_starts[row + 1]]
        for label in range(len(priors)):
            scores[row, label] = 0
        at, first_fork, share, smoothed = int(stops[row]), -1, 1.0, 0.0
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
                scores[row, classes[place]] += share * weighted_counts[place] / whole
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
        for label in range(len(priors)):
            scores[row, label] += smoothed * added_weights[label]
        best = nodes[at]["label"]
        if first_fork >= 0:
            best = 0
            for label in range(len(priors)):
                if _beats(scores[row, label], priors[label], scores[row, best], priors[best]):
                    best = label
        labels[row], stops[row] = best, at
