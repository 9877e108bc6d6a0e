"""A regression's evaluation in a few lines."""

from typing import Any

from models.core.messages import rounded
from models.tasks import Summary, how_tested


def summarise(evaluation: dict[str, Any]) -> Summary:
    rmse = rounded(evaluation["rmse"])
    if ends := evaluation.get("rmse_interval"):
        rmse += f" ({rounded(ends['low'])} to {rounded(ends['high'])})"
    headline = (
        f"RMSE {rmse}, MAE {rounded(evaluation['mae'])} and R² "
        f"{evaluation['r2']:.3f} {how_tested(evaluation)}; always guessing the mean has an RMSE "
        f"of {rounded(evaluation['baseline']['rmse'])}. The intervals hold "
        f"{evaluation['interval_coverage']:.0%} of the true values"
    )
    return Summary(headline, evaluation["errors_by_size"], ("low", "high", "rows", "bias", "mae"))
