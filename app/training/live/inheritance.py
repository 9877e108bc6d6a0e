"""What a new version takes from the live one, so that its callers' rows keep their meaning."""

import re

from app.datasets.description import ColumnInfo, ColumnType, Description
from app.datasets.model_reading import ModelReading, reading_of, truth_of
from app.registry.records import Json
from models.core.data.labels import label_text


def inherited_reading(card: Json, description: Description) -> ModelReading:
    """The live version's reading, for a job on this dataset."""
    reading = reading_of(card.get("reading"), card["columns"])
    if card.get("reading") is None:
        # Callers send whole years, so the dataset's own century serves them better.
        reading.last_years.clear()
        if any(isinstance(label, str) and label.isdigit() for label in card["classes"] or ()):
            reading.string_labels.append(card["target"])
    known = {card["target"], *(feature["name"] for feature in card["features"])}
    for column in description.columns:
        if column.name not in known and column.rules.percent == "points":
            reading.percent_points.append(column.name)
        # Among 0, 1 and 2, the first two are no longer false and true.
        if column.profile.distinct > 2:
            reading.booleans.pop(column.name, None)
    return reading


def inherited_types(card: Json, description: Description) -> dict[str, ColumnType]:
    """The types of the live version's features, where the dataset's cells can have them."""
    types = {feature["name"]: feature["type"] for feature in card["features"]}
    markers = reading_of(card.get("reading"), ()).missing
    return {
        column.name: types[column.name]
        for column in description.columns
        if column.name in types and _can_be(types[column.name], column, markers)
    }


def _can_be(kind: ColumnType, column: ColumnInfo, markers: list[str]) -> bool:
    """Any cells can be categories or texts, but words cannot be numbers or dates."""
    if kind in ("category", "text", column.used_as):
        return True
    texts = [label_text(top.value) for top in column.profile.top or ()]
    fitting = [t for t in texts if re.match(r"\W*\d", t) or t in markers or truth_of(t) is not None]
    return len(fitting) * 2 > len(texts)
