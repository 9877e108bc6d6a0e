"""The file: one input for each feature, and one output for each part of the answer."""

import json
from collections.abc import Sequence
from functools import reduce

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from models.core.data.labels import MISSING
from models.export.expressions import (
    Choice,
    Constant,
    Element,
    Expression,
    ForestSum,
    Input,
    Operation,
    Operator,
    Rank,
    Walk,
    WalkEnd,
    WalkSum,
    in_order,
)
from models.export.form import NeutralForm, of_one_type
from models.export.names import free_names
from models.export.onnx.graph import ML_DOMAIN, Graph
from models.export.onnx.trees import Visits, forest_sum, walk_end, walk_sum, walked
from models.tasks.contract import Output

_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(ML_DOMAIN, 5)]
_OPERATORS: dict[Operator, str] = {
    "+": "Sum", "-": "Sub", "*": "Mul", "/": "Div", "<": "Less", "<=": "LessOrEqual", "=": "Equal",
    "max": "Max", "min": "Min", "abs": "Abs", "floor": "Floor", "exp": "Exp", "ln": "Log",
    "sqrt": "Sqrt", "square": "Mul", "is_missing": "IsNaN",
}  # fmt: skip
_ROWS = "rows"


def write_onnx(form: NeutralForm, name: str) -> bytes:
    input_names = [feature.name for feature in form.inputs]
    wanted = ["prediction", *(output.field for output, _ in form.outputs[1:])]
    output_names = [*free_names(wanted, input_names)]
    graph = Graph([*input_names, *output_names])
    tensors = _Tensors(graph, input_names[0])
    for expression in in_order(each for _, expressions in form.outputs for each in expressions):
        tensors.add(expression)
    inputs = [
        helper.make_tensor_value_info(
            f.name, TensorProto.DOUBLE if f.is_numeric else TensorProto.STRING, [_ROWS, 1]
        )
        for f in form.inputs
    ]
    outputs = [
        _output(graph, output, tensors.matrix(expressions), output_name)
        for (output, expressions), output_name in zip(form.outputs, output_names, strict=True)
    ]
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, name, inputs, outputs, graph.constants),
        opset_imports=_OPSETS,
        producer_name="tellwhy",
    )
    keys = {o.field: json.dumps(o.keys, ensure_ascii=False) for o, _ in form.outputs if o.keys}
    helper.set_model_props(model, keys)
    return bytes(model.SerializeToString())


class _Tensors:
    """The tensor of each expression: (rows, 1), or a scalar if it is the same for all rows."""

    def __init__(self, graph: Graph, any_input: str) -> None:
        self._graph = graph
        self._names: dict[Expression, str] = {}
        self._visits: dict[Expression, Visits] = {}
        self._shape = graph.add("Shape", any_input)
        self._zeros = graph.add("Expand", 0.0, self._shape)

    def add(self, expression: Expression) -> None:
        if isinstance(expression, Walk):
            columns = self.matrix(expression.operands)
            self._visits[expression] = walked(self._graph, expression, columns, self._zeros)
        else:
            self._names[expression] = self._computed(expression)

    def matrix(self, columns: Sequence[Expression]) -> str:
        whole = [self._graph.add("Expand", self._names[each], self._shape) for each in columns]
        return self._graph.add("Concat", *whole, axis=1)

    def _computed(self, expression: Expression) -> str:
        graph = self._graph
        match expression:
            case WalkSum([walk]):
                return walk_sum(graph, self._visits[walk], expression.values, self._zeros)
            case WalkEnd([walk]):
                return walk_end(graph, self._visits[walk], self._zeros)
            case ForestSum():
                return forest_sum(graph, expression, self.matrix(expression.operands))
        operands = [self._names[operand] for operand in expression.operands]
        match expression:
            case Constant():
                return graph.tensor(expression.value)
            case Input():
                return _input(graph, expression)
            case Operation(operator=operator):
                return graph.add(_OPERATORS[operator], *operands * (1 + (operator == "square")))
            case Element():
                return graph.add("Gather", expression.table, graph.integers(operands[0]))
            case Rank():
                return graph.rank(operands[0], expression.edges)
        assert isinstance(expression, Choice)
        cases = [*zip(operands[:-1:2], operands[1::2], strict=True)]
        return reduce(lambda rest, case: graph.add("Where", *case, rest), cases[::-1], operands[-1])


def _input(graph: Graph, given: Input) -> str:
    if given.feature.is_numeric:
        return given.feature.name
    words = given.words or {"": MISSING}  # The operator needs a key.
    codes = graph.add(
        "LabelEncoder",
        given.feature.name,
        keys_strings=list(words),
        values_int64s=[*map(int, words.values())],
        default_int64=MISSING,
    )
    return graph.doubles(codes)


def _output(graph: Graph, output: Output, values: str, name: str) -> ValueInfoProto:
    kind = np.dtype(np.int64 if output.json_type is int else np.float64)
    if not output.keys:
        values = graph.add("Squeeze", values, np.array([1]))
    if output.labels:
        given = of_one_type(output.labels)
        labels = np.array(given, object if isinstance(given[0], str) else None)
        graph.add("Gather", labels, graph.integers(values), name=name)
        kind = labels.dtype
    else:
        graph.add("Cast", values, to=helper.np_dtype_to_tensor_dtype(kind), name=name)
    shape: list[str | int] = [_ROWS, len(output.keys)] if output.keys else [_ROWS]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(kind), shape)
