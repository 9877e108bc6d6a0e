"""A model's answers under the names of a scoring job's columns."""

from collections.abc import Sequence
from typing import Any

from tellwhy.replies import Json, Label
from tellwhy.values import label_text

_RENAMED = {"label": "prediction", "value": "prediction"}
_PREFIXES = {"probabilities": "probability_", "interval": ""}


def flattened(answer: Json) -> Json:
    """One answer of a JSON reply, with a key for each column."""
    row: Json = {}
    for field, value in answer.items():
        if field in _PREFIXES:
            row |= {_PREFIXES[field] + key: each for key, each in value.items()}
        else:
            row[_RENAMED.get(field, field)] = value
    return row


def answer_types(card: Json) -> dict[str, type]:
    """The columns' types, which do not depend on the rows: there may be none."""
    if card["task"] == "regression":
        return dict.fromkeys(["prediction", "low", "high"], float)
    if card["task"] == "clustering":
        return {"cluster": int, "distance": float}
    kinds = set(map(type, card["classes"]))
    label_type = kinds.pop() if len(kinds) == 1 else float if kinds == {int, float} else object
    probabilities = {f"probability_{label_text(label)}": float for label in card["classes"]}
    return {"prediction": label_type, **probabilities}


def as_classes(values: Any, classes: Sequence[Label]) -> list[Label]:
    """Downloaded labels as the model's own, since a file holds those of mixed types as text."""
    values = values if isinstance(values, list) else values.to_list()
    by_text = {label_text(label): label for label in classes}
    by_value = {value: by_text[label_text(value)] for value in set(values)}
    return [*map(by_value.__getitem__, values)]
