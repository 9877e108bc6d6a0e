"""The kinds of question that a model answers. Each has a folder with the same two modules.

`task.py` holds its `TASK`: the target, outputs, metrics and warnings. `summary.py` puts one of its
evaluations into a few lines, and imports nothing heavy, since the command line uses it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from models.tasks.contract import Task


class Summary(NamedTuple):
    headline: str
    table: list[dict[str, Any]]
    columns: tuple[str, ...]


def how_tested(evaluation: dict[str, Any]) -> str:
    """Which rows gave the scores, as the end of a sentence."""
    if evaluation["method"] == "dataset":
        return f"on {evaluation['rows']:,} rows"
    if column := evaluation["time_by"]:
        return f"on the latest rows by {column!r}"
    if column := evaluation["group_by"]:
        return f"on unseen values of {column!r}"
    return f"by {evaluation['method'].replace('_', '-')}"


def task_named(name: str) -> "Task":
    task: Task = import_module(f"{__name__}.{name}.task").TASK
    return task


def summarise(task_name: str, evaluation: dict[str, Any]) -> Summary:
    summary: Summary = import_module(f"{__name__}.{task_name}.summary").summarise(evaluation)
    return summary
