"""Why a row is in its cluster rather than in the next nearest."""

from collections.abc import Callable

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Floats
from models.core.assessment import Centre
from models.core.data.encoding import Rows
from models.core.data.labels import Label
from models.kmeans.points import Centres, Points, all_squares
from models.kmeans.space import Space, largest

_LISTED_FEATURES = 10
_LISTED_WORDS = 5


class KMeansDistance(TypedDict):
    cluster: int
    distance: float


class KMeansFeature(TypedDict):
    feature: str
    value: Label | None
    """For a text, the words that draw it most to its cluster."""
    centre: Label | None
    squared_distance: float
    """This feature's part of the squared distance to the row's centre."""
    advantage: float
    """How much larger that part is for the runner-up. A negative one speaks for the runner-up."""


class KMeansExplanation(TypedDict):
    """A centre of one row is that row. A caller who may not see training rows gets no distance to
    such a centre but its own, and no features where it is one of the two nearest."""

    distances: list[KMeansDistance]
    """To every centre, nearest first."""
    runner_up: int | None
    features: list[KMeansFeature]
    """Those that weigh most between the two, for or against."""
    other_advantage: float | None
    """That of the features not listed. All add up to the difference of the squared distances."""


class Explainer:
    def __init__(self, space: Space, centres: Centres, shown: Callable[[int], Centre]) -> None:
        self._space, self._centres, self._shown = space, centres, shown
        self._block_squares = np.add.reduceat(centres.sparse**2, space.block_starts[:-1])

    def explain(self, rows: Rows, hidden: set[int]) -> list[KMeansExplanation]:
        """The centres of the `hidden` clusters are not shown."""
        points = self._space.points(rows)
        return [
            self._reason(rows, points, row, squares, hidden)
            for row, squares in enumerate(all_squares(points, self._centres))
        ]

    def _reason(
        self, rows: Rows, points: Points, row: int, squares: Floats, hidden: set[int]
    ) -> KMeansExplanation:
        order = np.argsort(squares, kind="stable").tolist()
        own, rival = order[0], order[min(1, len(order) - 1)]
        lengths = np.sqrt(squares).tolist()
        reason = KMeansExplanation(
            distances=[
                KMeansDistance(cluster=cluster, distance=lengths[cluster])
                for cluster in order
                if cluster == own or cluster not in hidden
            ],
            runner_up=None if rival == own else rival,
            features=[],
            other_advantage=None,
        )
        if own in hidden or rival in hidden:
            return reason
        parts = self._parts(points, row, own)
        advantages = self._parts(points, row, rival) - parts
        ranked = np.lexsort((-parts, -np.abs(advantages)))
        for position in ranked[:_LISTED_FEATURES].tolist():
            name = self._space.features[position].name
            feature = KMeansFeature(
                feature=name,
                value=self._value(rows, points, row, position, own, rival),
                centre=self._shown(own)[name],
                squared_distance=float(parts[position]),
                advantage=float(advantages[position]),
            )
            reason["features"].append(feature)
        reason["other_advantage"] = float(advantages[ranked[_LISTED_FEATURES:]].sum())
        return reason

    def _parts(self, points: Points, row: int, cluster: int) -> Floats:
        """The squared distance, feature by feature."""
        numbers: Floats = (points.dense[row] - self._centres.dense[cluster]) ** 2
        if not points.block_count:
            return numbers
        starts, columns, values = points.sparse
        entries = slice(starts[row], starts[row + 1])
        shared = np.add.reduceat(
            values[entries] * self._centres.sparse[columns[entries], cluster],
            np.searchsorted(columns[entries], points.block_starts[:-1]),
        )
        blocks = np.maximum(1 + self._block_squares[:, cluster] - 2 * shared, 0)
        return np.concatenate((numbers, blocks))

    def _value(
        self, rows: Rows, points: Points, row: int, position: int, own: int, rival: int
    ) -> Label | None:
        encoding, block = self._space.encoding, position - points.dense.shape[1]
        if block < 0:
            return encoding.shown_number(position, rows.numbers[row, position])
        if block < points.first_text:
            return encoding.shown_category(block, rows.categories[row, block])
        starts, columns, values = points.sparse
        gap, end = points.block_starts[block : block + 2]
        entries = np.arange(starts[row], starts[row + 1])
        entries = entries[(columns[entries] > gap) & (columns[entries] < end)]
        weights = self._centres.sparse[columns[entries]]
        pulls = values[entries] * (weights[:, own] - weights[:, rival] * (rival != own))
        words = encoding.vocabularies[block - points.first_text].words
        telling = columns[entries[largest(pulls, _LISTED_WORDS)]] - gap - 1
        return " ".join(words[word] for word in telling) or None
