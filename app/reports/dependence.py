"""Charts of how a model's answer moves with each of its top features."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from app.reports.canvas import colour_of, short
from models.core.data.dates import FIRST_SECOND, LAST_SECOND
from models.evaluation.partial_dependence import Dependence

_MAX_CHARTS = 6


def draw_dependence(dependences: Sequence[Dependence]) -> Figure:
    shown = dependences[:_MAX_CHARTS]
    rows, columns = (len(shown) + 1) // 2, min(len(shown), 2)
    figure = Figure((3.3 * columns, 2.3 * rows + 0.3), layout="constrained")
    first = None
    for position, dependence in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, position, sharey=first)
        first = first or axes
        _draw_one(axes, dependence)
    if first and "" not in shown[0].answers:
        first.yaxis.set_major_formatter(PercentFormatter(1))
        names = [f"Probability of {short(name, 20)}" for name in shown[0].answers]
        figure.legend(first.lines, names, loc="outside upper left", ncols=2)
    return figure


def _draw_one(axes: Axes, dependence: Dependence) -> None:
    values, style = np.array(dependence.values), "o-"
    if values.dtype.kind != "f":
        values, style = np.arange(len(values)), "o"
        axes.set_xticks(values, [short(name, 12) for name in dependence.values])
        axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    elif dependence.type == "date":
        values = values.clip(FIRST_SECOND, LAST_SECOND).astype("datetime64[s]")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=bool(np.all(values % 1 == 0))))
    for position, answers in enumerate(dependence.answers.values()):
        axes.plot(values, answers, style, color=colour_of(position), ms=3.5)
    axes.set_title(short(dependence.feature.replace("`", ""), 34))
