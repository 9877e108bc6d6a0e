"""Charts of how a model's answer moves with each of its top features."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from app.reports.canvas import (
    PHONE_INCHES,
    add_legend_below,
    colour_of,
    mark_numbers,
    short,
    text_width,
    wrapped,
)
from app.reports.wording import plain_name
from models.core.data.dates import FIRST_SECOND, LAST_SECOND
from models.evaluation.insights.partial_dependence import Dependence

_MAX_CHARTS = 6
_AXIS_POINTS = 195


def draw_dependence(dependences: Sequence[Dependence], only: int | None = None) -> Figure:
    """All of them in two columns, or `only` one, on the same scale."""
    dependences = dependences[:_MAX_CHARTS]
    every_answer = [y for each in dependences for line in each.answers.values() for y in line]
    shown = dependences if only is None else [dependences[only]]
    rows, columns = (len(shown) + 1) // 2, min(len(shown), 2)
    row_inches = max(2.7 if each.type == "category" else 2.3 for each in dependences)
    figure = Figure((PHONE_INCHES * columns, row_inches * rows), layout="constrained")
    names = list(shown[0].answers)
    title = "Probability" if len(names) > 1 else f"Probability of “{short(names[0], 32)}”"
    is_probability = names != [""]
    for position, dependence in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, position)
        axes.update_datalim([(0, y) for y in every_answer], updatex=False)
        _draw_one(axes, dependence)
        mark_numbers(axes.yaxis)
        if is_probability:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylabel("\n".join(wrapped(title if is_probability else "Prediction", 110)))
    if len(names) > 1:
        add_legend_below(figure, axes.lines, [short(name, 64) for name in names])
    return figure


def _draw_one(axes: Axes, dependence: Dependence) -> None:
    values, style = np.array(dependence.values), "o-"
    if values.dtype.kind != "f":
        values, style = np.arange(len(values)), "o"
        names = [short(name, 16) for name in dependence.values]
        axes.set_xticks(values, names)
        if max(map(text_width, names)) * len(names) > _AXIS_POINTS:
            axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
        axes.set_xlim(-0.5, len(values) - 0.5)
    elif dependence.type == "date":
        values = values.clip(FIRST_SECOND, LAST_SECOND).astype("datetime64[s]")
        ticks = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        written = ConciseDateFormatter(ticks)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=ticks, major_formatter=written)
    else:
        mark_numbers(axes.xaxis, whole=bool(np.all(values % 1 == 0)))
    for position, answers in enumerate(dependence.answers.values()):
        axes.plot(values, answers, style, color=colour_of(position), ms=4)
    axes.set_title("\n".join(wrapped(short(plain_name(dependence.feature), 72), _AXIS_POINTS, 10)))
