"""Explains an answer by the Shapley value of each of the user's columns."""

from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Floats
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label


class Contribution(TypedDict):
    """`value` is null where the cell is missing or unknown, and for a text."""

    feature: str
    value: Label | None
    contribution: float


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
    encoding: Encoding, rows: Rows, bases: Floats, contributions: Floats
) -> list[BoostExplanation]:
    """`contributions` is (rows, inputs)."""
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
    return [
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
