"""Charts of a regression's errors."""

from matplotlib.figure import Figure

from app.reports.canvas import COLOURS, MUTED, PHONE_INCHES, mark_numbers, plot_axes
from models.tasks.regression.schemas import RegressionEvaluation


def draw_predicted_against_actual(evaluation: RegressionEvaluation) -> Figure:
    predicted, actual = evaluation["sample"]["predicted"], evaluation["sample"]["actual"]
    figure, axes = plot_axes(PHONE_INCHES, 3.6)
    axes.plot(predicted, actual, "o", color=COLOURS[0], ms=3.5, alpha=0.55, mew=0)
    ends = [min([*predicted, *actual], default=0), max([*predicted, *actual], default=1)]
    axes.plot(ends, ends, ":", color=MUTED, linewidth=1)
    mark_numbers(axes.xaxis)
    mark_numbers(axes.yaxis)
    axes.set(xlabel="Predicted", ylabel="Actual")
    return figure
