"""A clustering's evaluation in a few lines."""

from typing import Any

from models.tasks import Summary


def summarise(evaluation: dict[str, Any]) -> Summary:
    headline = f"Inertia {evaluation['inertia']:.4g}"
    if evaluation["silhouette"] is not None:
        headline += f", silhouette {evaluation['silhouette']:.4g}"
    return Summary(headline, evaluation["clusters"], ("cluster", "rows", "share"))
