"""A task's outputs in each form that a caller gets: JSON objects, columns and tensors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.contract import Json, Predictions, TaskName
from models.core.data.labels import Label, label_text
from models.core.data.table import Categorical
from models.tasks import task_named
from models.tasks.contract import Output


class ModelOutputs:
    def __init__(self, task: TaskName, classes: Sequence[Label]) -> None:
        self.parts = task_named(task).outputs(classes)
        self.value_count = sum(len(output.keys or [output]) for output in self.parts)

    def as_objects(self, predictions: Predictions) -> list[Json]:
        first, second = self.parts
        pairs = zip(_json_values(first, predictions), _json_values(second, predictions))  # noqa: B905
        first_field, second_field = first.field, second.field
        return [{first_field: one, second_field: other} for one, other in pairs]

    def as_columns(self, predictions: Predictions) -> dict[str, NDArray[Any] | Categorical]:
        columns: dict[str, NDArray[Any] | Categorical] = {}
        for output in self.parts:
            values = output.read(predictions)
            if output.keys:
                columns |= zip(map(output.column.format, output.keys), values.T, strict=True)
            else:
                columns[output.column] = (
                    Categorical(values, output.labels) if output.labels else values
                )
        return columns

    @cached_property
    def _label_arrays(self) -> list[NDArray[Any]]:
        return [label_array(output.labels or ()) for output in self.parts]

    def as_tensors(self, predictions: Predictions) -> dict[str, NDArray[Any]]:
        """Each is (rows, values)."""
        tensors = {}
        for output, labels in zip(self.parts, self._label_arrays, strict=True):
            values = output.read(predictions)
            if output.labels:
                values = labels.take(values)
            elif values.dtype.kind == "i":
                values = values.astype(np.int64)
            tensors[output.tensor] = np.ascontiguousarray(
                values if output.keys else values[:, None]
            )
        return tensors


def _json_values(output: Output, predictions: Predictions) -> list[Any]:
    values: list[Any] = output.read(predictions).tolist()
    if labels := output.labels:
        return [labels[code] for code in values]
    if keys := output.keys:
        return [dict(zip(keys, row)) for row in values]  # noqa: B905  (strict is slower)
    return values


def label_array(labels: Sequence[Label]) -> NDArray[Any]:
    """A tensor has one type, so labels of mixed types become their text."""
    if set(map(type, labels)) in ({bool}, {int}, {float}, {int, float}):
        return np.array(labels)
    return np.array([*map(label_text, labels)], object)
