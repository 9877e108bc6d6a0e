"""A prediction's neighbours and a model's workings, in the user's own names and units."""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Codes, Floats
from models.core.encoding import Encoding, Rows
from models.core.labels import Label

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


class KnnFeature(TypedDict):
    """`weight` multiplies the feature's term; a difference of `unit` in a number counts as 1."""

    name: str
    weight: float
    unit: NotRequired[float]
    missing_counts_as: NotRequired[float | str | None]


class KnnStructure(TypedDict):
    """The space that distances are measured in."""

    rows: int
    k: int
    metric: str
    scale: str
    features: list[KnnFeature]


def nearest_copies(
    rows: Codes, distances: Floats, followers: Codes, limit: int
) -> list[tuple[int, int]]:
    """Up to `limit` pairs of a training row and its entry, by distance and then by row."""

    def copies_of(row: int) -> Iterator[int]:
        while row >= 0:
            yield row
            row = int(followers[row])

    found = (
        (distances[entry], row, entry)
        for entry in np.lexsort((rows, distances))[:limit].tolist()
        for row in islice(copies_of(int(rows[entry])), limit)
    )
    return [(row, entry) for _, row, entry in nsmallest(limit, found)]


def shown_values(encoding: Encoding, rows: Rows, row: int) -> dict[str, Cell]:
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
