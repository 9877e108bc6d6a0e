"""Whether a job calibrates when it does not say: yes, unless it asks for a textbook model."""

from models import algorithm_named
from models.core.contract import Json
from models.core.problems import Notice
from models.evaluation.spec import Plan
from models.tasks import task_named
from models.tasks.classification.calibration import MIN_CALIBRATED_ROWS


def with_default_calibration(plan: Plan, row_count: int) -> tuple[Plan, list[Notice]]:
    """The plan with `calibrate` settled, and a warning if its parameters have turned it off."""
    if plan.calibrate is not None or "calibrate" not in task_named(plan.task).options:
        return plan, []
    fixed = _fixed_params(plan)
    if row_count < MIN_CALIBRATED_ROWS:
        # No curve could be fitted, and with parameters this is likely to be a worked example.
        return plan.model_copy(update={"calibrate": not fixed}), []
    kinds = {algorithm_named(each.algorithm).params for each in plan.candidates}
    if not all(kind.model_construct(**fixed).is_textbook for kind in kinds):
        return plan.model_copy(update={"calibrate": True}), []
    warning = Notice(
        code="not_calibrated",
        message="These parameters ask for the textbook's probabilities, which are not calibrated, "
        'and the model may never predict a rare class. Send "calibrate": true to change that, or '
        "false to keep it without this warning.",
    )
    return plan.model_copy(update={"calibrate": False}), [warning]


def _fixed_params(plan: Plan) -> Json:
    """Those that all candidates set to one value. `class_weights` has no bearing on calibration."""
    first, *others = (each.params for each in plan.candidates)
    return {
        name: value
        for name, value in first.items()
        if name != "class_weights"
        and value != "auto"
        and all(other.get(name) == value for other in others)
    }
