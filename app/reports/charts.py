"""Charts of a model's scores and workings."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from app.reports.canvas import COLOURS, FAINT, INK, MUTED, colour_of, plot_axes, short, width_of
from models.core.arrays import Floats, Indices
from models.core.data.labels import label_text
from models.core.data.table import Feature
from models.core.views import Curve
from models.tasks.classification.schemas import ClassifierEvaluation, ConfusionMatrix

_MAX_CLASSES = 30
_FEW_CLASSES = 5
_MAX_WRITTEN_CELLS = 400
_MAX_NAMED_CURVES = 8
_MAX_BARS = 20
_MAX_CHOICES = 4


def draw_confusion(matrix: ConfusionMatrix) -> Figure:
    counts, names = _largest_classes(matrix)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    cell_inches = max(0.06 * len(_compact(counts.max())) + 0.08, 2.6 / len(names))
    name_inches = 0.075 * max(map(width_of, names))
    grid_inches, slanted = cell_inches * len(names), name_inches > cell_inches
    figure, axes = plot_axes(
        grid_inches + name_inches + 0.6, grid_inches + slanted * name_inches * 0.7 + 0.7
    )
    # The root lets a few mistakes show beside a full diagonal.
    shades = np.ma.masked_equal(np.sqrt(shares), 0)
    edges = (np.arange(size + 1) - 0.5 for size in reversed(counts.shape))
    axes.pcolormesh(*edges, shades, cmap="Blues", vmin=0, vmax=1)
    for cell in np.argsort(-shares, axis=None, kind="stable")[:_MAX_WRITTEN_CELLS].tolist():
        row, column = divmod(cell, len(names))
        if counts[row, column] or len(names) <= _FEW_CLASSES:
            axes.text(
                column,
                row,
                _compact(counts[row, column]),
                color="white" if shares[row, column] > 0.36 else INK,
                size=9 if len(names) <= _FEW_CLASSES else 7,
                ha="center",
                va="center_baseline",
                in_layout=False,
            )
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(counts)), names[: len(counts)])
    if slanted:
        axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(True)
    axes.invert_yaxis()
    axes.set(xlabel="Predicted", ylabel="Actual")
    return figure


def _largest_classes(matrix: ConfusionMatrix) -> tuple[Indices, list[str]]:
    """The counts and their columns' names. Classes that do not fit share a column, and no row."""
    counts, labels = np.array(matrix["counts"]), matrix["labels"]
    kept = np.sort(np.argsort(-counts.sum(1), kind="stable")[:_MAX_CLASSES])
    shown, names = counts[np.ix_(kept, kept)], [short(labels[code]) for code in kept.tolist()]
    if len(kept) == len(labels):
        return shown, names
    others = counts[kept].sum(1) - shown.sum(1)
    return np.column_stack((shown, others)), [*names, f"({len(labels) - len(kept):,} others)"]


def _compact(count: int) -> str:
    return f"{count:,}" if count < 100_000 else f"{count / 1000:,.0f}k"


def draw_roc(evaluation: ClassifierEvaluation) -> Figure:
    areas = {label_text(each["label"]): each["roc_auc"] or 0 for each in evaluation["per_class"]}
    curves = evaluation["roc_curves"]
    # Of two classes, each curve mirrors the other.
    curves = curves[-1:] if len(areas) == 2 else curves
    title = "Area under the curve"
    figure, axes = plot_axes(7.4, 4.2)
    if len(curves) > _MAX_NAMED_CURVES:
        curves = sorted(curves, key=lambda curve: areas.get(label_text(curve["label"]), 0))
        title = f"The {_MAX_NAMED_CURVES} hardest of {len(curves):,} classes"
    lines, names = [], []
    for position, curve in enumerate(curves[:_MAX_CLASSES]):
        rates = curve["false_positive_rates"], curve["true_positive_rates"]
        if position < _MAX_NAMED_CURVES:
            lines += axes.plot(*rates, color=colour_of(position))
            area = areas.get(label_text(curve["label"]), 0)
            names.append(f"{short(curve['label'])} ({area:.3f})")
        else:
            axes.plot(*rates, color=FAINT, linewidth=0.7, zorder=1)
    lines += axes.plot([0, 1], [0, 1], ":", color=MUTED, linewidth=1)
    axes.set(xlabel="False alarms (false positive rate)", ylabel="Found (true positive rate)")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(lines, [*names, "Chance (0.500)"], loc="outside right upper", title=title)
    return figure


def draw_choices(curves: Sequence[Curve]) -> Figure:
    shown = curves[:_MAX_CHOICES]
    figure = Figure((6.4, 2.6 * len(shown)), layout="constrained")
    for position, curve in enumerate(shown, 1):
        _draw_choice(figure.add_subplot(len(shown), 1, position), curve)
    return figure


def _draw_choice(axes: Axes, curve: Curve) -> None:
    order = np.argsort(curve["values"])
    values, scores = np.array(curve["values"])[order], np.array(curve["scores"])[order]
    positive = values[values > 0]
    if not len(positive) or positive[-1] < 50 * positive[0]:
        axes.xaxis.set_major_locator(MaxNLocator(integer=bool(np.all(values % 1 == 0))))
    elif values[0] > 0:
        axes.set_xscale("log")
    else:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])))
    axes.plot(values, scores, "o-", color=COLOURS[0], ms=3.5 if len(values) <= 60 else 0)
    axes.axvline(curve["chosen"], color=COLOURS[4], linestyle="--", linewidth=1)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    parameter = short(curve["parameter"])
    axes.set(xlabel=parameter, ylabel=short(curve["metric"].replace("_", " ")))
    axes.set_title(f"Chosen: {parameter} = {curve['chosen']:.4g}")


def draw_importance(features: Sequence[Feature], shares: Floats) -> Figure:
    top = np.argsort(-shares, kind="stable")[:_MAX_BARS].tolist()
    figure, axes = plot_axes(6.4, 0.7 + 0.26 * len(top))
    bars = axes.barh(range(len(top)), shares[top], 0.7, color=COLOURS[0])
    axes.bar_label(bars, [f"{share:.1%}" for share in shares[top]], padding=3, color=MUTED)
    axes.set_yticks(range(len(top)), [short(features[place].name, 34) for place in top], color=INK)
    axes.set(xticks=[], xlim=(0, shares.max() * 1.14), ylim=(len(top) - 0.4, -0.6))
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)
    some = f" (the top {len(top)} of {len(features):,})" if len(top) < len(features) else ""
    axes.set_title(f"Share in the answers{some}")
    return figure
