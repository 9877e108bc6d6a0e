"""Small generated tables, for compiling kernels before the first real job."""

from typing import Any

import numpy as np

from models.core.contract import Target, TaskName, Training
from models.core.data.table import Categorical, Feature, Table

_WORDS = ["apple", "pear", "plum", "oak", "elm", "ash", "red", "green", "blue", "好吃"]


def sample_table(
    row_count: int = 60,
    *,
    numbers: int = 2,
    categories: int = 1,
    texts: int = 1,
    missing: bool = True,
) -> tuple[Table, Categorical]:
    """A table with that many features of each type, and a target of three classes."""
    random = np.random.default_rng(0)
    labels = np.arange(row_count, dtype=np.int32) % 3
    values = random.normal(labels[:, None] * 2.0, 1, (row_count, numbers))
    codes = (labels + random.integers(0, 2, (categories, row_count))).astype(np.int32)
    if missing:
        values[random.random(values.shape) < 0.05] = np.nan
        codes[random.random(codes.shape) < 0.05] = -1
    words = labels[:, None] * 3 + random.integers(0, 4, (texts, row_count, 4))
    table = Table(
        [Feature(f"number_{i}", "number") for i in range(numbers)]
        + [Feature(f"category_{i}", "category") for i in range(categories)]
        + [Feature(f"text_{i}", "text") for i in range(texts)],
        values,
        [Categorical(column, ["north", "east", "south", "west"]) for column in codes],
        [[" ".join(_WORDS[word] for word in row) for row in column] for column in words],
    )
    return table, Categorical(labels, ["a", "b", "c"])


def target_for(task: TaskName, classes: Categorical) -> Target:
    """These classes as a target of that task: as they are, as numbers near them, or none."""
    noise = np.random.default_rng(0).random(len(classes.codes))
    numbers = {"regression": 10.0 * classes.codes + noise}
    return classes if task == "classification" else numbers.get(task)


def sample_training(
    row_count: int = 60, *, task: TaskName = "classification", **shape: Any
) -> Training:
    """A `sample_table` of that `shape`, encoded."""
    table, classes = sample_table(row_count, **shape)
    return Training.of(table, target_for(task, classes))
