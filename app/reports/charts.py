"""Charts of a model's workings."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from app.reports.canvas import COLOURS, MUTED, PHONE_INCHES, plot_axes, short, wrapped
from models.core.arrays import Floats
from models.core.data.table import Feature
from models.core.views import Curve

_MAX_BARS = 20
_MAX_CHOICES = 4
_LINE_POINTS, _BAR_POINTS = 11, 18


def draw_choices(curves: Sequence[Curve]) -> Figure:
    shown = curves[:_MAX_CHOICES]
    figure = Figure((PHONE_INCHES, 2.3 * len(shown)), layout="constrained")
    for position, curve in enumerate(shown, 1):
        _draw_choice(figure.add_subplot(len(shown), 1, position), curve)
    return figure


def _draw_choice(axes: Axes, curve: Curve) -> None:
    order = np.argsort(curve["values"])
    values, scores = np.array(curve["values"])[order], np.array(curve["scores"])[order]
    positive = values[values > 0]
    if not len(positive) or positive[-1] < 50 * positive[0]:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=bool(np.all(values % 1 == 0))))
    elif values[0] > 0:
        axes.set_xscale("log")
    else:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])))
    axes.plot(values, scores, "o-", color=COLOURS[0], ms=3.5 if len(values) <= 60 else 0)
    axes.axvline(curve["chosen"], color=COLOURS[4], linestyle="--", linewidth=1)
    if axes.get_xscale() != "linear":
        axes.locator_params("x", numticks=5)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    parameter = short(curve["parameter"].replace("_", " "))
    axes.set(xlabel=parameter, ylabel=short(curve["metric"].replace("_", " ")))
    axes.set_title(f"Chosen: {parameter} = {curve['chosen']:.4g}")


def draw_importance(features: Sequence[Feature], shares: Floats) -> Figure:
    """Each name stands above its bar, where a long one has room. Heights are in points."""
    top = np.argsort(-shares, kind="stable")[:_MAX_BARS].tolist()
    names = [wrapped(short(features[place].name, 80), PHONE_INCHES * 72 - 20) for place in top]
    bottoms = np.cumsum([_LINE_POINTS * len(lines) + _BAR_POINTS for lines in names])
    figure, axes = plot_axes(PHONE_INCHES, 0.45 + bottoms[-1] / 72)
    bars = axes.barh(bottoms - _BAR_POINTS * 0.6, shares[top], 7, color=COLOURS[0])
    axes.bar_label(bars, [f"{share:.1%}" for share in shares[top]], padding=3, color=MUTED)
    for lines, bottom in zip(names, bottoms, strict=True):
        axes.text(0, bottom - _BAR_POINTS + 1, "\n".join(lines), va="bottom", in_layout=False)
    axes.set(xlim=(0, shares.max() * 1.2), ylim=(bottoms[-1], 0))
    axes.set_axis_off()
    some = f" (top {len(top)} of {len(features):,})" if len(top) < len(features) else ""
    axes.set_title(f"Share in the answers{some}")
    return figure
