"""Draws docs/benchmarks.svg: every speed ratio that docs/benchmarks.md records, by section."""

import re
from collections import defaultdict

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from app.reports.canvas import COLOURS, FAINT, MUTED, plot_axes, rendered
from benchmarks.race import ROOT

_RATIO = re.compile(r"\| \*{0,2}([\d.]+)×(?:\*\*| \(missed\)) \| [\d.]+× \|")
"""A ratio and its target, as `ratio_cells` writes them."""
_TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100)


def recorded_ratios() -> dict[str, list[float]]:
    ratios, section = defaultdict(list), ""
    for line in (ROOT / "docs/benchmarks.md").read_text().splitlines():
        if line.startswith("#"):
            section = line.lstrip("# ")
        elif (found := _RATIO.search(line)) and section != "Scaling out":
            ratios[section].append(float(found[1]))
    return ratios


def _chart() -> Figure:
    ratios = recorded_ratios()
    figure, axes = plot_axes(7, 1 + 0.35 * len(ratios))
    for row, values in enumerate(ratios.values()):
        colours = [COLOURS[0 if value >= 1 else 4] for value in values]
        axes.scatter(values, [row] * len(values), 30, colours, alpha=0.6, linewidths=0)
    axes.axvline(1, color=MUTED, linewidth=1)
    axes.axvline(2, color=FAINT, linewidth=1, linestyle="--")
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(_TICKS, [f"{tick:g}×" for tick in _TICKS])
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.set_ylim(len(ratios) - 0.5, -0.5)
    axes.set_title("Times as fast as the peer; a dot for each race")
    return figure


def main(only: str) -> None:
    (ROOT / "docs/benchmarks.svg").write_bytes(rendered(_chart, "svg"))
