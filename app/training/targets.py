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
_UNREAD_NUMBERS = {
    "numbers_with_units": "numbers with units",
    "mostly_numbers": "numbers and words",
}
_REMEDIES = {
    "numbers with units": "Write them in one unit, and move that into the column's name.",
    "numbers and words": "If the words mean missing, name them in the upload's option missing.",
}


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
        if "number" not in (column.used_as, given_type):
            message = (
                f"The target {column.name!r} was not read as numbers, so it suits no regression. "
                "The dataset's warnings say why, if it holds some."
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
    elif content in _REMEDIES:
        remedy = _REMEDIES[content]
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


def _not_classes(description: Description, column: ColumnInfo, rows: int) -> str | None:
    """What the column holds, if that is not classes."""
    profile, count = column.profile, column.profile.distinct
    is_few, repeats = count <= _FEW_VALUES, rows >= 2 * count
    if column.type == "id" or (column.type == "date" and not (is_few and repeats)):
        return f"{column.type}s"
    for warning in description.warnings if count > _FEW_VALUES else ():
        if warning["code"] in _UNREAD_NUMBERS and warning.get("loc") == ["columns", column.name]:
            return _UNREAD_NUMBERS[warning["code"]]
    if column.type == "text" and not (is_few or repeats):
        return "free text"
    if column.type != "number" or count <= 2:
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
