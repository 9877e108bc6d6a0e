"""Whether a job calibrates when it does not say: yes, unless it asks for a textbook model."""

from models.core.contract import Json
from models.core.problems import Notice
from models.evaluation.spec import Plan
from models.tasks import task_named
from models.tasks.classification.calibration import MIN_CALIBRATED_ROWS

_ANY = object()
_TEXTBOOK_PARAMS: dict[str, list[Json]] = {
    "knn": [
        {"k": _ANY, "feature_weights": "none"},
        {"k": _ANY, "weights": _ANY, "feature_weights": "auto"},
    ],
    "decision-tree": [
        {"safeguards": False},
        {"pruning": "none", "safeguards": "auto"},
        {"criterion": "entropy_sum"},
    ],
    "naive-bayes": [
        {"feature_weights": "none"},
        *({name: _ANY, "feature_weights": "auto"} for name in ("alpha", "numeric", "text")),
    ],
    "boosted-trees": [{"rounds": _ANY, "leaves": _ANY, "learning_rate": _ANY, "bags": 1}],
}
"""The ways to ask for probabilities that can be checked by hand. `_ANY` is any but `auto`."""


def with_default_calibration(plan: Plan, row_count: int) -> tuple[Plan, list[Notice]]:
    """The plan with `calibrate` settled, and a warning if its parameters have turned it off."""
    if plan.calibrate is not None or "calibrate" not in task_named(plan.task).options:
        return plan, []
    fixed = _fixed_params(plan)
    if row_count < MIN_CALIBRATED_ROWS:
        # No curve could be fitted, and with parameters this is likely to be a worked example.
        return plan.model_copy(update={"calibrate": not fixed}), []
    if not all(_is_textbook(each.algorithm, fixed) for each in plan.candidates):
        return plan.model_copy(update={"calibrate": True}), []
    return plan.model_copy(update={"calibrate": False}), []


def _fixed_params(plan: Plan) -> Json:
    """Those that every candidate sets to the same value. Class weights suit any kind of model."""
    first, *others = (each.params for each in plan.candidates)
    return {
        name: value
        for name, value in first.items()
        if name != "class_weights"
        and value != "auto"
        and all(other.get(name) == value for other in others)
    }


def _is_textbook(algorithm: str, fixed: Json) -> bool:
    return any(
        all(
            name in fixed if wanted is _ANY else fixed.get(name, "auto") == wanted
            for name, wanted in way.items()
        )
        for way in _TEXTBOOK_PARAMS.get(algorithm, ())
    )
