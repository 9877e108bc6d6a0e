"""A prediction's neighbours and their votes, in the user's own names and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import islice
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Codes, Floats
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.disclosure import Disclosure
from models.knn.duplicates import Duplicates
from models.knn.index.candidates import CandidateLists
from models.knn.voting import Voters

MAX_TIES_SHOWN = 20

Cell = Label | list[str] | None


class KnnNeighbour(TypedDict):
    """A training row. `row` counts from 0, and a text is shown as its words."""

    row: int
    label: Label
    distance: float
    vote: float
    values: dict[str, Cell]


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


@dataclass(frozen=True)
class KnnExplainer:
    encoding: Encoding
    classes: Sequence[Label]
    rows: Rows
    voters: Voters
    duplicates: Duplicates
    disclosure: Disclosure

    def explain(
        self,
        lists: CandidateLists,
        query: int,
        shares: Floats,
        winner: int,
        votes: Floats,
        estimates: Floats,
    ) -> KnnExplanation:
        """`shares` (NaN for no vote) and `estimates` are `vote`'s output for this query.

        `winner` and `votes` are the label and the probabilities after calibration.
        """
        voted = np.count_nonzero(~np.isnan(shares))
        rows, distances = lists.rows[query, :voted], lists.distances[query, :voted]
        sizes = np.bincount(self.voters.labels[rows], self.duplicates.counts[rows])
        ranked = sorted(np.flatnonzero(sizes).tolist(), key=lambda c: (c != winner, -votes[c]))
        class_votes = [
            KnnClassVote(label=self.classes[code], rows=int(sizes[code]), vote=float(votes[code]))
            for code in ranked
        ]
        explanation = KnnExplanation(k=lists.k, votes=class_votes)
        if self.disclosure.shows_rows:
            factors = np.divide(votes, estimates, out=np.ones(len(votes)), where=estimates > 0)
            scaled = shares[:voted] * factors[self.voters.labels[rows]]
            limit = lists.k + MAX_TIES_SHOWN
            explanation["neighbours"] = self._neighbours(rows, distances, scaled, limit)
        return explanation

    def _neighbours(
        self, rows: Codes, distances: Floats, shares: Floats, limit: int
    ) -> list[KnnNeighbour]:
        labels = self.voters.labels[rows]
        shown = np.sqrt(distances) if self.voters.squared else distances
        duplicates = (
            (float(distances[entry]), row, entry)
            for entry in np.lexsort((rows, distances))[:limit].tolist()
            for row in islice(self.duplicates.of(int(rows[entry])), limit)
        )
        return [
            KnnNeighbour(
                row=row,
                label=self.classes[labels[entry]],
                distance=float(shown[entry]),
                vote=float(shares[entry]),
                values=_values(self.encoding, self.rows, row),
            )
            for _, row, entry in nsmallest(limit, duplicates)
        ]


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
    return {feature.name: values[feature.name] for feature in encoding.features}
