"""Tensors of the Open Inference Protocol, with Triton's binary extension."""

import math
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt

from app.errors import Malformed
from app.serving.outputs import label_array
from app.serving.rows import RowReader, too_many_rows
from app.serving.served import ServedModel
from models.core.contract import Json, Predictions
from models.core.data.table import Table
from models.core.messages import hint, listed, shown

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip

_LENGTH = struct.Struct("<I")


class InputParameters(BaseModel):
    binary_data_size: NonNegativeInt | None = None


class InputTensor(BaseModel):
    name: str
    shape: list[NonNegativeInt] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: list[Any] | None = Field(None, description="Row-major, flat or nested; null is missing.")


class OutputParameters(BaseModel):
    binary_data: bool | None = None
    binary_data_output: bool = False


class WantedOutput(BaseModel):
    name: str
    parameters: OutputParameters | None = None


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: OutputParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    outputs: list[WantedOutput] | None = None


@cache
def _dtype(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _invalid(message: str) -> Malformed:
    return Malformed("invalid_tensor", message)


def read_inputs(reader: RowReader, inputs: Sequence[InputTensor], binary: memoryview) -> Table:
    """One `[rows, features]` tensor under any name, or one tensor for each feature."""
    if any(tensor.shape[0] > reader.max_rows for tensor in inputs):
        raise too_many_rows(reader.max_rows)
    arrays = {}
    for tensor in inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            cells = _json_cells(tensor)
        else:
            cells, binary = _binary_cells(tensor, binary[:size], size), binary[size:]
        if cells.size != math.prod(tensor.shape) or not cells.size:
            raise _invalid(
                f"Input {shown(tensor.name)} holds {cells.size} values, which is none or does not "
                f"fit its shape {tensor.shape}."
            )
        arrays[tensor.name] = cells.reshape(tensor.shape[0], -1)
    if len(binary) or len(arrays) < len(inputs):
        raise _invalid("The request holds bytes that no input claims, or one input twice.")
    matrix = _in_feature_order(reader, arrays)
    if reader.takes_only_numbers and matrix.dtype.kind in "fiu":
        # Copied first: the body's bytes may be unaligned, and NumPy tests those slowly.
        numbers = np.array(matrix, np.float64)
        if not np.isinf(numbers).any():
            return reader.read_numbers(numbers)
    return reader.read_rows(_as_objects(matrix).tolist())


def _in_feature_order(reader: RowReader, arrays: dict[str, NDArray[Any]]) -> NDArray[Any]:
    names = [feature.name for feature in reader.features]
    if len(arrays) == 1:
        (matrix,) = arrays.values()
        if matrix.shape[1] != len(names):
            raise _invalid(
                f"The input has a width of {matrix.shape[1]}, but the model needs {len(names)}: "
                f"{listed(names)}."
            )
        return matrix
    for name in arrays:
        if name not in reader.known_columns:
            raise _invalid(f"The model has no input {shown(name)}. {hint(name, names)}")
    if absent := [name for name in names if name not in arrays]:
        raise _invalid(f"These inputs are absent: {listed(absent)}.")
    columns = [arrays[name] for name in names]
    if {column.shape for column in columns} != {(len(columns[0]), 1)}:
        raise _invalid("Each feature's input must have the same shape, [rows] or [rows, 1].")
    if all(column.dtype.kind == "f" for column in columns):
        return np.hstack(columns)
    return np.hstack([_as_objects(column) for column in columns])


def _as_objects(array: NDArray[Any]) -> NDArray[np.object_]:
    objects = array.astype(object)
    if array.dtype.kind == "f":
        # Binary tensors have no null, so there NaN is how a missing value is sent.
        objects[np.isnan(array)] = None
    return objects


def _json_cells(tensor: InputTensor) -> NDArray[Any]:
    data = tensor.data or []
    if data and type(data[0]) is list and len(data[0]) == tensor.shape[-1]:
        if not all(type(row) is list and len(row) == len(data[0]) for row in data):
            raise _invalid(f"The rows of input {shown(tensor.name)} differ in length.")
        data = [cell for row in data for cell in row]
    plain_numbers = tensor.datatype.startswith("FP") and set(map(type, data)) == {float}
    return np.fromiter(data, np.float64 if plain_numbers else object, len(data))


def _binary_cells(tensor: InputTensor, data: memoryview, stated_size: int) -> NDArray[Any]:
    try:
        if len(data) != stated_size:
            raise ValueError
        if tensor.datatype != "BYTES":
            return np.frombuffer(data, _dtype(tensor.datatype))
        texts: list[str | None] = []
        start = 0
        while start < len(data) and len(texts) <= math.prod(tensor.shape):
            end = start + _LENGTH.size + _LENGTH.unpack_from(data, start)[0]
            # As NaN is among numbers, an empty string is the missing value here.
            texts.append(str(data[start + _LENGTH.size : end], "utf-8") or None)
            start = end
        if start != len(data):
            raise ValueError
        return np.array(texts, object)
    except (ValueError, struct.error):
        raise _invalid(
            f"The bytes of input {shown(tensor.name)} do not fit its size, shape and datatype. "
            "Text must be UTF-8."
        ) from None


def describe_tensors(served: ServedModel) -> Json:
    encoding = served.model.encoding
    datatypes = {name: "FP64" if kind == "number" else "BYTES" for name, kind in encoding.inputs}
    for feature, levels in zip(encoding.category_features, encoding.levels, strict=True):
        datatypes[feature.name] = _datatype_of(label_array(levels))
    no_rows = Predictions(
        np.empty(0, np.int32),
        np.empty((0, len(served.model.classes) or served.outputs.value_count)),
    )
    return {
        "inputs": [
            {"name": n, "datatype": kind, "shape": [-1, 1]} for n, kind in datatypes.items()
        ],
        "outputs": [
            {"name": name, "datatype": _datatype_of(array), "shape": [-1, array.shape[1]]}
            for name, array in served.outputs.as_tensors(no_rows).items()
        ],
    }


def _datatype_of(array: NDArray[Any]) -> Datatype:
    datatypes: dict[str, Datatype] = {"b": "BOOL", "i": "INT64", "f": "FP64"}
    return datatypes.get(array.dtype.kind, "BYTES")


class OutputTensor:
    """One output of a reply, written a slice of rows at a time."""

    def __init__(self, name: str, *, is_binary: bool) -> None:
        self.is_binary = is_binary
        self.data: list[bytes] = []
        self._tensor: Json = {"name": name}
        self._row_count = 0

    def add(self, array: NDArray[Any]) -> int:
        """Write the next (rows, values), and return how many bytes that took."""
        datatype = _datatype_of(array)
        self._row_count += len(array)
        self._tensor |= {"datatype": datatype, "shape": (self._row_count, array.shape[1])}
        if not self.is_binary:
            values = array.ravel().tolist() if datatype == "BYTES" else array.ravel()
            data = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        elif datatype == "BYTES":
            texts = map(str.encode, array.ravel().tolist())
            data = b"".join([_LENGTH.pack(len(text)) + text for text in texts])
        else:
            data = np.asarray(array, _dtype(datatype)).tobytes()
        self.data.append(data)
        return len(data)

    def json(self) -> list[bytes]:
        """Its entry in the reply's `outputs`, in pieces."""
        if not self.is_binary:
            return json_ending_in_array(self._tensor, "data", [[data] for data in self.data])
        size = {"binary_data_size": sum(map(len, self.data))}
        return [orjson.dumps(self._tensor | {"parameters": size})]


def json_ending_in_array(fields: Json, key: str, items: list[list[bytes]]) -> list[bytes]:
    """An object in pieces, with an array of JSON `items` that are not copied, under `key`."""
    pieces = [orjson.dumps(fields | {key: []}).removesuffix(b"]}")]
    for item in items:
        pieces += *item, b","
    pieces[-1] = b"]}"
    return pieces
