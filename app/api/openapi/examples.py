"""The made-up table behind the docs page's examples."""

from typing import Any

MODEL = "fruit"
CLUSTER_MODEL = "fruit-groups"

_KINDS = [
    ("apple", 170, 7.5, ("red", "green", "red", "yellow")),
    ("lemon", 100, 5.5, ("yellow", "yellow", "green", "yellow")),
    ("plum", 60, 4.5, ("purple", "red", "purple", "purple")),
]

ROWS: list[dict[str, Any]] = [
    {"grams": grams + 9 * size, "width_cm": width + size % 3 / 4, "colour": colour, "fruit": fruit}
    for fruit, grams, width, colours in _KINDS
    for size, colour in enumerate(colours)
]
CSV = "".join(",".join(map(str, row)) + "\n" for row in [ROWS[0], *map(dict.values, ROWS)])
QUESTION = {"grams": 110, "width_cm": 5.6, "colour": "yellow"}
