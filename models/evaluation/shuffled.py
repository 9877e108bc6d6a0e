"""What a job says when it held rows out by a group or by time without being asked to."""

from dataclasses import replace

from models.core.contract import Training
from models.core.messages import rounded
from models.core.problems import Notice
from models.evaluation.experiment import Experiment, ExperimentResult
from models.evaluation.spec import Candidate, Plan


def with_shuffled_score(
    result: ExperimentResult, plan: Plan, training: Training
) -> ExperimentResult:
    """Adds the score that the winner's candidate gets on shuffled rows, and a warning with both."""
    key, metric = training.split_key, result.metric
    if not key or not result.evaluation:
        return result
    params = result.leaderboard[0]["params"] if result.leaderboard else plan.candidates[0].params
    winner = Candidate(algorithm=result.algorithm.name, params=params)
    alone = plan.model_copy(update={"candidates": [winner]})
    shuffled = Experiment(alone, replace(training, split_key=None)).run().evaluation
    if not shuffled:
        return result
    figures = [
        f"its {name.replace('_', ' ')} is {rounded(result.evaluation[name], 3)}, where shuffled "
        f"rows give {rounded(shuffled[name], 3)}"
        for name in dict.fromkeys([metric.name, "accuracy"])
        if result.evaluation.get(name) is not None and shuffled.get(name) is not None
    ]
    if key.kind == "group_by":
        reason = f"Rows with the same {key.column!r} are alike, so the model was tested on new ones"
    else:
        reason = f"The rows change with {key.column!r}, so the model was tested on the latest"
    message = f"{reason}. On those, {'; '.join(figures)}. In use, do not expect the shuffled score."
    return result._replace(
        evaluation=result.evaluation | {"shuffled": shuffled[metric.name]},
        warnings=[Notice(code="split_chosen", message=message), *result.warnings],
    )
