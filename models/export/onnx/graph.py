"""Collects the nodes and constants of an ONNX graph."""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from models.core.arrays import Floats

ML_DOMAIN = "ai.onnx.ml"

_ML_OPERATORS = {"LabelEncoder", "TreeEnsemble"}

Value = str | float | NDArray[Any]
"""A tensor's name, or a constant. Python's floats are doubles, and its integers int64."""


class Graph:
    def __init__(self, reserved_names: Iterable[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        reserved = set(reserved_names)
        self._names = (name for number in count(1) if (name := f"v{number}") not in reserved)
        self._known: dict[tuple[object, ...], str] = {}

    def add(self, operator: str, *inputs: Value, name: str = "", **attributes: Any) -> str:
        """Adds a node, and returns the name of its output."""
        name, domain = name or next(self._names), ML_DOMAIN if operator in _ML_OPERATORS else None
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        names = [*map(self.tensor, inputs)]
        self.nodes.append(helper.make_node(operator, names, [name], domain=domain, **attributes))
        return name

    def tensor(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        key = array.dtype.str, array.shape, array.tobytes()
        if key not in self._known:
            self._known[key] = next(self._names)
            self.constants.append(numpy_helper.from_array(array, self._known[key]))
        return self._known[key]

    def integers(self, value: str) -> str:
        return self.add("Cast", value, to=TensorProto.INT64)

    def doubles(self, value: str) -> str:
        return self.add("Cast", value, to=TensorProto.DOUBLE)

    def rank(self, value: str, edges: Floats) -> str:
        """How many of the ascending edges are below each value, by binary search."""
        size = 1 << len(edges).bit_length()
        padded = np.concatenate(([-np.inf], edges, np.full(size - 1 - len(edges), np.inf)))
        found: Value = 0
        while size := size // 2:
            further = self.add("Add", found, size)
            is_below = self.add("Less", self.add("Gather", padded, further), value)
            found = self.add("Where", is_below, further, found)
        return self.doubles(self.tensor(found))
