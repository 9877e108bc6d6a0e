"""The neutral form of a model: expressions over one row, each of which is a double or a condition.

A missing value carries through arithmetic, and fails every comparison. Engines disagree on its
`max` and `min`, so a formula replaces any result that may have met one.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from models.core.arrays import Floats
from models.core.data.table import Feature
from models.trees.nodes import TreeNodes

Operator = Literal[
    "+", "-", "*", "/", "<", "<=", "=", "max", "min",
    "abs", "floor", "exp", "ln", "sqrt", "square", "is_missing",
]  # fmt: skip
Operand: TypeAlias = "Expression | float"


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """An expression that is used twice is computed once."""

    operands: Sequence["Expression"]

    def __add__(self, other: Operand) -> "Expression":
        return apply("+", self, other)

    def __sub__(self, other: Operand) -> "Expression":
        return apply("-", self, other)

    def __mul__(self, other: Operand) -> "Expression":
        return apply("*", self, other)

    def __truediv__(self, other: Operand) -> "Expression":
        return apply("/", self, other)

    def __lt__(self, other: Operand) -> "Expression":
        return apply("<", self, other)

    def __le__(self, other: Operand) -> "Expression":
        return apply("<=", self, other)

    def equals(self, other: Operand) -> "Expression":
        return apply("=", self, other)


@dataclass(frozen=True, eq=False, repr=False)
class Constant(Expression):
    value: float
    """NaN is missing."""


@dataclass(frozen=True, eq=False, repr=False)
class Input(Expression):
    """A number, a date's seconds since 1970, or a category's code, which is -1 if it has none."""

    feature: Feature
    words: Mapping[str, float]
    """What a cell with this text stands for."""


@dataclass(frozen=True, eq=False, repr=False)
class Operation(Expression):
    """`+`, `max` and `min` take any number of operands."""

    operator: Operator


class Choice(Expression):
    """The operands are pairs of a condition and its result, then the result if none holds."""


@dataclass(frozen=True, eq=False, repr=False)
class Element(Expression):
    """The entry of `table` at the position that the operand gives."""

    table: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Rank(Expression):
    """How many of the ascending `edges` are below the operand; 0 if it is missing."""

    edges: Floats


@dataclass(frozen=True, eq=False, repr=False)
class ForestSum(Expression):
    """The sum of the leaves reached in binary trees that split on numbers and never blend.

    The operands are the trees' columns.
    """

    nodes: TreeNodes
    roots: Sequence[int]
    """Those of the trees to sum, none of which is a leaf."""
    values: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Walk(Expression):
    """The nodes of one tree that a row reaches, each with its share of the row.

    The operands are the tree's columns: numbers, then the codes of categories, which are missing
    in place of -1. A formula with a walk reads the row only through that walk's `WalkSum`s and
    `WalkEnd`.
    """

    nodes: TreeNodes
    shares: Floats
    """(nodes,): what each takes of a row that its parent blends."""


@dataclass(frozen=True, eq=False, repr=False)
class WalkSum(Expression):
    """The sum of share × value over the nodes of its operand, a `Walk`."""

    values: Floats


class WalkEnd(Expression):
    """The last node that the whole row reaches in a `Walk`: a leaf, or where blending begins."""


class Row(NamedTuple):
    """One of `Rows`."""

    numbers: Sequence[Expression]
    categories: Sequence[Expression]


class Estimate(NamedTuple):
    """One row of `Predictions`."""

    label: Expression
    scores: Sequence[Expression]


def expression(operand: Operand) -> Expression:
    return operand if isinstance(operand, Expression) else Constant((), float(operand))


def apply(operator: Operator, *operands: Operand) -> Expression:
    return Operation([*map(expression, operands)], operator)


def in_order(results: Iterable[Expression]) -> list[Expression]:
    """All that the results are computed from, each once, and after its operands."""
    ordered: dict[Expression, None] = {}
    pending = [(result, False) for result in results]
    while pending:
        current, is_ready = pending.pop()
        if is_ready:
            ordered[current] = None
        elif current not in ordered:
            pending += [(current, True), *((operand, False) for operand in current.operands[::-1])]
    return list(ordered)
