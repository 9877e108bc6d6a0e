"""A clustering's evaluation in a few lines."""

from typing import Any

from models.core.messages import rounded
from models.tasks import Summary


def summarise(evaluation: dict[str, Any]) -> Summary:
    headline = f"Inertia {rounded(evaluation['inertia'])}"
    if evaluation["silhouette"] is not None:
        headline += f", silhouette {evaluation['silhouette']:.4g}"
    return Summary(headline, evaluation["clusters"], ("cluster", "rows", "share", "centre"))
