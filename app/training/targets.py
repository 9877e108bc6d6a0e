"""Decides from a target's profile whether a job predicts classes or a number."""

from collections.abc import Collection

from app.datasets.description import ColumnInfo, ColumnType, Description
from models.core.contract import TaskName
from models.core.problems import Notice, Problem
from models.tasks.classification.labels import check_class_count

_FEW_VALUES = 20
_MAX_CODES = 40
_ROWS_PER_CODE = 8
_MAX_VALUES_OF_A_COUNT = 100


def choose_task(
    description: Description,
    column: ColumnInfo,
    asked: TaskName | None,
    given_type: ColumnType | None,
    served: Collection[TaskName],
) -> tuple[TaskName, list[Notice]]:
    """`served` are the tasks of the job's algorithms. The warning says if it could be either."""
    rows = description.row_count - column.missing
    if asked and asked not in served:
        message = f"This algorithm does not do {asked}. Use another, or /v1/auto/jobs."
        raise Problem("invalid_parameter", message, ["task"])
    if asked == "regression":
        if not _holds_numbers(description, column) and given_type != "number":
            message = (
                f"The target {column.name!r} does not hold numbers, so it suits no regression. If "
                f'only some cells do, send "types": {{"{column.name}": "number"}}.'
            )
            raise Problem("invalid_target", message, ["target"])
        return asked, []
    content = None if asked or given_type == "category" else _not_classes(description, column, rows)
    if content is None:
        _check_class_count(column)
        is_plain = asked or given_type or "regression" not in served
        return "classification", [] if is_plain else _doubts(column, "classification")
    if content == "measurements" and "regression" in served:
        return "regression", _doubts(column, "regression")
    remedy = "Choose another column."
    if content == "measurements":
        remedy = "This algorithm predicts only classes; /v1/auto/jobs predicts numbers too."
    elif column.used_as == "number":
        remedy = 'Choose another column, or send "task": "regression".'
    elif content == "numbers with a unit":
        remedy = "Move the unit into the column's name."
    raise Problem(
        "target_not_classes",
        f"The target {column.name!r} holds {content} ({column.profile.distinct:,} different values "
        f'in {rows:,} rows). {remedy} If they are classes, send "task": "classification".',
        ["target"],
    )


def _check_class_count(column: ColumnInfo) -> None:
    # The profile counts floats, which run long integers together; the job counts exactly.
    distinct = column.profile.distinct
    if column.type != "number" or distinct > 1 or abs(float(column.profile.max or 0)) < 2**53:
        check_class_count(column.name, distinct)


def _was_warned(description: Description, column: ColumnInfo, code: str) -> bool:
    place = ["columns", column.name]
    return any(w["code"] == code and w.get("loc") == place for w in description.warnings)


def _holds_numbers(description: Description, column: ColumnInfo) -> bool:
    return column.used_as == "number" or _was_warned(description, column, "mostly_numbers")


def _not_classes(description: Description, column: ColumnInfo, rows: int) -> str | None:
    """What the column holds, if that is not classes."""
    profile, count = column.profile, column.profile.distinct
    is_few, repeats = count <= _FEW_VALUES, rows >= 2 * count
    if column.type == "id" or (column.type == "date" and not (is_few and repeats)):
        return f"{column.type}s"
    if count > _MAX_CODES and _was_warned(description, column, "numbers_with_units"):
        return "numbers with a unit"
    if column.type == "text" and not (is_few or repeats):
        return "free text"
    if column.type != "number":
        return (
            "measurements" if count > _MAX_CODES and _holds_numbers(description, column) else None
        )
    if count <= 2:
        return None
    low, high = float(profile.min or 0), float(profile.max or 0)
    is_numbering = low in (0, 1) and high - low + 1 == count
    if not profile.whole:
        are_classes = count <= _FEW_VALUES // 2 and repeats
    elif is_few:
        are_classes = is_numbering or count < max(5, 0.8 * rows)
    else:
        are_classes = rows >= _ROWS_PER_CODE * count and (is_numbering or count <= _MAX_CODES)
    return None if are_classes else "measurements"


def _doubts(column: ColumnInfo, task: TaskName) -> list[Notice]:
    """A count or a rating can be taken either way."""
    count = column.profile.distinct
    if column.type != "number" or count <= 2:
        return []
    if task == "classification":
        choice = 'classes. To predict it as a number, send "task": "regression"'
    elif column.profile.whole and count <= _MAX_VALUES_OF_A_COUNT:
        choice = 'a quantity. If they are classes, send "task": "classification"'
    else:
        return []
    message = f"The target {column.name!r} holds {count:,} different numbers, taken as {choice}."
    return [Notice(code="task_guessed", message=message, loc=["task"])]
