"""Finding a model's columns in another table."""

import re
from collections.abc import Sequence

from app.datasets.description import Description, missing_column
from models.core.data.labels import loose_text
from models.core.data.table import Feature
from models.core.problems import Problem


def name_key(name: str) -> str:
    """What is left of a column's name without letter case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", loose_text(name))


def match_columns(
    description: Description,
    wanted: Sequence[Feature | str],
    known_columns: Sequence[str],
    target: str | None = None,
) -> Description:
    """The description with only the wanted columns, under the names that the model has for them.

    `known_columns` are all the training table's columns, in order.
    """
    names = [column if isinstance(column, str) else column.name for column in wanted]
    present = [column.name for column in description.columns]
    if description.reading.header:
        places = _by_name(names, present, known_columns)
    else:
        places = _by_position(names, len(present), known_columns, target)
    columns = [
        description.columns[place].model_copy(update={"name": name})
        for name, place in zip(names, places, strict=True)
    ]
    return description.model_copy(update={"columns": columns})


def _by_name(names: list[str], present: list[str], known_columns: Sequence[str]) -> list[int]:
    exact = {name: place for place, name in enumerate(present)}
    taken = {*known_columns, *names}
    spare = [name for name in present if name not in taken]
    loose: dict[str, list[str]] = {}
    for name in spare:
        loose.setdefault(name_key(name), []).append(name)
    places = []
    for name in names:
        matches = [name] if name in exact else loose.pop(name_key(name), [])
        if len(matches) != 1:
            raise missing_column(name, spare or present)
        places.append(exact[matches[0]])
    return places


def _by_position(
    names: list[str], width: int, known_columns: Sequence[str], target: str | None
) -> list[int]:
    without_target = [name for name in known_columns if name != target]
    for order in (known_columns, names, without_target):
        places = {name: place for place, name in enumerate(order)}
        if len(order) == width and all(name in places for name in names):
            return [places[name] for name in names]
    raise Problem(
        "wrong_width",
        f"The data has {width} columns and no header. Add a header, or send the {len(names)} "
        f"columns that are needed or all {len(known_columns)} of the training table, in order.",
    )
