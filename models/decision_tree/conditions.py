"""A tree's splits as conditions in the user's own names and units, and those as text."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import orjson

from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.core.disclosure import Disclosure
from models.decision_tree.growth.columns import feature_of_each_column
from models.trees.nodes import ANY_NUMBER, TreeNodes

Op = Literal["<=", ">", "==", "!=", "in", "not in", "contains", "lacks", "missing", "present"]
Value = Label | list[Label] | None

_SIGNS = {
    "<=": "≤",
    "==": "=",
    "!=": "≠",
    "missing": "is missing",
    "present": "is present",
    "contains": "contains the word",
    "lacks": "lacks the word",
}


class Condition(NamedTuple):
    """What a row must meet to take a branch."""

    feature: str
    op: Op
    value: Value
    takes_missing: bool
    withheld: int = 0
    """How many categories or words have been taken out of `value`."""

    @property
    def has_operand(self) -> bool:
        return self.op not in ("missing", "present")

    def shortened(self, most: int) -> "Condition":
        """With no more than this many categories named."""
        if not isinstance(self.value, list) or len(self.value) <= most:
            return self
        return self._replace(value=self.value[:most], withheld=len(self.value) - most)

    def disclosed(self, disclosure: Disclosure, sent: Label | None) -> "Condition":
        """Without the categories and words that a caller whose row holds `sent` may not see."""
        if disclosure.shows_rows or self.value is None or self.op in ("<=", ">", "contains"):
            return self
        values = self.value if isinstance(self.value, list) else [self.value]
        kept = [value for value in values if disclosure.shows_value(self.feature, value, sent)]
        if len(kept) == len(values):
            return self
        value = kept if isinstance(self.value, list) else None
        return self._replace(value=value, withheld=len(values) - len(kept))


class SplitDescriber:
    """Translates nodes and columns back into features, categories and words."""

    def __init__(self, nodes: TreeNodes, encoding: Encoding) -> None:
        self._nodes, self._encoding = nodes, encoding
        self._first_category = nodes.first_category
        self._first_word = self._first_category + len(encoding.category_features)
        self.features = feature_of_each_column(encoding)
        self._conditions: dict[int, list[Condition]] = {}

    def feature(self, column: int) -> str:
        return self._encoding.features[int(self.features[column])].name

    def word(self, column: int) -> str | None:
        word = column - self._first_word
        return self._encoding.word(word)[1] if word >= 0 else None

    def cell(self, rows: Rows, row: int, column: int) -> Label | None:
        """The row's value in a column; for a word, how many times the row holds it."""
        if column < self._first_category:
            return self._encoding.shown_number(column, rows.numbers[row, column])
        if column < self._first_word:
            column -= self._first_category
            return self._encoding.shown_category(column, rows.categories[row, column])
        own = slice(*rows.words.starts[row : row + 2])
        return int(
            rows.words.values[own][rows.words.columns[own] == column - self._first_word].sum()
        )

    def condition(self, node: int) -> Condition:
        """What leads to this node from its parent."""
        parent = int(self._nodes.parents[node])
        if parent not in self._conditions:
            feature = self.feature(self._nodes.columns[parent])
            missing_branch = int(self._nodes.missing_branches[parent])
            self._conditions[parent] = [
                Condition(feature, op, value, branch == missing_branch)
                for branch, (op, value) in enumerate(self._branch_tests(parent))
            ]
        return self._conditions[parent][node - int(self._nodes.first_children[parent])]

    def _branch_tests(self, node: int) -> list[tuple[Op, Value]]:
        nodes, column = self._nodes, int(self._nodes.columns[node])
        if column >= self._first_word:
            return [("lacks", self.word(column)), ("contains", self.word(column))]
        if column < self._first_category:
            if nodes.thresholds[node] == ANY_NUMBER:
                return [("present", None), ("missing", None)]
            threshold = self._encoding.shown_number(column, nodes.thresholds[node])
            return [("<=", threshold), (">", threshold)]
        levels = self._encoding.levels[column - self._first_category]
        codes = nodes.routes.columns[nodes.routes.starts[node] : nodes.routes.starts[node + 1]]
        listed = [levels[code] for code in codes.tolist()]
        if nodes.multiway:
            tests: list[tuple[Op, Value]] = [("==", level) for level in listed]
            return tests + [("missing", None)] * (nodes.branch_counts[node] - len(listed))
        if len(listed) > 1:
            return [("in", listed), ("not in", listed)]
        if listed:
            return [("==", listed[0]), ("!=", listed[0])]
        return [("missing", None), ("present", None)]


def quoted(value: Value) -> str:
    """As JSON, so that no name can pass for part of a rule; numbers lose only rounding noise."""
    if isinstance(value, list):
        return "{" + ", ".join(map(quoted, value)) + "}"
    return f"{value:.15g}" if isinstance(value, float) else orjson.dumps(value).decode()


def branch_text(condition: Condition) -> str:
    sign = _SIGNS.get(condition.op, condition.op)
    if not condition.has_operand:
        return sign
    operand = quoted(condition.value)
    if condition.withheld:
        named = operand[1:-1] + ", " if condition.value else ""
        operand = "…" if condition.value is None else "{" + named + "…}"
    return f"{sign} {operand}" + " or missing" * condition.takes_missing


def rule_text(conditions: Iterable[Condition], answer: str, earlier: str = "") -> str:
    return f"IF {all_of(conditions, earlier)} THEN {answer}"


def all_of(conditions: Iterable[Condition], earlier: str = "") -> str:
    """The conditions along a path. A later bound on a number replaces the looser one before it."""
    needed = {
        (condition.feature, condition.op, None if condition.op in ("<=", ">") else place): condition
        for place, condition in enumerate(conditions)
    }
    return " AND ".join(filter(None, [earlier, *map(_clause, needed.values())])) or "always"


def _clause(condition: Condition) -> str:
    name = condition.feature if condition.feature.isidentifier() else quoted(condition.feature)
    clause = f"{name} {branch_text(condition)}"
    return f"({clause})" if condition.takes_missing and condition.has_operand else clause
