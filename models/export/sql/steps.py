"""Lays expressions out as a chain of common table expressions, so that none is computed twice."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from models.export.expressions import (
    Choice,
    Constant,
    Element,
    Expression,
    ForestSum,
    Input,
    Operation,
    Rank,
    Walk,
    WalkEnd,
    WalkSum,
    in_order,
)
from models.export.form import cannot_export
from models.export.sql.dialects import Dialect
from models.export.sql.nesting import case, grouped, search
from models.export.sql.trees import forest_sum, walk_steps

_MAX_HEIGHT = 45
"""Heights count entries on SQLite's parser stack, which before 3.46 holds 100."""
_CALL_HEIGHT, _CASE_HEIGHT, _LIST_HEIGHT, _TABLE_HEIGHT = 3, 5, 15, 25
_REPEAT_THEIR_OPERANDS = Element | Rank | ForestSum | Walk
_ALWAYS_NAMED = Input | ForestSum | WalkSum | WalkEnd


class Steps:
    """An expression gets a column of its own, in the first step that can compute it, if it is a
    result, is used twice or is deep. Others are written where they are used."""

    def __init__(self, results: Sequence[Expression], dialect: Dialect) -> None:
        self._dialect = dialect
        self._sql: dict[Expression, str] = {}
        self._reads: dict[Expression, set[str]] = {}
        """The columns that each expression's SQL names."""
        self._step_of: dict[str, int] = {}
        self._last_read: dict[str, int] = {}
        self._columns: dict[int, list[str]] = defaultdict(list)
        self._walks: dict[int, Walk] = {}
        self._lay_out(results)
        self.results = [self._sql[result] for result in results]
        """Their columns in the last step, which is called `answer`."""

    def query(self) -> str:
        steps: list[str] = []
        last, source = max(self._columns), ""
        for step in range(last + 1):
            kept = [name for name, at in self._step_of.items() if at < step < self._last_read[name]]
            if walk := self._walks.get(step):
                columns = [self._sql[column] for column in walk.operands]
                steps += walk_steps(walk, columns, source, self._dialect)
                source = "reached"
            columns = [*kept, *self._columns[step]]
            check_width(len(columns), self._dialect)
            select = "SELECT\n  " + ",\n  ".join(columns) + (source and f"\n  FROM {source}")
            source = "answer" if step == last else f"step_{step + 1}"
            steps.append(self._dialect.step.format(name=source, select=select))
        return ("WITH RECURSIVE " if self._walks else "WITH ") + ",\n".join(steps)

    def _lay_out(self, results: Sequence[Expression]) -> None:
        ordered = in_order(results)
        uses = Counter(operand for each in ordered for operand in each.operands)
        named = {*results}
        named.update(*(e.operands for e in ordered if isinstance(e, _REPEAT_THEIR_OPERANDS)))
        heights: dict[Expression, int] = {}
        for each in ordered:
            self._sql[each] = self._written(each, [self._sql[o] for o in each.operands])
            self._reads[each] = set().union(*(self._reads[o] for o in each.operands))
            heights[each] = _height(each) + max((heights[o] for o in each.operands), default=0)
            # Writing x - 1 twice costs less than a column, of which a step has only so many.
            is_short = heights[each] <= _CALL_HEIGHT
            if isinstance(each, Walk):
                self._walks[self._first_step_for(each)] = each
            elif (
                each in named
                or isinstance(each, _ALWAYS_NAMED)
                or (uses[each] > 1 and not is_short)
                or heights[each] >= _MAX_HEIGHT
            ):
                self._name(each)
                heights[each] = 0
        self._last_read |= dict.fromkeys((self._sql[r] for r in results), max(self._columns) + 1)

    def _first_step_for(self, expression: Expression) -> int:
        return max((self._step_of[name] + 1 for name in self._reads[expression]), default=0)

    def _name(self, expression: Expression) -> None:
        name, step = f"v{len(self._step_of) + 1}", self._first_step_for(expression)
        for read in self._reads[expression]:
            self._last_read[read] = max(self._last_read[read], step)
        self._columns[step].append(f"{self._sql[expression]} AS {name}")
        self._step_of[name] = self._last_read[name] = step
        self._sql[expression], self._reads[expression] = name, {name}

    def _written(self, expression: Expression, operands: list[str]) -> str:
        dialect = self._dialect
        match expression:
            case Constant():
                return dialect.number(expression.value)
            case Input():
                return _input(expression, dialect)
            case Operation():
                return _operation(expression, operands, dialect)
            case Choice():
                return case(zip(operands[:-1:2], operands[1::2], strict=True), operands[-1])
            case Element():
                return dialect.element(expression.table.tolist(), operands[0])
            case Rank():
                edges = [*map(dialect.number, expression.edges)]
                ranks = [*map(dialect.number, range(len(edges) + 1))]
                found = search(operands[0], edges, ranks)
                return case([(f"{operands[0]} IS NULL", ranks[0])], found)
            case ForestSum():
                return forest_sum(expression, operands, dialect)
            case WalkSum():
                return f"sum(share * {dialect.element(expression.values.tolist(), 'node')})"
            case WalkEnd():
                return "max(CASE WHEN share = 1 THEN node END)"
        assert isinstance(expression, Walk)
        return ""  # It is a table, which `query` writes.


def _height(expression: Expression) -> int:
    """What it adds to that of its highest operand."""
    match expression:
        case Element() | Rank():
            return _TABLE_HEIGHT
        case Choice():
            return _CASE_HEIGHT
        case Operation(operands):
            return _LIST_HEIGHT if len(operands) > 2 else _CALL_HEIGHT
    return 0


def check_width(column_count: int, dialect: Dialect) -> None:
    if column_count > dialect.max_columns:
        raise cannot_export(
            f"This model needs {column_count:,} columns at once, and {dialect.title} takes "
            f"{dialect.max_columns:,}. Use fewer features or classes, or export for DuckDB or ONNX."
        )


def _input(given: Input, dialect: Dialect) -> str:
    cell = f"t.{dialect.identifier(given.feature.name)}"
    text = f"CAST({cell} AS TEXT) COLLATE {dialect.exact_collation}"
    words = {w: value for w, value in given.words.items() if dialect.holds_nul or "\0" not in w}
    meanings = [(dialect.string(w), dialect.number(v)) for w, v in words.items() if v == v]
    if given.feature.type == "category":
        return case(meanings, dialect.number(-1), text)
    if given.feature.type == "date":
        value = dialect.as_seconds(cell)
    elif meanings:  # The column may be of booleans, which Postgres casts only to text.
        value = case(meanings, dialect.as_number(f"CAST({cell} AS TEXT)"), text)
    else:
        value = dialect.as_number(cell)
    blanks = ", ".join(
        dialect.string(word) for word, meaning in words.items() if meaning != meaning
    )
    return case([(f"{text} IN ({blanks})", "NULL")] if blanks else [], value)


def _operation(operation: Operation, operands: list[str], dialect: Dialect) -> str:
    match operator := operation.operator:
        case "+" | "-" | "*" | "/" | "<" | "<=" | "=":
            return grouped(operands, "({})", f" {operator} ")
        case "min" | "max":
            return grouped(operands, dialect.extremes[operator == "max"] + "({})", ", ")
        case "square":
            return f"power({operands[0]}, 2)"
        case "is_missing":
            return f"({operands[0]} IS NULL)"
    return f"{operator}({operands[0]})"
