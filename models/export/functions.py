"""What formulas are built from.

Postgres raises an error where a result overflows or underflows, so these stay within range.
"""

import math
import sys
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from models.core.arrays import Floats
from models.core.data.sparse import row_of_each_value
from models.export.expressions import (
    Choice,
    Element,
    Expression,
    ForestSum,
    Operand,
    Rank,
    apply,
    expression,
)
from models.trees.nodes import Forest

LARGEST = sys.float_info.max

_LEAST_EXPONENT = -700.0
_NEGLIGIBLE = 1e-100
_ASINH_IS_LINEAR, _ASINH_IS_LOGARITHM = 1e-5, 1e8
"""Below the first and above the second, to within rounding."""


def where(condition: Expression, then: Operand, otherwise: Operand) -> Expression:
    return Choice([condition, expression(then), expression(otherwise)])


def if_missing(tested: Expression, then: Operand, otherwise: Operand) -> Expression:
    return where(apply("is_missing", tested), then, otherwise)


def total(terms: Iterable[Operand]) -> Expression:
    return apply("+", *([*terms] or [0]))


def clip(value: Expression, low: float, high: float) -> Expression:
    return apply("min", apply("max", value, low), high)


def element(table: ArrayLike, position: Expression) -> Expression:
    return Element([position], np.asarray(table, float))


def by_code(table: Floats, code: Expression, otherwise: float) -> Expression:
    """The entry for a category's code, or `otherwise` for a missing or unseen category."""
    return element(np.append(otherwise, table), code + 1)


def rank(value: Expression, edges: ArrayLike) -> Expression:
    return Rank([value], np.asarray(edges, float)) if np.size(edges) else expression(0)


def standardised(value: Expression, centre: float, spread: float, limit: float) -> Expression:
    """(value - centre) / spread, within ± `limit`. Its square does not underflow."""
    centre, spread = float(centre), float(spread)
    if math.isinf(abs(centre) + LARGEST):
        value, centre, spread = value / 2, centre / 2, spread / 2
    offset, reach = value - centre, math.nextafter(limit * spread, 0)
    is_negligible = apply("abs", offset) <= _NEGLIGIBLE * spread
    return where(is_negligible, 0, clip(offset, -reach, reach) / spread)


def asinh(value: Expression) -> Expression:
    """Written out, since ONNX Runtime has it only for float32."""
    size = apply("abs", value)
    middling = clip(size, _ASINH_IS_LINEAR, _ASINH_IS_LOGARITHM)
    result = apply("ln", middling + apply("sqrt", apply("square", middling) + 1))
    result += apply("ln", apply("max", size, _ASINH_IS_LOGARITHM) / _ASINH_IS_LOGARITHM)
    return where(size < _ASINH_IS_LINEAR, value, result * where(value < 0, -1, 1))


def position_of(
    wanted: Expression, values: Sequence[Expression], order: Iterable[int] = ()
) -> Expression:
    """The first position, in `order` if one is given, at which `values` holds `wanted`."""
    *tested, last = [*order] or range(len(values))
    cases = [part for at in tested for part in (values[at].equals(wanted), expression(at))]
    return Choice([*cases, expression(last)]) if cases else expression(last)


def argmax(values: Sequence[Expression], tie_order: Iterable[int] = ()) -> Expression:
    return position_of(apply("max", *values), values, tie_order)


def softmax(scores: Sequence[Expression]) -> list[Expression]:
    top = apply("max", *scores)
    powers = [apply("exp", apply("max", score - top, _LEAST_EXPONENT)) for score in scores]
    divisor = total(powers)
    return [power / divisor for power in powers]


def forest_sums(
    forest: Forest, columns: Sequence[Expression], output_count: int
) -> list[Expression]:
    """The outputs of a forest that suits `ForestSum`, and whose trees add to one output each."""
    nodes, leaves, _ = forest
    values = np.bincount(row_of_each_value(leaves), leaves.values, len(nodes)).astype(float)
    outputs, has_splits = leaves.columns[leaves.starts[nodes.roots]], nodes.columns >= 0
    sums = []
    for output in range(output_count):
        own = nodes.roots[outputs == output]
        constant = expression(values[own[~has_splits[own]]].sum())
        roots = own[has_splits[own]].tolist()
        sums.append(ForestSum(columns, nodes, roots, values) + constant if roots else constant)
    return sums
