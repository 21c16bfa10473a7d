"""A plot as a picture."""

import io
import warnings

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .document import Plot, Series
from .text import printable, shortened

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
_COLOURS = ("#D55E00", "#0072B2", "#999999", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MOST_VECTOR_POINTS = 500


def picture(plot: Plot, kind: str = "svg") -> bytes:
    """The plot in any format that matplotlib writes. The same plot gives the same bytes."""
    # A fixed salt keeps the SVG's ids the same, and a dollar sign in a label starts no formula.
    style = {"svg.hashsalt": "humor-audit", "text.parse_math": False, "font.size": 9}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(4.6, 3.0), layout="constrained")
        _draw(plot, figure.add_subplot())
        buffer = io.BytesIO()
        figure.savefig(buffer, format=kind, dpi=160, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def _draw(plot: Plot, axes: Axes) -> None:
    places = list(dict.fromkeys(x for series in plot.series for x in series.x))
    named = any(isinstance(x, str) for x in places)
    spacing = 1.0 if named or len(places) < 2 else float(np.diff(np.sort(places)).min())
    # Series stand side by side, so that no interval hides another.
    spread = 0.8 if plot.kind == "bars" else 0.3 if named else 0.0
    width = spread * spacing / len(plot.series)
    for index, series in enumerate(plot.series):
        x = np.array([places.index(x) for x in series.x] if named else series.x, dtype=float)
        x += width * (index - (len(plot.series) - 1) / 2)
        _draw_series(axes, plot, series, x, width, _COLOURS[index % len(_COLOURS)])
    if named:
        labels = [shortened(printable(str(place)), 24) for place in places]
        crowded = len(labels) * max(map(len, labels)) > 64
        axes.set_xlim(-0.6, len(labels) - 0.4)
        axes.set_xticks(
            range(len(labels)), labels, rotation=35 * crowded, ha="right" if crowded else "center"
        )
    elif all(float(x).is_integer() for x in places):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_title(printable(plot.title), loc="left", fontweight="bold")
    axes.set(xlabel=printable(plot.x_label), ylabel=printable(plot.y_label), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    if any(series.name for series in plot.series):
        axes.figure.legend(frameon=False, loc="outside lower center", ncols=3)


def _draw_series(axes: Axes, plot: Plot, series: Series, x: ArrayLike, width: float, colour: str) -> None:
    name = printable(series.name)
    if plot.kind == "bars":
        axes.bar(x, series.y, width, color=colour, label=name)
    elif plot.kind == "lines":
        axes.plot(x, series.y, marker="o", markersize=4, color=colour, label=name)
    else:
        many = sum(len(own.x) for own in plot.series) > _MOST_VECTOR_POINTS
        size, alpha = (4, 0.5) if many else (24, 1.0)
        axes.scatter(x, series.y, size, color=colour, alpha=alpha, linewidths=0, label=name, rasterized=many)
    if len(series.low):
        axes.vlines(x, series.low, series.high, color="#222222" if plot.kind == "bars" else colour, lw=1.2)
