"""A classifier's evaluation in a few lines."""

from typing import Any

from models.tasks import Summary, how_tested


def summarise(evaluation: dict[str, Any]) -> Summary:
    low, high = evaluation["accuracy_interval"]["low"], evaluation["accuracy_interval"]["high"]
    headline = (
        f"Accuracy {evaluation['accuracy']:.1%} ({low:.1%} to {high:.1%}) "
        f"{how_tested(evaluation)}; always guessing the commonest class gets "
        f"{evaluation['baseline']['accuracy']:.1%}"
    )
    # A class that was neither tested nor predicted has no figures.
    tested = [
        each for each in evaluation["per_class"] if each["rows"] or each["precision"] is not None
    ]
    return Summary(headline, tested, ("label", "rows", "precision", "recall", "f1", "roc_auc"))
