"""The look that all pictures share, users' text made fit for them, and a figure as bytes."""

import io
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from math import sqrt
from typing import Any

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.legend import Legend
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from app.reports.kinds import PictureFormat
from models.core.data.labels import Label, label_text

Drawing = Callable[[], Figure]

PHONE_INCHES = 3.9
"""The width of a chart, at which a phone shows it almost unscaled."""

INK, MUTED, FAINT = "#1f2933", "#5f6b76", "#c5ccd3"
# Mostly Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
    *("#56b4e9", "#882255", "#999933", "#332288", "#444444"),
)

_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Source Han Sans SC", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
    *("Droid Sans Fallback", "PingFang SC", "Hiragino Sans GB", "Microsoft YaHei"),
    *("Arial Unicode MS", "Noto Sans Thai", "Noto Sans Devanagari"),
)
_FONT_SIZE = 9
_LEGEND_MARK_POINTS = 40
_DOTS_PER_INCH = 200
_MAX_PIXELS = 5_000_000

_STYLE: Any = {
    "font.family": [
        "DejaVu Sans",
        *(name for name in _FALLBACK_FONTS if name in fontManager.get_font_names()),
        "sans-serif",
    ],
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": _FONT_SIZE,
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "tellwhy",
    "date.converter": "concise",
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "legend.frameon": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


def rendered(drawing: Drawing, format: PictureFormat) -> bytes:
    """Not for threads: Matplotlib's settings belong to the whole process."""
    with rc_context(_STYLE), warnings.catch_warnings():
        # An SVG's text is set by the viewer, in the viewer's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = drawing()
        dpi = min(_DOTS_PER_INCH, sqrt(_MAX_PIXELS / figure.get_size_inches().prod()))
        unstamped = ("Date", "Creator", "Format", "Type") if format == "svg" else ("Software",)
        file = io.BytesIO()
        figure.savefig(file, format=format, dpi=dpi, metadata=dict.fromkeys(unstamped))
        return file.getvalue()


def plot_axes(width_inches: float, height_inches: float) -> tuple[Figure, Axes]:
    figure = Figure((width_inches, height_inches), layout="constrained")
    return figure, figure.add_subplot()


def mark_numbers(axis: Axis, *, whole: bool = False) -> None:
    """Few ticks, each written in full: a reader may miss a factor or an offset at the end."""
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=whole))
    axis.set_major_formatter("{x:,.10g}")


def add_legend_below(
    figure: Figure, marks: Sequence[Artist], names: Sequence[str], title: str | None = None
) -> Legend:
    """In as many columns as fit. The figure grows by the legend's height."""
    room = figure.get_figwidth() * 72
    entries = [wrapped(name, room - _LEGEND_MARK_POINTS - 10) for name in names]
    widest = max(text_width(line) for lines in entries for line in lines or [""])
    columns = max(int(room // (widest + _LEGEND_MARK_POINTS)), 1)
    texts = ["\n".join(lines) for lines in entries]
    legend = figure.legend(
        marks, texts, loc="outside lower center", title=title, ncols=columns, columnspacing=1
    )
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    return legend


def colour_of(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def width_of(text: str) -> int:
    """In Latin letters; a Chinese character is as wide as two."""
    return sum(2 if unicodedata.east_asian_width(each) in ("W", "F") else 1 for each in text)


def text_width(text: str, size: float = _FONT_SIZE) -> float:
    """In points."""
    return size * sum(map(_letter_width, text))


def wrapped(text: str, max_points: float, size: float = _FONT_SIZE) -> list[str]:
    """In lines of at most that width, broken at a space or an underscore where there is one."""
    lines = []
    while text:
        end = sum(width * size <= max_points for width in accumulate(map(_letter_width, text)))
        if end < len(text) and (space := text.rfind(" ", 0, end + 1)) > 0:
            end = space
        elif end < len(text) and (underscore := text.rfind("_", 0, end)) > 0:
            end = underscore + 1
        lines.append(text[:end])
        text = text[end:].lstrip()
    return lines


@cache
def _letter_width(letter: str) -> float:
    """As a share of the font's size. Only the viewer may have a font for a wide letter."""
    if width_of(letter) > 1:
        return 1
    font = FontProperties(size=100)
    between, bare = (
        text_to_path.get_text_width_height_descent(text, font, False)[0]
        for text in (f"|{letter}|", "||")
    )
    return float(between - bare) / 100


def short(label: Label, max_width: int = 28) -> str:
    """One printable line. A long one loses its middle, since names often differ only at the end."""
    text = "".join(each if each.isprintable() else " " for each in label_text(label))
    widths = list(map(width_of, text))
    if sum(widths) <= max_width:
        return text
    tail_width = max_width // 3
    head = sum(width < max_width - tail_width for width in accumulate(widths))
    tail = sum(width <= tail_width for width in accumulate(reversed(widths)))
    return f"{text[:head]}…{text[len(text) - tail :]}"


def percent(share: float, decimals: int = 1) -> str:
    """Rounding never turns "nearly always" into "always"."""
    nearly = 1 - 10 ** -(decimals + 2)
    return f"{min(share, nearly) if share < 1 else share:.{decimals}%}"
