"""Explains an answer by the Shapley value of each column, and a text by its words."""

from collections import defaultdict
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.boosted_trees.columns import SplitColumns
from models.core.arrays import Floats
from models.core.data.encoding import Rows
from models.core.data.labels import Label
from models.core.data.sparse import row_of_each_value
from models.core.data.tfidf import tfidf
from models.core.data.top import top_positive

_LISTED_WORDS = 10


class BoostWordWeight(TypedDict):
    """`weight` is what the word adds to its text's score, which is all that the trees see of a
    text. A positive one speaks for the label over the runner-up, or for a higher number."""

    word: str
    count: int
    weight: float


class Contribution(TypedDict):
    """`value` is null where the cell is missing or unknown, and for a text."""

    feature: str
    value: Label | None
    contribution: float
    words: NotRequired[list[BoostWordWeight]]
    """A text's heaviest words. They are on its score's scale, not on that of `contribution`."""


class BoostExplanation(TypedDict):
    """`base` and the contributions, of which the largest comes first, add up to the answer.

    For a number that is `value`. For a label it is `log_odds`, the natural logarithm of the label's
    probability over that of the runner-up, `against`.
    """

    against: NotRequired[Label]
    log_odds: NotRequired[float]
    value: NotRequired[float]
    base: float
    features: list[Contribution]


def explain_rows(
    columns: SplitColumns, rows: Rows, signs: Floats, bases: Floats, contributions: Floats
) -> list[BoostExplanation]:
    """`contributions` is (rows, inputs). `signs` (rows, scores) is 1 for the score of a row's
    answer, and -1 for that of its runner-up."""
    encoding = columns.encoding
    shown: dict[str, list[Label | None]] = {
        f.name: [None] * rows.size for f in encoding.text_features
    }
    for column, feature in enumerate(encoding.number_features):
        shown[feature.name] = [
            encoding.shown_number(column, x) for x in rows.numbers[:, column].tolist()
        ]
    for column, feature in enumerate(encoding.category_features):
        codes = rows.categories[:, column].tolist()
        shown[feature.name] = [encoding.shown_category(column, code) for code in codes]
    names = [feature.name for feature in encoding.inputs]
    cells = [shown[name] for name in names]
    orders = np.argsort(-abs(contributions), axis=1, kind="stable").tolist()
    explanations: list[BoostExplanation] = [
        {
            "base": base,
            "features": [
                {"feature": names[i], "value": cells[i][row], "contribution": amounts[i]}
                for i in order
            ],
        }
        for row, (base, amounts, order) in enumerate(
            zip(bases.tolist(), contributions.tolist(), orders, strict=True)
        )
    ]
    for (row, name), words in _heaviest_words(columns, rows, signs).items():
        text = next(part for part in explanations[row]["features"] if part["feature"] == name)
        # The words of a text that the model ignores are no reason.
        if text["contribution"]:
            text["words"] = words
    return explanations


def _heaviest_words(
    columns: SplitColumns, rows: Rows, signs: Floats
) -> dict[tuple[int, str], list[BoostWordWeight]]:
    """By row and text feature. They are the row's own words, so any caller may see them."""
    encoding, scoring = columns.encoding, columns.words
    _, words, amounts = tfidf(encoding, rows.words, scoring.inverse_frequencies)
    owners, weights = row_of_each_value(rows.words), np.zeros(len(words))
    for score in np.flatnonzero(signs.any(0)):
        weights += amounts * scoring.weights[words, score] * signs[owners, score]
    order = top_positive(abs(weights), len(weights))
    entries = (each[order].tolist() for each in (owners, words, rows.words.values, weights))
    found: dict[tuple[int, str], list[BoostWordWeight]] = defaultdict(list)
    for row, column, count, weight in zip(*entries, strict=True):
        (name, _), word = encoding.word(column)
        if len(found[row, name]) < _LISTED_WORDS:
            found[row, name].append(BoostWordWeight(word=word, count=int(count), weight=weight))
    return found
