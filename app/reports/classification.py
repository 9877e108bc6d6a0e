"""Charts of a classifier's errors."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from app.reports.canvas import (
    COLOURS,
    FAINT,
    INK,
    MUTED,
    PHONE_INCHES,
    add_legend_below,
    colour_of,
    plot_axes,
    short,
    text_width,
    wrapped,
)
from models.core.arrays import Indices
from models.core.data.labels import Label, label_text
from models.tasks.classification.evaluation import wilson_interval
from models.tasks.classification.schemas import ClassifierEvaluation, ConfusionMatrix

_MAX_CLASSES = 30
_FEW_CLASSES = 5
_MAX_WRITTEN_CELLS = 400
_MAX_NAMED_CURVES = 8
_MAX_MIX_UPS = 8
_AXIS_INCHES, _LINE_INCHES = 0.5, 0.14


class MixUp(NamedTuple):
    actual: Label
    predicted: Label
    rows: int
    share: float
    """Of the rows of the actual class."""


def commonest_mix_ups(matrix: ConfusionMatrix) -> list[MixUp]:
    counts, labels = np.array(matrix["counts"]), matrix["labels"]
    mistakes, sizes = _mistakes(counts), counts.sum(1)
    cells = np.argsort(-mistakes, axis=None, kind="stable")[:_MAX_MIX_UPS].tolist()
    return [
        MixUp(labels[actual], labels[predicted], rows, rows / max(sizes[actual], rows))
        for actual, predicted in (divmod(cell, len(labels)) for cell in cells)
        if (rows := int(mistakes[actual, predicted])) > 0
    ]


def _mistakes(counts: Indices) -> Indices:
    return counts - np.diag(counts.diagonal())


def draw_confusion(matrix: ConfusionMatrix, max_inches: float = 16) -> Figure:
    """As many classes as fit in that width."""
    counts, labels = np.array(matrix["counts"]), matrix["labels"]
    letters = 28 if max_inches > PHONE_INCHES else 15
    name_inches = max(text_width(short(label, letters)) for label in labels) / 72
    least_cell_inches = max(0.07 * len(_compact(counts.max())) + 0.08, 0.26)
    room = int((max_inches - name_inches - _AXIS_INCHES) / least_cell_inches)
    if len(labels) > min(room, _MAX_CLASSES):
        counts, labels = _most_mixed_up(counts, labels, min(room - 1, _MAX_CLASSES))
    names = [short(label, letters) for label in labels]
    cell_inches = max(least_cell_inches, (PHONE_INCHES - name_inches - _AXIS_INCHES) / len(names))
    row_inches, slant_inches = min(cell_inches, 0.8), max(map(text_width, names)) / 72
    is_slanted = slant_inches > cell_inches
    figure, axes = plot_axes(
        cell_inches * len(names) + name_inches + _AXIS_INCHES,
        row_inches * len(counts) + is_slanted * slant_inches * 0.7 + 0.7,
    )
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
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
                size=8,
                ha="center",
                va="center_baseline",
                in_layout=False,
            )
    axes.set_xticks(range(len(names)), names)
    # A tall row has room for its whole name, in several lines.
    whole = [wrapped(short(label, 80), max(name_inches * 72, 20) + 1) for label in labels]
    for row, lines in enumerate(whole):
        names[row] = "\n".join(lines) if len(lines) * _LINE_INCHES <= row_inches else names[row]
    axes.set_yticks(range(len(counts)), names[: len(counts)])
    if is_slanted:
        axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(True)
    axes.invert_yaxis()
    axes.set(xlabel="Predicted", ylabel="Actual")
    return figure


def _most_mixed_up(counts: Indices, names: list[Label], count: int) -> tuple[Indices, list[Label]]:
    """The counts and their columns' names. The other classes share a column, and have no row."""
    mistakes = _mistakes(counts)
    worst = np.maximum(mistakes.max(0), mistakes.max(1))
    kept = np.sort(np.lexsort((-counts.sum(1), -worst))[:count])
    shown = counts[np.ix_(kept, kept)]
    others = counts[kept].sum(1) - shown.sum(1)
    columns = [*(names[code] for code in kept), f"({len(names) - count:,} others)"]
    return np.column_stack((shown, others)), columns


def _compact(count: int) -> str:
    return f"{count:,}" if count < 100_000 else f"{count / 1000:,.0f}k"


def draw_roc(evaluation: ClassifierEvaluation) -> Figure:
    areas = {label_text(each["label"]): each["roc_auc"] or 0 for each in evaluation["per_class"]}
    curves = evaluation["roc_curves"]
    if len(areas) == 2:
        # Each curve mirrors the other.
        positive = evaluation.get("positive_class")
        curves = [curve for curve in curves if curve["label"] == positive] or curves[-1:]
    title = "Area under the curve"
    figure, axes = plot_axes(PHONE_INCHES, 3)
    if len(curves) > _MAX_NAMED_CURVES:
        curves = sorted(curves, key=lambda curve: areas.get(label_text(curve["label"]), 0))
        title = f"The {_MAX_NAMED_CURVES} hardest of {len(curves):,} classes, and their areas"
    lines, names = [], []
    for position, curve in enumerate(curves[:_MAX_CLASSES]):
        rates = curve["false_positive_rates"], curve["true_positive_rates"]
        if position < _MAX_NAMED_CURVES:
            lines += axes.plot(*rates, color=colour_of(position))
            area = areas.get(label_text(curve["label"]), 0)
            names.append(f"{short(curve['label'], 64)} ({area:.3f})")
        else:
            axes.plot(*rates, color=FAINT, linewidth=0.7, zorder=1)
    lines += axes.plot([0, 1], [0, 1], ":", color=MUTED, linewidth=1)
    axes.set(xlabel="False alarms (false positive rate)", ylabel="Found (true positive rate)")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend_below(figure, lines, [*names, "Chance (0.500)"], title)
    return figure


def draw_calibration(evaluation: ClassifierEvaluation) -> Figure:
    """Each range of probabilities against the share that came true, with its 95% interval."""
    figure, axes = plot_axes(PHONE_INCHES, 3.2)
    axes.plot([0, 1], [0, 1], ":", color=MUTED, linewidth=1)
    for each in evaluation["calibration"]:
        predicted, observed, rows = each["predicted"], each["observed"], max(each["rows"], 1)
        ends = wilson_interval(observed * rows, rows)
        axes.plot([predicted] * 2, [ends["low"], ends["high"]], color=FAINT, zorder=1)
        axes.plot(predicted, observed, "o", color=COLOURS[0], ms=4.5)
    positive = evaluation.get("positive_class")
    subject = "its answer" if positive is None else f"“{short(positive, 40)}”"
    axes.set_xlabel("\n".join(wrapped(f"The probability that it gave {subject}", 200)))
    axes.set_ylabel("How often that came true")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
