"""What travels with a model. A model file may come from anyone, so it is checked before use."""

from typing import Any, cast

from pydantic import BaseModel, ValidationError

from models.core.model_file import ModelFile
from models.core.problems import Notice, damaged_model
from models.evaluation.result import (
    ClassifierEvaluation,
    ClusterEvaluation,
    Evaluation,
    LeaderboardEntry,
)


class About(BaseModel):
    target: str | None = None
    evaluation: Evaluation | None = None
    leaderboard: list[LeaderboardEntry] | None = None
    warnings: list[Notice] | None = None
    dataset: Any = None
    row_count: int | None = None
    created_at: str | None = None

    @property
    def scores(self) -> ClassifierEvaluation | None:
        found = self.evaluation
        return cast(ClassifierEvaluation, found) if found and "accuracy" in found else None

    @property
    def clustering(self) -> ClusterEvaluation | None:
        found = self.evaluation
        return cast(ClusterEvaluation, found) if found and "inertia" in found else None


def about_of(saved: ModelFile) -> About:
    try:
        about = About.model_validate(saved.about)
    except ValidationError as error:
        raise damaged_model("its evaluation is malformed") from error
    pairs: list[tuple[list[Any], list[Any]]] = [
        (curve["values"], curve["scores"]) for curve in saved.model.learnt.curves
    ]
    if scores := about.scores:
        labels, counts = scores["confusion_matrix"]["labels"], scores["confusion_matrix"]["counts"]
        pairs += [(labels, row) for row in counts]
        pairs.append((labels, counts))
        pairs += [
            (c["false_positive_rates"], c["true_positive_rates"]) for c in scores["roc_curves"]
        ]
    if any(not first or len(first) != len(second) for first, second in pairs):
        raise damaged_model("its scores do not fit together")
    return about
