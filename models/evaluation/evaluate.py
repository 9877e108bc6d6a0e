"""Scores a fitted model on another table, and compares two models there."""

from collections.abc import Iterable, Iterator, Sequence

from models.core.contract import Json, Model, Target
from models.core.data.encoding import Rows, Unseen
from models.core.data.table import Table
from models.core.messages import listed
from models.core.metrics import MetricName
from models.core.problems import Notice, Problem
from models.tasks import task_named
from models.tasks.contract import Evaluated, Task


def evaluate(
    model: Model,
    table: Table,
    target: Target,
    seed: int,
    *,
    metric: MetricName = "auto",
    training_rows: Iterable[Rows] | None = None,
) -> Evaluated:
    """`Task.evaluate`, for a table that has the model's features and no missing target."""
    check_has_rows(table)
    rows, unseen = model.encoding.encode(table)
    task = task_named(model.task)
    evaluation, warnings = task.evaluate(model, rows, target, seed, metric, training_rows)
    return evaluation, [*_unseen_categories(unseen), *warnings]


def check_has_rows(table: Table) -> None:
    if not len(table):
        raise Problem("empty_dataset", "The dataset has no row to test on; choose another.")


def _unseen_categories(unseen: Sequence[Unseen]) -> Iterator[Notice]:
    for feature, rows, values in unseen:
        distinct = list(dict.fromkeys(values))
        yield {
            "code": "unseen_category",
            "message": f"In {len(rows):,} of the tested rows, {listed([feature])} holds a category "
            f"that the model has not seen, which counts as missing: {listed(distinct)}.",
        }


def is_better(task: Task, challenger: Json, holder: Json, metric_name: MetricName) -> bool:
    """Whether one evaluation strictly beats another on the same rows."""
    metric = task.metric(metric_name)
    new, old = challenger.get(metric.name), holder.get(metric.name)
    return new is not None and old is not None and metric.signed(new) > metric.signed(old)
