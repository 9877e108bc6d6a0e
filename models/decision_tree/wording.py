"""Conditions as text for people."""

from collections.abc import Iterable

import orjson

from models.decision_tree.reading import Condition, Value

_SIGNS = {"<=": "≤", "==": "=", "!=": "≠", "missing": "is missing", "present": "is present"}


def quoted(value: Value) -> str:
    """As JSON, so that no name can pass for part of a rule; numbers lose only rounding noise."""
    if isinstance(value, list):
        return "{" + ", ".join(map(quoted, value)) + "}"
    return f"{value:.15g}" if isinstance(value, float) else orjson.dumps(value).decode()


def branch_text(condition: Condition) -> str:
    sign = _SIGNS.get(condition.op, condition.op)
    if condition.value is None:
        return sign
    return f"{sign} {quoted(condition.value)}" + " or missing" * condition.takes_missing


def rule_text(conditions: Iterable[Condition], label: Value, earlier: str = "") -> str:
    return f"IF {all_of(conditions, earlier)} THEN {quoted(label)}"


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
    return f"({clause})" if condition.takes_missing and condition.value is not None else clause
