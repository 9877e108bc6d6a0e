"""The made-up table behind the docs page's examples."""

from typing import Any

# Not the quick start's names: the examples count on their versions, and end by deleting some.
MODEL = "demo"
TREE_MODEL = "demo-tree"
CLUSTER_MODEL = "demo-groups"
ROW_ID = "order-1"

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
QUESTION_CSV = ",".join(QUESTION) + "\n" + ",".join(map(str, QUESTION.values())) + "\n"


def with_example_file(content: dict[str, Any], name: str, text: str) -> dict[str, Any]:
    """A body's media types, with a file that the docs page puts in the form's chooser."""
    example = {"x-example-file": {"name": name, "content": text}}
    return content | {"multipart/form-data": content["multipart/form-data"] | example}
