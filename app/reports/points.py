"""Rows as points: a table coloured by class, and clusters with their centres."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from app.reports.canvas import (
    COLOURS,
    INK,
    PHONE_INCHES,
    add_legend_below,
    colour_of,
    mark_numbers,
    plot_axes,
    short,
    width_of,
    wrapped,
)
from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.data.labels import MISSING
from models.core.data.table import Categorical, Table
from models.core.data.top import top_positive
from models.core.views import ClusterMap

_MARKERS = "o^s"
_MAX_CLASSES = len(COLOURS) * len(_MARKERS)
_MAX_AXIS_CATEGORIES = 20
_MAX_NUMBERED_CENTRES = 40
_MAX_POINTS = 6_000
_MIN_POINTS_PER_CLASS = 30
_MAX_VECTOR_POINTS = 1_000
_LEGEND_ROWS = 16
_SECONDS_PER_YEAR = 31_556_952


class _Dimension(NamedTuple):
    title: str
    positions: NDArray[Any]
    ticks: list[str] | None = None


def draw_table(table: Table, colour: Categorical | None, colour_name: str | None) -> Figure:
    """The table has two features, neither a text."""
    groups, names = np.zeros(len(table), np.int32), [""]
    if colour is not None:
        groups, names = _commonest(colour, _MAX_CLASSES)
    placed = np.asarray(~np.isnan(table.numbers).any(axis=1))
    sample = _sample(groups, placed)
    x, y = _dimensions(table, sample)
    legend_columns = 0 if colour is None else -(-len(names) // _LEGEND_ROWS)
    legend_inches = legend_columns * (0.6 + 0.075 * max(map(width_of, names), default=0))
    figure, axes = plot_axes(6.2 + legend_inches, 5.4 if x.ticks else 4.8)
    marks = _plot_groups(axes, x.positions, y.positions, groups[sample], len(names))
    _label(axes.xaxis, x)
    _label(axes.yaxis, y)
    if x.ticks:
        axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    shown = f"{len(sample):,} of " if len(sample) < len(table) else ""
    missing = "" if placed.all() else f"; {np.count_nonzero(~placed):,} have a missing value"
    axes.set_title(f"{shown}{len(table):,} rows{missing}")
    if legend_columns:
        title = short(colour_name or "")
        _enlarge_marks(
            figure.legend(
                marks, names, loc="outside right upper", title=title, ncols=legend_columns
            )
        )
    return figure


def draw_clusters(chart: ClusterMap) -> Figure:
    rows, count = len(chart.points), len(chart.centres)
    figure, axes = plot_axes(PHONE_INCHES, 3.9)
    both = np.concatenate((chart.points, chart.centres))
    x, y = (_numbers(chart.axes[axis], both[:, axis]) for axis in (0, 1))
    marks = _plot_groups(axes, x.positions[:rows], y.positions[:rows], chart.clusters, count)
    centres = x.positions[rows:], y.positions[rows:]
    axes.plot(*centres, "o", ms=5, mfc="white", mec=INK, zorder=3)
    # Each number brings its own circle, so that where centres overlap the upper one can be read.
    circle = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": INK}
    for cluster in range(count if count <= _MAX_NUMBERED_CENTRES else 0):
        place = centres[0][cluster], centres[1][cluster]
        axes.text(*place, str(cluster), size=8, ha="center", va="center", bbox=circle, zorder=4)
    for axis, dimension in (axes.xaxis, x), (axes.yaxis, y):
        axis.set_label_text("\n".join(wrapped(short(dimension.title, 72), 200)))
        mark_numbers(axis)
    axes.set_title(f"{count:,} centres among {rows:,} rows")
    if count <= _MAX_CLASSES:
        _enlarge_marks(add_legend_below(figure, marks, [*map(str, range(count))], "cluster"))
    return figure


def _enlarge_marks(legend: Legend) -> None:
    for mark in legend.get_lines():
        mark.set_markersize(6)


def _plot_groups(
    axes: Axes, x: NDArray[Any], y: NDArray[Any], groups: Codes, group_count: int
) -> list[Line2D]:
    many = len(groups) > _MAX_VECTOR_POINTS
    sizes = np.bincount(groups, minlength=group_count)
    # Groups past the last distinct look share one, so that thousands of them cost no more.
    looks = groups % _MAX_CLASSES
    return [
        axes.plot(
            x[looks == look],
            y[looks == look],
            _MARKERS[look // len(COLOURS)],
            color=colour_of(look),
            ms=2.6 if many else 4.5,
            mew=0,
            alpha=0.75,
            rasterized=many,
            zorder=2 - sizes[look] / (len(groups) + 1),  # Small groups lie on top.
        )[0]
        for look in range(min(group_count, _MAX_CLASSES))
    ]


def _commonest(column: Categorical, limit: int) -> tuple[Codes, list[str]]:
    """Each row's position among at most `limit` names; rare and missing values get one each."""
    counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:]
    by_count = top_positive(counts, len(counts))
    has_gaps = counts.sum() < len(column.codes)
    room = limit - has_gaps
    kept = by_count if len(by_count) <= room else by_count[: room - 1]
    order, values = Categorical(
        np.arange(len(kept), dtype=np.int32), [column.values[c] for c in kept]
    ).in_order()
    names = [short(value) for value in values]
    places = np.full(len(counts) + 1, len(names), np.int32)
    places[kept] = order
    if len(kept) < len(by_count):
        names.append(f"({len(by_count) - len(kept):,} others)")
    if has_gaps:
        places[MISSING] = len(names)
        names.append("(missing)")
    return places[column.codes], names


def _sample(groups: Codes, placed: Mask) -> Indices:
    """An even sample, but for rare classes, which keep enough rows to be seen."""
    sizes = np.maximum(np.bincount(groups, placed), 1)
    rates = np.maximum(_MAX_POINTS / max(placed.sum(), 1), _MIN_POINTS_PER_CLASS / sizes)
    return np.flatnonzero(placed & (_random(1).random(len(groups)) < rates[groups]))


def _random(stream: int) -> np.random.Generator:
    """Repeatable, and unlike the stream of any plain seed that a table was generated from."""
    return np.random.default_rng([0, stream])


def _dimensions(table: Table, sample: Indices) -> Iterator[_Dimension]:
    numbers, categories = iter(table.numbers[sample].T), iter(table.categories)
    jitter = _random(2)
    for name, kind in table.features:
        if kind == "category":
            places, ticks = _commonest(next(categories), _MAX_AXIS_CATEGORIES)
            yield _Dimension(name, places[sample] + jitter.uniform(-0.3, 0.3, len(sample)), ticks)
        else:
            yield (_dates if kind == "date" else _numbers)(name, next(numbers))


def _numbers(name: str, values: Floats) -> _Dimension:
    # Matplotlib's margins and ticks overflow near the largest floats.
    if np.abs(values).max(initial=0) > 1e200:
        return _Dimension(f"{name} (× 1e200)", values / 1e200)
    return _Dimension(name, values)


def _dates(name: str, seconds: Floats) -> _Dimension:
    # Its calendar ends at the year 9999, which tables use for "never".
    if np.abs(seconds).max(initial=0) > 500 * _SECONDS_PER_YEAR:
        return _Dimension(f"{name} (year)", 1970 + seconds / _SECONDS_PER_YEAR)
    return _Dimension(name, (seconds * 1000).astype("datetime64[ms]"))


def _label(axis: Axis, dimension: _Dimension) -> None:
    axis.set_label_text(short(dimension.title, 56))
    if dimension.ticks is not None:
        axis.set_ticks(range(len(dimension.ticks)), dimension.ticks)
