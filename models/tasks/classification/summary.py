"""A classifier's evaluation in a few lines."""

from typing import Any

from models.tasks import Summary


def summarise(evaluation: dict[str, Any]) -> Summary:
    low, high = evaluation["accuracy_interval"]["low"], evaluation["accuracy_interval"]["high"]
    headline = (
        f"Accuracy {evaluation['accuracy']:.1%} ({low:.1%} to {high:.1%}) by "
        f"{evaluation['method'].replace('_', '-')}; always guessing the commonest class gets "
        f"{evaluation['baseline']['accuracy']:.1%}"
    )
    return Summary(
        headline, evaluation["per_class"], ("label", "rows", "precision", "recall", "f1")
    )
