"""A prediction's neighbours and how much each counts, in the user's own names and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import islice
from typing import NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Codes, Floats
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.knn.origins import StoredOrigins
from models.knn.search import NeighbourSearch

MAX_TIES_SHOWN = 20

Cell = Label | list[str] | None


class _TrainingRow(TypedDict):
    row: int
    dataset_row: NotRequired[int]
    id: NotRequired[str | None]
    distance: float
    values: dict[str, Cell]


class KnnNeighbour(_TrainingRow):
    """A training row. `row` and `dataset_row` count from 0, and a text is shown as its words."""

    label: Label
    vote: float


class KnnValueNeighbour(_TrainingRow):
    """A training row, whose target is `value`. `row` and `dataset_row` count from 0."""

    value: float
    weight: float


class KnnClassVote(TypedDict):
    """`rows` neighbours of this class give it `vote`, its probability."""

    label: Label
    rows: int
    vote: float


class KnnExplanation(TypedDict):
    """`votes` counts every neighbour, also the ties for which `neighbours` has no room."""

    k: int
    votes: list[KnnClassVote]
    neighbours: NotRequired[list[KnnNeighbour]]


class KnnValueExplanation(TypedDict):
    """The prediction is the weighted mean of `rows` neighbours: `k`, and any tied with the last."""

    k: int
    rows: int
    neighbours: NotRequired[list[KnnValueNeighbour]]


class Neighbourhood(NamedTuple):
    """The groups of duplicates that count for one query, nearest first."""

    rows: Codes
    distances: Floats
    shares: Floats
    """The weight of one row of each group."""
    estimate: Floats
    """What they come to, before calibration."""


@dataclass(frozen=True)
class KnnExplainer:
    encoding: Encoding
    rows: Rows
    search: NeighbourSearch
    k: int
    origins: StoredOrigins | None
    """None if training rows may not be shown."""

    def of_class(
        self,
        near: Neighbourhood,
        classes: Sequence[Label],
        labels: Codes,
        winner: int,
        votes: Floats,
    ) -> KnnExplanation:
        """`winner` and `votes` are the label and the probabilities after calibration."""
        voted, counts = labels[near.rows], self.search.duplicates.counts[near.rows]
        sizes = np.bincount(voted, counts)
        ranked = sorted(np.flatnonzero(sizes).tolist(), key=lambda c: (c != winner, -votes[c]))
        class_votes = [
            KnnClassVote(label=classes[code], rows=int(sizes[code]), vote=float(votes[code]))
            for code in ranked
        ]
        explanation = KnnExplanation(k=self.k, votes=class_votes)
        if self.origins is not None:
            # Calibration changes a class's vote, and so each of its neighbours' in proportion.
            parts = near.shares * (votes / np.where(near.estimate > 0, near.estimate, 1))[voted]
            explanation["neighbours"] = [
                {**row, "label": classes[voted[entry]], "vote": float(parts[entry])}
                for row, entry in self._shown_rows(near, self.origins)
            ]
        return explanation

    def of_value(self, near: Neighbourhood, values: Floats) -> KnnValueExplanation:
        count = int(self.search.duplicates.counts[near.rows].sum())
        explanation = KnnValueExplanation(k=self.k, rows=count)
        if self.origins is not None:
            explanation["neighbours"] = [
                {**row, "value": float(values[row["row"]]), "weight": float(near.shares[entry])}
                for row, entry in self._shown_rows(near, self.origins)
            ]
        return explanation

    def _shown_rows(
        self, near: Neighbourhood, origins: StoredOrigins
    ) -> Iterator[tuple[_TrainingRow, int]]:
        """The nearest rows, each with its group's position in `near`."""
        limit = self.k + MAX_TIES_SHOWN
        distances = np.sqrt(near.distances) if self.search.squared else near.distances
        duplicates = (
            (float(near.distances[entry]), row, entry)
            for entry in np.lexsort((near.rows, near.distances))[:limit].tolist()
            for row in islice(self.search.duplicates.of(int(near.rows[entry])), limit)
        )
        for _, row, entry in nsmallest(limit, duplicates):
            values = _values(self.encoding, self.rows, row)
            shown = _TrainingRow(row=row, distance=float(distances[entry]), values=values)
            if len(origins.dataset_rows):
                shown["dataset_row"] = int(origins.dataset_rows[row])
            if len(origins.id_ends):
                shown["id"] = origins.id_of(row)
            yield shown, entry


def _values(encoding: Encoding, rows: Rows, row: int) -> dict[str, Cell]:
    values: dict[str, Cell] = {}
    for column, value in enumerate(rows.numbers[row].tolist()):
        values[encoding.number_features[column].name] = encoding.shown_number(column, value)
    for column, code in enumerate(rows.categories[row].tolist()):
        values[encoding.category_features[column].name] = encoding.shown_category(column, code)
    texts: dict[str, list[str]] = {feature.name: [] for feature in encoding.text_features}
    for column in rows.words.columns[rows.words.starts[row] : rows.words.starts[row + 1]].tolist():
        feature, word = encoding.word(column)
        texts[feature.name].append(word)
    values |= texts
    return {feature.name: values[feature.name] for feature in encoding.inputs}
