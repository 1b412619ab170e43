"""One look for all figures, at the size at which a paper prints them."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from analysis.figures.text import set_names
from analysis.rules import LEARNER
from trainables.words import compact, learner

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
TASK_COLOURS = ("#000000", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933")
"""For a figure that tells targets apart by colour. The first depths' colours are not among them."""
_STARTS: dict[str, tuple[Any, str]] = {
    "random": ("-", "o"),
    "spectral": ("--", "s"),
    "cheap_spectral": ((0, (7, 2)), "D"),
    "construction": (":", "*"),
    "cheap_construction": ((0, (1, 3)), "P"),
    "memoriser": ("-.", "^"),
}
"""The line and the mark of each start."""

Look = dict[str, Any]
"""Keywords of matplotlib's `plot`. What has a label is listed by `legend`."""

RULE: Look = {"color": GREY, "ls": "-.", "lw": 0.8}
UNDER_FLOOR: Look = {"color": _COLOURS[1], "alpha": 0.13, "lw": 0}

P = ParamSpec("P")


def colour(hidden_layers: int) -> str:
    """Give a depth's colour, which is the same in every figure."""
    return _COLOURS.get(hidden_layers, _MORE_COLOURS[hidden_layers % len(_MORE_COLOURS)])


def learner_look(rows: pd.DataFrame) -> Look:
    """Give one learner its name, colour, line and mark. Solvers other than descent are darker."""
    layers, start, solver = rows[list(LEARNER)].iloc[0]
    shade = 1 if solver == "descent" else 0.55
    line, marker = _STARTS[start]
    return {
        "label": learner(layers, start, solver),
        "color": tuple(shade * part for part in to_rgb(colour(layers))),
        "ls": line,
        "marker": marker,
        "ms": 5.2 if layers == 1 else 3.8,  # so that it still shows under a deeper network's mark
    }


def by_learner(frame: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Look]]:
    for _, rows in frame.groupby(list(LEARNER)):
        yield rows, learner_look(rows)


def marks(look: Look, **changes: Any) -> Look:
    """The marks of a line alone, which need no entry of their own in the legend."""
    return look | {"ls": "", "label": None} | changes


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(STYLE):
            figure = draw(*args, **kwargs)
            set_names(figure)
            return figure

    return in_style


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
    """A legend entry for what many lines have in common."""
    look.setdefault("color", GREY)
    return Line2D([], [], label=label, **look)


def legend(figure: Figure, keys: Sequence[Line2D] = (), columns: int = 4) -> None:
    """List each label in the panels once, and then the `keys`. The figure grows to make room."""
    drawn = [artist for ax in figure.axes for artist in ax.get_legend_handles_labels()[0]]
    entries = [*{artist.get_label(): artist for artist in drawn}.values(), *keys]
    if not entries:
        return
    labels = [str(entry.get_label()).splitlines() for entry in entries]
    longest = max((len(line) for lines in labels for line in lines), default=0)
    fitting = int(figure.get_figwidth() / (_HANDLE_WIDTH + _LETTER_WIDTH * longest))
    columns = max(1, min(columns, fitting))
    rows = -(-sum(map(len, labels)) // columns)
    figure.set_figheight(figure.get_figheight() + _ROW_HEIGHT * max(0, rows - 1))
    figure.legend(handles=entries, loc="outside lower center", ncols=columns, columnspacing=1)
