"""A regression's evaluation in a few lines."""

from typing import Any

from models.tasks import Summary


def summarise(evaluation: dict[str, Any]) -> Summary:
    headline = (
        f"RMSE {evaluation['rmse']:.4g}, MAE {evaluation['mae']:.4g} and R² {evaluation['r2']:.3f} "
        f"by {evaluation['method'].replace('_', '-')}; always guessing the mean has an RMSE of "
        f"{evaluation['baseline']['rmse']:.4g}. The intervals hold "
        f"{evaluation['interval_coverage']:.0%} of the true values"
    )
    return Summary(headline, evaluation["errors_by_size"], ("low", "high", "rows", "bias", "mae"))
