"""One look for all figures, at the size at which a paper prints them."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from analysis.figures.text import set_names
from trainables.words import compact

COLUMN, PAGE = 3.4, 7.0
"""Widths in inches."""
_HANDLE_WIDTH, _LETTER_WIDTH, _ROW_HEIGHT = 0.35, 0.05, 0.145
"""The sizes of a legend's parts, in inches."""
GREY = "#666666"

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 9,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "pdf.fonttype": 42,
}

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = {1: "#D55E00", 2: "#0072B2", 4: "#009E73", 8: "#CC79A7", 3: "#E69F00", 6: "#56B4E9"}
_MORE_COLOURS = ("#000000", "#332288", "#999933", "#882255", "#888888")
START_LINES: dict[str, Any] = {
    "random": "-",
    "spectral": "--",
    "cheap_spectral": (0, (7, 2)),
    "construction": ":",
    "cheap_construction": (0, (1, 3)),
    "memoriser": "-.",
}
START_MARKS = dict(zip(START_LINES, "osD*X^", strict=True))

P = ParamSpec("P")
T = TypeVar("T")


def colour(hidden_layers: int) -> str:
    """Give a depth's colour, which is the same in every figure."""
    return _COLOURS.get(hidden_layers, _MORE_COLOURS[hidden_layers % len(_MORE_COLOURS)])


def learner_look(rows: pd.DataFrame) -> dict[str, Any]:
    """Give one learner's colour and line. A solver other than descent gets a darker colour."""
    first = rows.iloc[0]
    shade = 1 if first.get("solver", "descent") == "descent" else 0.55
    ink = [shade * part for part in to_rgb(colour(first["hidden_layers"]))]
    return {"color": tuple(ink), "ls": START_LINES[first["start"]]}


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(STYLE):
            figure = draw(*args, **kwargs)
            set_names(figure)
            return figure

    return in_style


def panels(
    count: int, per_row: int | None = None, height: float = 2.0, **share: Any
) -> tuple[Figure, list[Axes]]:
    if count == 0:
        raise ValueError("There are no finished runs to draw.")
    per_row = per_row or (2 if count == 4 else 3)  # a square looks better than three and one
    columns, rows = min(count, per_row), -(-count // per_row)
    figure = Figure((COLUMN if columns == 1 else PAGE, rows * height + 0.6), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **share).ravel())
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def panel_grid(rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """Panels in rows and columns. A lone column is wrapped, as it would be taller than a page."""
    return panels(rows * columns, columns if columns > 1 else None, height)


def same_scale(axes: Sequence[Axes]) -> None:
    """Give panels one vertical scale. Call it before plotting."""
    for ax in axes[1:]:
        ax.sharey(axes[0])


def spread(values: Iterable[T], most: int) -> list[T]:
    """Pick at most `most` of the distinct values, evenly and with both ends."""
    ordered: list[T] = sorted(set(values))  # type: ignore[type-var]
    return (
        [ordered[i] for i in sorted({*np.linspace(0, len(ordered) - 1, most).round().astype(int)})]
        if ordered
        else []
    )


def log_axis(axis: Axis, ticks: Sequence[float] | None = None) -> None:
    """A log scale with plain labels. Call it after plotting, as the ticks depend on the range."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = axis.get_view_interval()
    if ticks is not None:
        axis.set_ticks(ticks)
        axis.set_minor_locator(NullLocator())
    elif high < 4 * low:  # too narrow for round ticks, and it would magnify noise
        axis.axes.set(**{f"{axis.axis_name}lim": (low / 2, high * 2)})  # type: ignore[attr-defined]
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    elif high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: compact(float(f"{value:.10g}"))))
    axis.set_minor_formatter(NullFormatter())


def key(label: str, **look: Any) -> Line2D:
    """A legend entry."""
    look.setdefault("color", GREY)
    return Line2D([], [], label=label, **look)


def legend(figure: Figure, entries: Sequence[Line2D], columns: int = 4) -> None:
    """Add a legend below the panels, in as many columns as fit. The figure grows to make room."""
    labels = [str(entry.get_label()).splitlines() for entry in entries]
    longest = max((len(line) for lines in labels for line in lines), default=0)
    fitting = int(figure.get_figwidth() / (_HANDLE_WIDTH + _LETTER_WIDTH * longest))
    columns = max(1, min(columns, fitting))
    rows = -(-sum(map(len, labels)) // columns)
    figure.set_figheight(figure.get_figheight() + _ROW_HEIGHT * max(0, rows - 1))
    figure.legend(handles=list(entries), loc="outside lower center", ncols=columns, columnspacing=1)
