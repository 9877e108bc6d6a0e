"""Why a row is in its cluster rather than in the next nearest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Floats
from models.core.assessment import Centre
from models.core.data.encoding import Rows
from models.core.data.labels import Label
from models.core.data.top import top_positive
from models.core.disclosure import Disclosure
from models.kmeans.points import Centres, Points, all_sq_distances
from models.kmeans.space import KMeansSpace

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
    """Null too where it is a category or words that the key may not see."""
    squared_distance: float
    """This feature's part of the squared distance to the row's centre."""
    advantage: float
    """How much larger that part is for the runner-up. A negative one speaks for the runner-up."""


class KMeansExplanation(TypedDict):
    """A small cluster's centre gives its rows away. A predict key gets no distance to it unless it
    is the nearest, and no features if it is one of the two nearest."""

    distances: list[KMeansDistance]
    """To every centre, nearest first."""
    runner_up: int | None
    features: list[KMeansFeature]
    """Those that weigh most between the two, for or against."""
    other_advantage: float | None
    """That of the features not listed. All add up to the difference of the squared distances."""


class DistinctRows(NamedTuple):
    """At least how many different training rows stand behind the centres."""

    by_cluster: list[int]
    by_number: list[int]
    """Those in which it is not missing."""


class KMeansExplainer:
    """Splits a row's squared distances to its two nearest centres into a part for each feature."""

    def __init__(
        self,
        space: KMeansSpace,
        centres: Centres,
        centre_values: Callable[[int], Centre],
        distinct_rows: DistinctRows,
    ) -> None:
        self._space, self._centres, self._centre_values = space, centres, centre_values
        self._distinct_rows = distinct_rows
        self._block_sq_norms = np.add.reduceat(centres.sparse**2, space.block_starts[:-1])

    def explain(self, rows: Rows, disclosure: Disclosure) -> list[KMeansExplanation]:
        points = self._space.points(rows)
        return [
            self._explain_row(rows, points, row, sq_dists, disclosure)
            for row, sq_dists in enumerate(all_sq_distances(points, self._centres))
        ]

    def _explain_row(
        self, rows: Rows, points: Points, row: int, sq_dists: Floats, disclosure: Disclosure
    ) -> KMeansExplanation:
        order = np.argsort(sq_dists, kind="stable").tolist()
        own, runner_up = order[0], order[min(1, len(order) - 1)]
        distances = np.sqrt(sq_dists).tolist()
        is_shown = [*map(disclosure.shows_summary_of, self._distinct_rows.by_cluster)]
        reason = KMeansExplanation(
            distances=[
                KMeansDistance(cluster=cluster, distance=distances[cluster])
                for cluster in order
                if cluster == own or is_shown[cluster]
            ],
            runner_up=None if runner_up == own else runner_up,
            features=[],
            other_advantage=None,
        )
        if not (is_shown[own] and is_shown[runner_up]):
            return reason
        parts = self._parts(points, row, own)
        advantages = self._parts(points, row, runner_up) - parts
        ranked = np.lexsort((-parts, -np.abs(advantages)))
        # Every centre holds the mean of a number, however few rows have one.
        counts = enumerate(self._distinct_rows.by_number)
        withheld = [at for at, count in counts if count and not disclosure.shows_summary_of(count)]
        shown = ranked[~np.isin(ranked, withheld)][:_LISTED_FEATURES]
        for position in shown.tolist():
            name, _ = column = self._space.encoding.stacked_features[position]
            value = self._value(rows, points, row, position, own, runner_up)
            centre = self._centre_values(own)[name]
            if not (column.is_numeric or disclosure.shows_value(name, centre, value)):
                centre = None
            feature = KMeansFeature(
                feature=name,
                value=value,
                centre=centre,
                squared_distance=float(parts[position]),
                advantage=float(advantages[position]),
            )
            reason["features"].append(feature)
        reason["other_advantage"] = float(np.delete(advantages, shown).sum())
        return reason

    def _parts(self, points: Points, row: int, cluster: int) -> Floats:
        """The squared distance by feature. A category or text is a sparse block of norm 1."""
        numbers: Floats = (points.dense[row] - self._centres.dense[cluster]) ** 2
        if not points.block_count:
            return numbers
        starts, columns, values = points.sparse
        entries = slice(starts[row], starts[row + 1])
        products = np.add.reduceat(
            values[entries] * self._centres.sparse[columns[entries], cluster],
            np.searchsorted(columns[entries], points.block_starts[:-1]),
        )
        blocks = np.maximum(1 + self._block_sq_norms[:, cluster] - 2 * products, 0)
        return np.concatenate((numbers, blocks))

    def _value(
        self, rows: Rows, points: Points, row: int, position: int, own: int, runner_up: int
    ) -> Label | None:
        """The row's value for the feature at `position`; for a text, its deciding words."""
        encoding, block = self._space.encoding, position - points.dense.shape[1]
        if block < 0:
            return encoding.shown_number(position, rows.numbers[row, position])
        if block < points.first_text:
            return encoding.shown_category(block, rows.categories[row, block])
        starts, columns, values = points.sparse
        first, end = points.block_starts[block : block + 2]
        entries = np.arange(starts[row], starts[row + 1])
        entries = entries[(columns[entries] > first) & (columns[entries] < end)]
        weights = self._centres.sparse[columns[entries]]
        scores = values[entries] * (weights[:, own] - weights[:, runner_up] * (runner_up != own))
        words = encoding.vocabularies[block - points.first_text].words
        deciding = columns[entries[top_positive(scores, _LISTED_WORDS)]] - first - 1
        return " ".join(words[word] for word in deciding) or None
